//! Temporary projects with a scrubbed environment.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const BASELINE: &str = ".pybench/baselines.jsonl";
pub const BINARY: &str = env!("CARGO_BIN_EXE_pybench");

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn fixture(name: &str) -> String {
    repository().join("tests/fixtures").join(name).display().to_string()
}

/// Shared by tests, so that toolchains are installed once.
pub fn shared_cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
}

/// Installs a development tool, by its name in `scripts/install.sh`, if it is missing.
pub fn need(tool: &'static str) {
    static PRESENT: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    if !PRESENT.lock().unwrap().contains(tool) {
        Ran::of(Command::new(repository().join("scripts/install.sh")).arg(tool)).exits(0);
        PRESENT.lock().unwrap().insert(tool);
    }
}

/// A virtual environment with the packages of `scripts/requirements.txt`.
pub fn python_environment() -> PathBuf {
    need("python-packages");
    repository().join("target/tools/python")
}

/// The Python that has NumPy and SciPy.
pub fn python() -> Command {
    let mut command = Command::new(python_environment().join("bin/python"));
    command.current_dir(repository().join("tests")).env("PYTHONDONTWRITEBYTECODE", "1");
    command
}

static ZOO: LazyLock<PathBuf> = LazyLock::new(|| {
    need("wasm32-wasip2");
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("zoo.wasm");
    Project::new().args(&["build", &fixture("zoo"), "-o", path.to_str().unwrap()]).exits(0);
    path
});

pub struct Project {
    _folder: TempDir,
    pub root: PathBuf,
    variables: Vec<(String, String)>,
}

impl Project {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap().join("my prôject");
        fs::create_dir(&root).unwrap();
        Self { _folder: folder, root, variables: Vec::new() }
    }

    /// With the guests of `fixtures/zoo` as `zoo.wasm`.
    pub fn zoo() -> Self {
        let project = Self::new();
        fs::copy(&*ZOO, project.path("zoo.wasm")).unwrap();
        project.write("data/value", "1");
        project
    }

    pub fn with(mut self, key: &str, value: impl AsRef<Path>) -> Self {
        self.variables.push((key.to_owned(), value.as_ref().display().to_string()));
        self
    }

    pub fn with_own_cache(self) -> Self {
        let cache = self.path("../cache");
        self.with("PYBENCH_CACHE_DIR", cache)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn edit(&self, name: &str, from: &str, to: &str) {
        assert!(self.read(name).contains(from), "{name} lacks {from}");
        self.write(name, self.read(name).replace(from, to));
    }

    pub fn records(&self, name: &str) -> Vec<Value> {
        self.read(name)
            .lines()
            .filter(|line| !line.is_empty())
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// Every file and its bytes, outside `.git`.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let walk = ignore::WalkBuilder::new(&self.root)
            .standard_filters(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();
        let paths = walk.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file());
        paths.map(|path| (path.strip_prefix(&self.root).unwrap().to_owned(), fs::read(&path).unwrap())).collect()
    }

    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let scrubbed = [
            "CI",
            "GITHUB_",
            "PYBENCH_",
            "GOLDS_",
            "COLUMNS",
            "NO_COLOR",
            "CLICOLOR",
            "VIRTUAL_ENV",
            "CONDA_",
            "PYTHONPATH",
            "UV_PROJECT",
            "GIT_",
            "SLURM_",
            "CARGO_TARGET_DIR",
        ];
        for (key, _) in std::env::vars().filter(|(key, _)| scrubbed.iter().any(|prefix| key.starts_with(prefix))) {
            command.env_remove(key);
        }
        let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        command.current_dir(&self.root).stdin(Stdio::null()).env("PATH", path).env("PYBENCH_CACHE_DIR", shared_cache());
        // One run of the tests writes more than the usual bound.
        command.env("PYBENCH_CACHE_SIZE", "8GiB");
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    pub fn args(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.program(BINARY).args(arguments))
    }

    pub fn json(&self, line: &str) -> Ran {
        self.run(&format!("{line} --format json"))
    }

    pub fn shell(&self, script: &str) -> Ran {
        Ran::of(self.program("bash").args(["-e", "-c", script]))
    }

    pub fn git(&self, line: &str) -> String {
        let identity =
            ["-c", "user.name=pybench", "-c", "user.email=pybench@example.invalid", "-c", "protocol.file.allow=always"];
        let mut command = self.program("git");
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").args(identity).args(shlex::split(line).unwrap());
        Ran::of(&mut command).exits(0).stdout.trim().to_owned()
    }

    pub fn commit(&self, message: &str) {
        if !self.path(".git").exists() {
            self.git("init --initial-branch=main");
        }
        self.git("add --all");
        self.git(&format!("commit --message '{message}'"));
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command
            .output()
            .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}; run the tests with ./test.sh"))
            .into()
    }

    fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{:.6000}", self.all());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.all().contains(text), "`{text}` is not in:\n{:.6000}", self.all());
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.all().contains(text), "`{text}` is in:\n{:.6000}", self.all());
        self
    }

    #[track_caller]
    pub fn benchmarks(&self) -> Vec<Value> {
        let report: Value =
            serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON: {:.6000}", self.all()));
        assert_eq!(report["version"], 1);
        report["benchmarks"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn benchmark(&self, name: &str) -> Value {
        self.benchmarks()
            .into_iter()
            .find(|benchmark| benchmark["name"] == name)
            .unwrap_or_else(|| panic!("no {name}: {:.6000}", self.all()))
    }

    #[track_caller]
    pub fn has(self, name: &str, status: &str) -> Self {
        assert_eq!(self.benchmark(name)["status"], status, "{:.6000}", self.all());
        self
    }

    /// The command that the report suggests.
    pub fn suggestion(&self) -> String {
        self.stdout
            .lines()
            .find_map(|line| line.strip_prefix("  $ "))
            .unwrap_or_else(|| panic!("no command: {}", self.all()))
            .to_owned()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }
}

/// A component of bare exports, each scoring `seed / 2^32` plus its offset.
pub fn component(exports: &[(&str, f64)]) -> String {
    let function = |(index, (_, offset)): (usize, &(&str, f64))| {
        format!(
            r#"(func (export "f{index}") (param i32) (result f64)
                 (f64.add (f64.const {offset}) (f64.mul (f64.convert_i32_u (local.get 0)) (f64.const 0x1p-32))))"#
        )
    };
    let export = |(index, (name, _)): (usize, &(&str, f64))| {
        format!(
            r#"(func (export "bench-{name}") (param "seed" u32) (result f64) (canon lift (core func $i "f{index}")))"#
        )
    };
    let functions: String = exports.iter().enumerate().map(function).collect();
    let exports: String = exports.iter().enumerate().map(export).collect();
    format!("(component (core module $m {functions}) (core instance $i (instantiate $m)) {exports})")
}

/// A line of a score file, with seeds counted from 1.
pub fn record(name: &str, values: &[f64]) -> String {
    let seeds: Vec<usize> = (1..=values.len()).collect();
    format!("{}\n", json!({"bench": name, "seeds": seeds, "scores": {"0": {"score": values}}}))
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub fn signal(process: u32, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_raw(process as i32).unwrap(), signal).unwrap();
}

pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

#[track_caller]
pub fn assert_close(actual: &Value, expected: &Value, what: &str) {
    let (actual, expected) =
        (actual.as_f64().unwrap_or_else(|| panic!("{what} is {actual}")), expected.as_f64().unwrap());
    assert!((actual - expected).abs() <= 1e-9 * expected.abs(), "{what}: {actual} is not {expected}");
}
