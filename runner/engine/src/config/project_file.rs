//! `pybench.toml`. Every fault in it is reported with its line.

use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use globset::{GlobBuilder, GlobMatcher};
use itertools::Itertools;
use pybench_core::model::NamePattern;
use pybench_core::settings::{Assignment, BenchEntry, Better, MetricRule, Table, is_near_miss};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{BuildOptions, COptions, Mount};
use crate::files;

pub const FILE_NAME: &str = "pybench.toml";
const METRIC_EXAMPLE: &str = r#"metrics = { loss = { better = "lower" }, size = "ignore" }"#;
const KEYS: [&str; 7] = ["paths", "dirs", "env", "native", "exclude", "defaults", "bench"];
const BUILD_KEYS: [&str; 4] = ["features", "no_default_features", "all_features", "c"];
const C_KEYS: [&str; 5] = ["sources", "include", "defines", "flags", "compile_commands"];

#[derive(Default)]
pub struct ProjectFile {
    pub paths: Option<Vec<PathBuf>>,
    pub mounts: Vec<Mount>,
    pub variables: Vec<(String, String)>,
    pub native: Vec<GlobMatcher>,
    pub excluded: Vec<String>,
    pub build: BuildOptions,
    pub defaults: Table,
    pub bench_entries: Vec<BenchEntry>,
}

type Value<'a> = Spanned<DeValue<'a>>;

/// One `key = value` of a table.
#[derive(Clone, Copy)]
struct Item<'a> {
    key: &'a str,
    value: &'a Value<'a>,
    /// Where the key starts in the text.
    offset: usize,
}

struct Reader<'a> {
    text: &'a str,
    root: &'a Path,
}

impl ProjectFile {
    /// A project need not have one.
    pub fn load(root: &Path) -> Result<Self> {
        Self::load_keys(root, None)
    }

    /// A fault under another key does not matter here.
    pub fn variables_at(root: &Path) -> Result<Vec<(String, String)>> {
        Self::load_keys(root, Some(&["env"])).map(|file| file.variables)
    }

    /// The same goes here. `None` where there is no file.
    pub fn build_options_at(root: &Path) -> Result<Option<BuildOptions>> {
        root.join(FILE_NAME).exists().then(|| Ok(Self::load_keys(root, Some(&BUILD_KEYS))?.build)).transpose()
    }

    fn load_keys(root: &Path, only: Option<&[&str]>) -> Result<Self> {
        let path = root.join(FILE_NAME);
        let Some(bytes) = files::read_if_present(&path)? else { return Ok(Self::default()) };
        let text = files::decode(&bytes).with_context(|| files::shown(&path).display().to_string())?;
        Reader { text: &text, root }.read(only)
    }
}

/// In the order of the file.
fn items<'a>(table: &'a DeTable<'a>) -> Vec<Item<'a>> {
    let items = table.iter().map(|(key, value)| Item { key: key.get_ref(), value, offset: key.span().start });
    items.sorted_by_key(|item| item.offset).collect()
}

/// A single value, as a flag would give it.
fn scalar(value: &Value) -> Option<String> {
    match value.get_ref() {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(integer) => Some(i128::from_str_radix(integer.as_str(), integer.radix()).ok()?.to_string()),
        DeValue::Float(float) => Some(float.as_str().to_owned()),
        DeValue::Boolean(switch) => Some(switch.to_string()),
        DeValue::Datetime(_) | DeValue::Array(_) | DeValue::Table(_) => None,
    }
}

