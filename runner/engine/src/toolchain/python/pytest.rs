//! Files of tests that use pytest-benchmark's fixture, and what pytest reads along with them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;

use super::module_near;
use super::search::{above_packages, added_by_hand};
use crate::files;
use crate::toolchain::Builder;
use crate::toolchain::lookalike::{captured, pattern, text_of};
use crate::toolchain::tools::Package;

/// For an environment that has none.
const PYTEST: Package = Package::Python { name: "pytest", version: "9.2.0" };
const FIXTURE: &str = "benchmark";
const CONFIGURATIONS: [&str; 7] =
    ["pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"];
/// The group of pytest's plugins, which the sandbox does not load.
pub const PLUGIN_GROUP: &str = "pytest11";
/// pytest imports these by name.
pub const MODULES: [&str; 2] = ["pytest", "_pytest.*"];

struct Function<'a> {
    name: &'a str,
    parameters: &'a str,
    is_fixture: bool,
}

fn functions(text: &str) -> impl Iterator<Item = Function<'_>> {
    let definitions = pattern!(r"(?m)^[ \t]*(?:async )?def ([^ (\n]+) *\(([^)]*)").captures_iter(text);
    definitions.map(|found| {
        let (whole, [name, parameters]) = (found.get_match(), found.extract().1);
        let decorators = text[..whole.start()].rsplit("def ").next().unwrap_or_default();
        Function { name, parameters, is_fixture: pattern!(r"@[[:word:].]*fixture").is_match(decorators) }
    })
}

/// A fixture such as `aio_benchmark` may come from anywhere. pytest will tell whether it leads to the real one.
fn is_named_after(name: &str, fixture: &str) -> bool {
    name == fixture || (fixture == FIXTURE && name.ends_with("_benchmark"))
}

impl Function<'_> {
    fn takes_any(&self, fixtures: &[String]) -> bool {
        let lines = self.parameters.lines().filter_map(|line| line.split('#').next());
        let required = lines.flat_map(|line| line.split(',')).filter(|own| !own.contains('='));
        required
            .filter_map(|own| own.split(':').next())
            .any(|name| fixtures.iter().any(|fixture| is_named_after(name.trim(), fixture)))
    }
}

