use super::statuses;
use crate::support::*;
use crate::timed::forget_the_machine;

const CONFTEST: &str = r#"
import pathlib, pytest
made = []

@pytest.fixture(scope="session")
def text():
    made.append(1)
    assert len(made) == 1
    return (pathlib.Path(__file__).parent / "data" / "words.txt").read_text()

@pytest.fixture
def timer(benchmark):
    return benchmark

def pytest_benchmark_update_json(config, benchmarks, output_json):
    raise AssertionError

def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.skip("too slow without a flag"))
"#;

const TESTS: &str = r#"
import pytest
from words import count

def test_other():
    raise AssertionError("this is no benchmark")

@pytest.mark.parametrize("times", [1, 20])
def test_count(benchmark, text, times):
    assert benchmark(count, text * times) == 300 * times

class TestSorting:
    @pytest.mark.benchmark(group="sorting", min_rounds=3)
    def test_fresh(self, benchmark):
        def sort(numbers):
            assert numbers[0] == 300
            numbers.sort()
        benchmark.pedantic(sort, setup=lambda: ((list(range(300, 0, -1)),), {}), rounds=500)

    @pytest.mark.benchmark(group="sorting")
    def test_counted_rounds(self, benchmark, tmp_path):
        calls = []
        (tmp_path / "own").write_text("x")
        benchmark.pedantic(lambda: calls.append(sum(range(9000))), rounds=70, warmup_rounds=1)
        assert len(calls) == 71

def test_wrong(benchmark):
    assert benchmark(count, "a b") == 3

def test_unused(benchmark):
    pass

def test_needs_more(benchmark):
    pytest.importorskip("not_installed")

@pytest.mark.skip("retired")
def test_retired(benchmark):
    benchmark(count, "")

class NotCollected:
    def test_stray(self, benchmark):
        benchmark(count, "")
"#;

fn gates_a_suite(project: Project, flags: &str) {
    project
        .write("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['lib']\naddopts = '--cov --strict-markers'");
    project.write(
        "lib/words.py",
        "def count(text):\n    for _ in range(1):\n        found = len(text.split())\n    return found",
    );
    project.write("tests/conftest.py", CONFTEST).write("tests/data/words.txt", "a bc def ".repeat(100));
    project.write("tests/test_words.py", TESTS).write("tests/test_plain.py", "import not_installed\ndef test_a(): ...");
    project.write("tests/deep/test_more.py", "def test_unused(timer):\n    timer(sum, range(500))").commit("first");
    let ran = project.json(flags).exits(2).says("AssertionError").says("never calls it").says("pytest skips it here");
    let expected = "NotCollected::test_stray ERROR\nTestSorting::test_counted_rounds NEW\nTestSorting::test_fresh NEW\ntest_count[1] NEW\ntest_count[20] NEW\n\
                    test_needs_more ERROR\ntest_wrong ERROR\ntests/deep/test_more.py::test_unused NEW\n\
                    tests/test_words.py::test_unused ERROR";
    assert_eq!(statuses(&ran), expected);
    assert_eq!(ran.benchmark("TestSorting::test_fresh")["group"], "sorting");
    assert_eq!(project.git("status --short").trim(), "?? .golden/");
    for file in project.files().keys().filter(|file| file.extension() == Some("golden".as_ref())) {
        forget_the_machine(&project, file.to_str().unwrap());
    }
    project.edit("lib/words.py", "range(1)", "range(4)");
    project.run(&format!("--bench test_count {flags}")).exits(1).says("2 failed");
    project.run(&format!("compare --against HEAD --bench test_count[20] {flags}")).exits(1).says("1 failed");
    project.run(&format!("replay --bench test_count[20] --profile ../profile.json {flags}")).exits(0).says("count");
}

#[test]
fn a_suite_is_gated_as_it_is_in_the_sandbox() {
    gates_a_suite(Project::new(), "");
}

#[test]
fn a_suite_is_gated_as_it_is_natively() {
    gates_a_suite(Project::new().with("VIRTUAL_ENV", python_environment()), "--native");
}

#[test]
fn a_file_may_have_both_kinds_and_its_own_reads_are_watched() {
    let project = Project::new();
    project.write(
        "benchmarks/test_a.py",
        "def bench_a(seed): return seed\ndef test_b(request): request.getfixturevalue('benchmark')(sum, range(99))",
    );
    assert_eq!(statuses(&project.json("").exits(0)), "bench_a NEW\ntest_b NEW");
    project.write("benchmarks/test_a.py", "def test_lazy(benchmark):\n    @benchmark\n    def numbers(): yield 1");
    project.run("").exits(2).says("returns a generator, whose work would not be measured");
    let source = "import glob, pytest\n@pytest.mark.parametrize('name', glob.glob('sets/*'))\ndef test_c(benchmark, name): benchmark(len, name)";
    project.write("benchmarks/test_a.py", source).write("sets/a", "").write(".gitignore", "sets");
    project.run("").exits(2).says("was not granted");
}