impl Reader<'_> {
    fn place(&self, offset: usize) -> String {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        format!("{}, line {line}", files::shown(&self.root.join(FILE_NAME)).display())
    }

    fn fault(&self, offset: usize, cause: impl std::fmt::Display) -> Error {
        anyhow!("{}: {cause:#}", self.place(offset))
    }

    fn read(&self, only: Option<&[&str]>) -> Result<ProjectFile> {
        let document = DeTable::parse(self.text)
            .map_err(|error| self.fault(error.span().map_or(0, |span| span.start), error.message()))?;
        let mut file = ProjectFile::default();
        for item in items(document.get_ref()) {
            // Cargo's own flags have hyphens.
            match &*item.key.replace('-', "_") {
                key if only.is_some_and(|keys| !keys.contains(&key)) => {}
                "paths" => file.paths = Some(self.paths(&item)?),
                "dirs" => file.mounts = self.mounts(&item)?,
                "env" => file.variables = self.variables(&item)?,
                "native" => file.native = self.globs(&item)?,
                "exclude" => file.excluded = self.words(&item, r#"exclude = ["parse/huge"]"#)?,
                "features" => self
                    .words(&item, r#"features = ["simd"]"#)?
                    .iter()
                    .for_each(|own| file.build.features.add_named(own)),
                "no_default_features" => file.build.features.leaves_out_default = self.switch(&item)?,
                "all_features" => file.build.features.has_all = self.switch(&item)?,
                "c" => file.build.c = self.c_options(&item)?,
                "defaults" => file.defaults = self.settings(&item)?,
                "bench" => file.bench_entries = self.bench_entries(&item)?,
                _ => return Err(self.fault(item.offset, unknown_key(item.key, &[&KEYS[..], &BUILD_KEYS].concat()))),
            }
        }
        Ok(file)
    }

    fn table<'a>(&self, item: &Item<'a>, example: &str) -> Result<Vec<Item<'a>>> {
        let table = item.value.get_ref().as_table().map(items);
        table.ok_or_else(|| self.fault(item.offset, format!("`{}` must be a table, as in {example}", item.key)))
    }

    /// Each text of a list, with its offset.
    fn texts<'a>(&self, item: &Item<'a>, example: &str) -> Result<Vec<(&'a str, usize)>> {
        let text = |value: &'a Value| Some((value.get_ref().as_str()?, value.span().start));
        let texts = item.value.get_ref().as_array().and_then(|list| list.iter().map(text).collect());
        texts.ok_or_else(|| self.fault(item.offset, format!("`{}` must be a list, as in {example}", item.key)))
    }

    fn words(&self, item: &Item, example: &str) -> Result<Vec<String>> {
        Ok(self.texts(item, example)?.into_iter().map(|(text, _)| text.to_owned()).collect())
    }

    fn switch(&self, item: &Item) -> Result<bool> {
        item.value
            .get_ref()
            .as_bool()
            .ok_or_else(|| self.fault(item.offset, format!("`{}` must be true or false", item.key)))
    }

    fn c_options(&self, table: &Item) -> Result<COptions> {
        let mut options = COptions::default();
        for item in self.table(table, "[c], with `sources` or `compile_commands` below it")? {
            match &*item.key.replace('-', "_") {
                "sources" => options.sources = self.words(&item, r#"sources = ["src/*.c"]"#)?,
                "include" => options.include = self.words(&item, r#"include = ["vendor/include"]"#)?,
                "defines" => options.defines = self.words(&item, r#"defines = ["LEVEL=3"]"#)?,
                "flags" => options.flags = self.words(&item, r#"flags = ["-std=c++20"]"#)?,
                "compile_commands" => {
                    let path = item.value.get_ref().as_str().map(PathBuf::from);
                    let cause = r#"it must be a path, as in compile_commands = "build/compile_commands.json""#;
                    options.compile_commands = Some(path.ok_or_else(|| self.fault(item.offset, cause))?);
                }
                _ => bail!(self.fault(item.offset, unknown_key(item.key, &C_KEYS))),
            }
        }
        Ok(options)
    }

    /// A cloned project must not be able to hand its benchmarks the user's other files.
    fn check_inside(&self, text: &str, path: &Path, offset: usize, way_out: &str) -> Result<()> {
        let cause = || format!("`{text}` leads outside the project, to {}; {way_out}", path.display());
        if path.starts_with(self.root) { Ok(()) } else { Err(self.fault(offset, cause())) }
    }

    fn paths(&self, item: &Item) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for (text, offset) in self.texts(item, r#"paths = ["benchmarks"]"#)? {
            let path = files::resolved(&self.root.join(text));
            self.check_inside(text, &path, offset, "give it as a PATH instead")?;
            paths.push(path);
        }
        ensure!(!paths.is_empty(), self.fault(item.offset, "`paths` is empty"));
        Ok(paths)
    }

    fn mounts(&self, item: &Item) -> Result<Vec<Mount>> {
        let mut mounts = Vec::new();
        for (text, offset) in self.texts(item, r#"dirs = ["data"]"#)? {
            let mount = Mount::parse(text, self.root, self.root, format!("{}: `{text}`", self.place(offset)))?;
            self.check_inside(text, &mount.host, offset, "only the flag --dir can grant that")?;
            mounts.push(mount);
        }
        Ok(mounts)
    }

    fn globs(&self, item: &Item) -> Result<Vec<GlobMatcher>> {
        let glob = |(text, offset): (&str, usize)| {
            let tidy = text.trim_start_matches("./").trim_end_matches('/');
            let glob = GlobBuilder::new(if tidy == "." { "**" } else { tidy }).literal_separator(true).build();
            Ok(glob.map_err(|error| self.fault(offset, error))?.compile_matcher())
        };
        self.texts(item, r#"native = ["benchmarks/gpu/**"]"#)?.into_iter().map(glob).collect()
    }

    fn variables(&self, item: &Item) -> Result<Vec<(String, String)>> {
        let mut variables = Vec::new();
        for Item { key, value, offset } in self.table(item, r#"env = { MODE = "fast" }"#)? {
            if key.is_empty() || key.contains('=') {
                bail!(self.fault(offset, format!("`{key}` cannot be the name of a variable")));
            }
            let cause = || format!("`{key}` needs a literal value; to pass a variable on, use the flag --env {key}");
            variables.push((key.to_owned(), scalar(value).ok_or_else(|| self.fault(offset, cause()))?));
        }
        Ok(variables)
    }

    fn settings(&self, item: &Item) -> Result<Table> {
        let mut table = Table::default();
        for item @ Item { key, value, offset } in
            self.table(item, "[defaults] or [bench.NAME], with settings below it")?
        {
            if key == "metrics" {
                table.metrics =
                    self.table(&item, METRIC_EXAMPLE)?.iter().map(|metric| self.metric(metric)).try_collect()?;
                continue;
            }
            let cause = || match value.get_ref().is_table() {
                true => format!("`{key}` is no setting; put quotes round a benchmark's name that has a dot in it"),
                false => format!("`{key}` must be a single value"),
            };
            let assignment = Assignment::new(key, scalar(value).ok_or_else(|| self.fault(offset, cause()))?);
            assignment.check().map_err(|error| self.fault(offset, error))?;
            table.assignments.push(assignment);
        }
        Ok(table)
    }

    fn metric(&self, metric: &Item) -> Result<(String, MetricRule)> {
        if scalar(metric.value).as_deref() == Some("ignore") {
            return Ok((metric.key.to_owned(), MetricRule::IGNORE));
        }
        let mut rule = MetricRule::default();
        for Item { key, value, offset } in self.table(metric, METRIC_EXAMPLE)? {
            let text = scalar(value).ok_or_else(|| self.fault(offset, format!("`{key}` must be a single value")))?;
            rule.assign(key, text.trim()).map_err(|error| self.fault(offset, error))?;
            let agrees = Better::by_prefix(metric.key).zip(rule.better).is_none_or(|(own, better)| own == better);
            ensure!(agrees, self.fault(offset, format!("`better` contradicts the prefix of `{}`", metric.key)));
        }
        Ok((metric.key.to_owned(), rule))
    }

    fn bench_entries(&self, item: &Item) -> Result<Vec<BenchEntry>> {
        let entry = |entry: Item| {
            let table = self.settings(&entry)?;
            Ok(BenchEntry { pattern: NamePattern::new(entry.key), place: self.place(entry.offset), table })
        };
        self.table(item, "[bench.NAME]")?.into_iter().map(entry).collect()
    }
}

fn unknown_key(key: &str, keys: &[&str]) -> String {
    if let Some(meant) = keys.iter().filter(|known| known.len() > 1).find(|known| is_near_miss(key, known)) {
        format!("unknown key `{key}`: did you mean `{meant}`?")
    } else if pybench_core::settings::is_setting(key) {
        format!("the setting `{key}` belongs under [defaults] or [bench.NAME]")
    } else if C_KEYS.contains(&key) {
        format!("`{key}` belongs under [c]")
    } else {
        format!("unknown key `{key}`: the keys are {}", keys.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<ProjectFile> {
        Reader { text, root: Path::new("/no/project") }.read(None)
    }

    #[test]
    fn values_become_the_text_that_a_flag_would_give() {
        let file = read("env = { A = 1, B = 'x' }\n[defaults]\nrobust = true\nn_seeds = 1_000\nalpha = 1e-2").unwrap();
        assert_eq!(file.variables, [("A".to_owned(), "1".to_owned()), ("B".to_owned(), "x".to_owned())]);
        let expected = [("robust", "true"), ("n_seeds", "1000"), ("alpha", "1e-2")];
        assert_eq!(file.defaults.assignments, expected.map(|(name, text)| Assignment::new(name, text)));
    }

    #[test]
    fn entries_keep_the_order_of_the_file() {
        let file = read("[bench.z]\n\n[bench.'a*']").unwrap();
        let entries = file.bench_entries.iter().map(|entry| (&*entry.pattern.text, &*entry.place)).collect_vec();
        assert_eq!(entries, [("z", "/no/project/pybench.toml, line 1"), ("a*", "/no/project/pybench.toml, line 3")]);
    }

    #[test]
    fn each_fault_names_its_line_and_cause() {
        for (text, message) in [
            ("\npath = ['a']", "line 2: unknown key `path`: did you mean `paths`?"),
            ("n_seeds = 5", "line 1: the setting `n_seeds` belongs under [defaults]"),
            ("colour = 1", "the keys are paths, dirs"),
            ("paths = 'a'", "`paths` must be a list"),
            ("paths = []", "`paths` is empty"),
            ("dirs = [\n'a',\n'/etc']", "line 3: `/etc` leads outside the project"),
            ("env = ['A']", "`env` must be a table"),
            ("env = { A = [] }", "use the flag --env A"),
            ("[defaults]\n\nalpha = 2", "line 3: invalid setting alpha = 2"),
            ("[defaults]\nn_seed = 5", "did you mean `n_seeds`"),
            ("[defaults]\nalpha = [0.1]", "must be a single value"),
            ("[bench]\nalpha = 0.1", "line 2: `alpha` must be a table"),
            ("[bench.rate0.5]\nalpha = 0.1", "put quotes round"),
            ("[defaults]\nalpha = 0.1\nalpha = 0.2", "line 3: duplicate key"),
            ("[bench.a.metrics]\nloss = 'lower'", "line 2: `loss` must be a table"),
            ("[defaults.metrics.loss]\nbetter = 'less'", "line 2: `better` must be"),
            ("[defaults.metrics.'min:x']\nbetter = 'higher'", "contradicts the prefix"),
            ("all-features = 'yes'", "must be true or false"),
            ("sources = ['a.c']", "`sources` belongs under [c]"),
            ("[c]\nincludes = ['a']", "line 2: unknown key `includes`: did you mean `include`?"),
            ("paths = [", "line 1: "),
        ] {
            let error = format!("{:#}", read(text).err().unwrap());
            assert!(error.contains(message) && error.starts_with("/no/project/pybench.toml"), "{text}: {error}");
        }
    }
}