/// `others` are the texts that may define fixtures for it.
fn has_benchmark_tests(text: &str, others: &[String]) -> bool {
    let all = others.iter().flat_map(|other| functions(other)).chain(functions(text)).collect_vec();
    let mut fixtures = vec![FIXTURE.to_owned()];
    while let Some(found) = all
        .iter()
        .find(|own| own.is_fixture && own.takes_any(&fixtures) && !fixtures.iter().any(|name| name == own.name))
    {
        fixtures.push(found.name.to_owned());
    }
    let is_test = |own: &Function| !own.is_fixture && (own.name.starts_with("test") || own.name.starts_with("bench_"));
    let is_asked_for = |name: &String| {
        captured(pattern!(r#"(?:usefixtures|getfixturevalue)\(([^)]*)"#), text).iter().any(|own| own.contains(name))
            || functions(text).any(|own| (own.is_fixture || is_test(&own)) && own.takes_any(std::slice::from_ref(name)))
    };
    functions(text).any(|own| is_test(&own)) && fixtures.iter().any(is_asked_for)
}

/// Those of these names in the file's folder and above it, as far as its repository goes.
fn files_above(file: &Path, names: &[&str]) -> Vec<PathBuf> {
    let folders = file.ancestors().skip(1).take_while_inclusive(|folder| !folder.join(".git").exists());
    folders.cartesian_product(names).map(|(folder, name)| folder.join(name)).filter(|path| path.is_file()).collect()
}

/// The modules that its classes take their bases from.
fn modules_of_bases(file: &Path, text: &str) -> Vec<PathBuf> {
    let lists = captured(pattern!(r"(?m)^class \w+\(([^)]+)"), text);
    let mut modules = Vec::new();
    for base in lists.iter().flat_map(|list| list.split(',')).map(str::trim).unique() {
        let (head, owner) = (base.split('.').next().unwrap_or(base), base.rsplit_once('.').map(|(owner, _)| owner));
        modules.extend(owner.map(str::to_owned));
        for import in pattern!(r"(?m)^from\s+(\S+)\s+import\s*(\([^)]*\)|.*)").captures_iter(text) {
            if import[2].starts_with('*') || import[2].split(|c: char| !c.is_alphanumeric() && c != '_').contains(&head)
            {
                modules.push(owner.map_or(import[1].to_owned(), |owner| format!("{}.{owner}", &import[1])));
            }
        }
    }
    modules.iter().unique().filter_map(|module| module_near(file, module)).collect()
}

pub fn is_suite(file: &Path) -> bool {
    let text = text_of(file);
    let inherits = || {
        let has_tests = |module: &PathBuf| defines_benchmark_tests(module, &text_of(module));
        text.contains("class Test") && modules_of_bases(file, &text).iter().any(has_tests)
    };
    defines_benchmark_tests(file, &text) || inherits()
}

fn defines_benchmark_tests(file: &Path, text: &str) -> bool {
    if file.ends_with("conftest.py") || !(text.contains("def test") || text.contains(FIXTURE)) {
        return false;
    }
    let conftests = files_above(file, &["conftest.py"]).into_iter().map(|own| text_of(&own));
    let conftests = conftests.filter(|own| own.contains(FIXTURE)).collect_vec();
    (text.contains(FIXTURE) || !conftests.is_empty()) && has_benchmark_tests(text, &conftests)
}

/// Whether a file of such tests has benchmarks of pybench's own kind too.
pub fn has_own_benchmarks(file: &Path) -> bool {
    let text = text_of(file);
    let is_own =
        |own: Function| own.name.starts_with("bench_") && !own.is_fixture && !own.takes_any(&[FIXTURE.to_owned()]);
    functions(&text).any(is_own) || pattern!(r"(?m)^bench_[[:word:]]+ *=").is_match(&text)
}

/// What pytest needs besides the file itself.
#[derive(Default)]
pub struct Companions {
    pub conftests: Vec<PathBuf>,
    pub configurations: Vec<PathBuf>,
    /// The modules that `pytest_plugins` names.
    pub plugins: Vec<String>,
    /// Those that it puts on `sys.path`.
    pub folders: Vec<PathBuf>,
    /// Holds pytest, where the user's environment does not.
    pub site: Option<PathBuf>,
}

impl Companions {
    pub fn of(builder: &Builder, file: &Path) -> Result<Self> {
        let root = &builder.project_root;
        let in_project =
            |names: &[&str]| files_above(file, names).into_iter().filter(|own| own.starts_with(root)).collect_vec();
        let (conftests, configurations) = (in_project(&["conftest.py"]), in_project(&CONFIGURATIONS));
        let mut folders = Vec::new();
        for conftest in &conftests {
            folders.push(above_packages(conftest, root).to_owned());
            folders.extend(added_by_hand(conftest, root));
        }
        for configuration in &configurations {
            let lists =
                captured(pattern!(r"(?m)^pythonpath\s*=\s*(\[[^\]]*|.*(?:\n[ \t]+.*)*)"), &text_of(configuration));
            let ways = lists.iter().flat_map(|list| captured(pattern!(r"([[:word:]./-]+)"), list));
            folders.extend(ways.map(|way| files::tidied(&configuration.with_file_name(way))));
        }
        let text = conftests.iter().map(AsRef::as_ref).chain([file]).map(text_of).join("\n");
        let lists = captured(pattern!(r"(?m)^pytest_plugins[^=\n]*=\s*([\[(][^\])]*|.*)"), &text);
        let plugins = lists.iter().flat_map(|list| captured(pattern!(r#"["']([[:word:].]+)["']"#), list)).collect();
        let sites = builder.site_packages(builder.python_prefix(files::folder_of(file)));
        let is_installed = sites.iter().any(|site| site.join("pytest").is_dir());
        let site =
            (!is_installed).then(|| builder.provide(&PYTEST)).transpose()?.map(|own| files::folder_of(&own).to_owned());
        Ok(Self { conftests, configurations, plugins, folders, site })
    }
}

#[cfg(test)]
mod tests {
    use super::has_benchmark_tests;

    #[test]
    fn a_test_counts_if_it_comes_to_the_fixture_by_any_way() {
        let conftest =
            ["@pytest.fixture\ndef timer(benchmark): ...\n@fixture(scope='x')\ndef outer(timer): ...".to_owned()];
        for text in [
            "def test_a(benchmark): ...",
            "class T:\n  def test_a(\n self,\n benchmark: Any,\n): ...",
            "def test_a(outer): ...",
            "def test_a(aio_benchmark): ...",
        ] {
            assert!(has_benchmark_tests(text, &conftest), "{text}");
        }
        for text in
            ["def run(benchmark): ...", "def test_a(benchmarks): benchmark()", "def bench_a(seed, benchmark='x'): ..."]
        {
            assert!(!has_benchmark_tests(text, &conftest), "{text}");
        }
    }
}