#[test]
fn a_folder_of_other_benchmarks_ends_no_suites_gate() {
    let project = Project::new();
    project.write("pytest.ini", "[pytest]\npython_functions = bench_*");
    project.write("tests/test_a.py", "def bench_a(benchmark): benchmark(sum, range(1000))").commit("first");
    project.run("").exits(0).says("1 new");
    project
        .write("benchmarks/own.wat", component(&[("own", 0.0)]))
        .write("other/apart.wat", component(&[("apart", 0.0)]));
    project.run("other benchmarks").exits(0).says("2 new");
    assert_eq!(statuses(&project.json("--check").exits(0)), "bench_a PASS\nbench_own PASS");

    project.git("mv tests/test_a.py tests/test_moved.py");
    project.edit("tests/test_moved.py", "1000", "2000");
    project.write("tests/test_later.py", "def bench_later(benchmark): benchmark(sum, range(1000))");
    assert_eq!(statuses(&project.json("").exits(1)), "bench_a FAIL\nbench_later NEW\nbench_own PASS");

    project.shell("rm -r tests").exits(0);
    assert_eq!(statuses(&project.json("--check").exits(2)), "bench_a ERROR\nbench_later ERROR\nbench_own PASS");
    project.run("update --prune --yes").exits(0);
    assert_eq!(statuses(&project.json("--check").exits(0)), "bench_own PASS");
}

#[test]
fn a_test_may_be_inherited_from_another_file() {
    let project = Project::new();
    project
        .write("tests/base.py", "class Common:\n    def test_sum(self, benchmark): benchmark(sum, range(self.size))");
    project.run("").exits(2).says("pytest does not collect it");
    project.write("tests/test_a.py", "from base import Common\nclass TestA(Common):\n    size = 900");
    project.write("tests/test_b.py", "import base\nclass TestB(base.Common):\n    size = 900");
    project.write("pytest.ini", "[pytest]\npython_classes = Test* *Suite\npython_files = test_*.py perf_*.py");
    project.write("tests/kit/__init__.py", "from .sized import Sized as Big");
    project.write("tests/kit/sized.py", "from base import *\nclass Sized(Common):\n    size = 900");
    project.write("tests/perf_c.py", "import kit\nclass BigSuite(kit.Big): ...");
    let keeps_it = "import pytest\nclass Timed:\n    @pytest.fixture(autouse=True)\n    def keep(self, benchmark): self.time = benchmark";
    project.write("tests/timed.py", keeps_it);
    project.write(
        "tests/test_e.py",
        "from timed import Timed\nclass TestE(Timed):\n    def test_e(self): self.time(sum, range(900))",
    );
    let inherited = "BigSuite::test_sum NEW\nTestA::test_sum NEW\nTestB::test_sum NEW\nTestE::test_e NEW";
    assert_eq!(statuses(&project.json("").exits(0)), inherited);

    let namesakes = "class Apart:\n    def test_sum(self, benchmark): ...\n\
                     class TestOwn:\n    def test_sum(self, benchmark): ...\n    def test_sum(self, benchmark): benchmark(len, '')";
    project.write("tests/test_d.py", namesakes);
    let ran = project.json("--bench Apart::test_sum --bench TestOwn::test_sum").exits(2).says("defines it twice");
    assert_eq!(statuses(&ran), "Apart::test_sum ERROR\nTestOwn::test_sum ERROR");
}

#[test]
fn a_fixture_or_a_test_may_be_imported() {
    let project = Project::new();
    let fixture = |name| format!("import pytest\n@pytest.fixture\ndef {name}(benchmark): return benchmark");
    for (module, name) in [("own", "timer"), ("shared", "clock"), ("plugin", "watch")] {
        project.write(&format!("{module}.py"), fixture(name));
        let import = if module == "own" { "from own import timer" } else { "" };
        project
            .write(&format!("test_{module}.py"), format!("{import}\ndef test_{name}({name}): {name}(sum, range(900))"));
    }
    project.write("conftest.py", "from shared import *\npytest_plugins = ['plugin']");
    project.write("cases.py", "def test_case(benchmark): benchmark(sum, range(900))");
    project.write("test_again.py", "from cases import test_case as test_again");
    project.write("pytest.ini", "[pytest]\npython_functions = test time_*");
    project.write("test_named.py", "def time_it(tmp_path: tuple[()], benchmark): benchmark(sum, range(900))");
    let tests = ["again", "case", "clock", "timer", "watch"].map(|name| format!("test_{name} NEW\n")).concat();
    assert_eq!(statuses(&project.json("").exits(0)), tests + "time_it NEW");
}
