//! Tells from a file's text whether pytest would find benchmarks in it.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use globset::GlobSet;
use itertools::Itertools;

use super::configuration::{configured, files_above, plugins_in};
use crate::toolchain::lookalike::{captured, pattern, text_of};
use crate::toolchain::python::origins::{Origin, borrowed_by, module_near};
use crate::toolchain::python::outline::{EVERYTHING, Function, functions};

const FIXTURE: &str = "benchmark";

/// A fixture such as `aio_benchmark` may come from anywhere. pytest will tell whether it leads to the real one.
fn is_named_after(name: &str, fixture: &str) -> bool {
    name == fixture || (fixture == FIXTURE && name.ends_with("_benchmark"))
}

fn takes_any(function: &Function, fixtures: &[String]) -> bool {
    function.required_parameters().any(|name| fixtures.iter().any(|fixture| is_named_after(name, fixture)))
}

fn is_test_name(name: &str, configured: &GlobSet) -> bool {
    name.starts_with("test") || name.starts_with("bench_") || configured.is_match(name)
}

/// `others` are the texts that may define fixtures for it.
fn has_benchmark_tests(text: &str, others: &[String], test_names: &GlobSet) -> bool {
    let all = others.iter().flat_map(|other| functions(other)).chain(functions(text)).collect_vec();
    let mut fixtures = vec![FIXTURE.to_owned()];
    while let Some(found) = all
        .iter()
        .find(|own| own.is_fixture && takes_any(own, &fixtures) && !fixtures.iter().any(|name| name == own.name))
    {
        fixtures.push(found.name.to_owned());
    }
    let is_test = |own: &Function| !own.is_fixture && is_test_name(own.name, test_names);
    let is_asked_for = |name: &String| {
        captured(pattern!(r#"(?:usefixtures|getfixturevalue)\(([^)]*)"#), text).iter().any(|own| own.contains(name))
            || functions(text)
                .any(|own| (own.is_fixture || is_test(&own)) && takes_any(&own, std::slice::from_ref(name)))
    };
    functions(text).any(|own| is_test(&own)) && fixtures.iter().any(is_asked_for)
}

/// Whether pytest may look into it. Following the imports of every module of a library would take long.
fn may_be_collected(file: &Path, text: &str) -> bool {
    pattern!("(?i-u)test|bench").is_match(&file.file_name().unwrap_or_default().to_string_lossy())
        || [FIXTURE, "def test", "class Test"].iter().any(|word| text.contains(word))
        || configured(file, "python_files").is_match(file)
}

/// The files that may give it fixtures without being imported by it.
fn fixture_files(file: &Path) -> Vec<PathBuf> {
    let conftests = files_above(file, &["conftest.py"]);
    let plugins = conftests.iter().map(AsRef::as_ref).chain([file]).flat_map(|own: &Path| plugins_in(&text_of(own)));
    let plugins = plugins.filter_map(|plugin| module_near(file, &plugin)).collect_vec();
    let borrowed =
        conftests.iter().chain(&plugins).flat_map(|own| borrowed_by(own)).map(|origin| origin.module).collect_vec();
    [conftests, plugins, borrowed].concat()
}

/// Whether it has tests that use the fixture: its own, inherited ones or imported ones.
pub fn is_suite(file: &Path) -> bool {
    let text = text_of(file);
    if file.ends_with("conftest.py") || !may_be_collected(file, &text) {
        return false;
    }
    let test_names = LazyCell::new(|| configured(file, "python_functions"));
    if text.contains(FIXTURE) && has_benchmark_tests(&text, &[], &test_names) {
        return true;
    }
    let borrowed = borrowed_by(file);
    let others = borrowed.iter().map(|origin| origin.module.clone()).chain(fixture_files(file)).unique();
    let others = others.map(|own| text_of(&own)).filter(|own| own.contains(FIXTURE)).collect_vec();
    let as_if_inlined = |Origin { module, name }: &Origin| {
        let lent = text_of(module);
        let is_class = lent.contains(&format!("class {name}"));
        (is_class || name == EVERYTHING || is_test_name(name, &test_names)).then_some(lent)
    };
    let whole = || borrowed.iter().filter_map(as_if_inlined).chain([text]).unique().join("\n");
    !others.is_empty() && has_benchmark_tests(&whole(), &others, &test_names)
}

/// Whether a file of such tests has benchmarks of pybench's own kind too.
pub fn has_own_benchmarks(file: &Path) -> bool {
    let text = text_of(file);
    let is_own =
        |own: Function| own.name.starts_with("bench_") && !own.is_fixture && !takes_any(&own, &[FIXTURE.to_owned()]);
    functions(&text).any(is_own) || pattern!(r"(?m)^bench_[[:word:]]+ *=").is_match(&text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_counts_if_it_comes_to_the_fixture_by_any_way() {
        let conftest =
            ["@pytest.fixture\ndef timer(benchmark): ...\n@fixture(scope='x', name='outer')\ndef _outer(timer): ..."
                .to_owned()];
        for text in [
            "def test_a(benchmark): ...",
            "class T:\n  def test_a(\n self,\n benchmark: Any,\n): ...",
            "def test_a(outer): ...",
            "def test_a(aio_benchmark): ...",
        ] {
            assert!(has_benchmark_tests(text, &conftest, &GlobSet::empty()), "{text}");
        }
        for text in
            ["def run(benchmark): ...", "def test_a(benchmarks): benchmark()", "def bench_a(seed, benchmark='x'): ..."]
        {
            assert!(!has_benchmark_tests(text, &conftest, &GlobSet::empty()), "{text}");
        }
    }
}
