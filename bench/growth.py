"""What ten times the suite, or ten times the project, costs. Each job is timed with its goldens in place."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import Words, cost, project, pybench, row, run, seconds, table

GIT = ["git", "-c", "user.name=pybench", "-c", "user.email=pybench@example.invalid"]
MANIFEST = """[package]
name = "many"
edition = "2021"
[dev-dependencies]
criterion = "0.8"
[[bench]]
name = "many"
harness = false"""
CRITERION = """fn many(c: &mut criterion::Criterion) {{
    for n in 0..{} {{
        let sum = || (0..200 + n).map(std::hint::black_box).sum::<u64>();
        c.bench_function(&format!("sum/{{n}}"), |b| b.iter(sum));
    }}
}}
criterion::criterion_group!(all, many);
criterion::criterion_main!(all);"""
PYTEST = """import pytest
@pytest.mark.parametrize("n", range({}))
def test_sum(benchmark, n): benchmark(sum, range(200 + n))"""
SWEEP = "def bench_a(seed, a, b, *, max_seeds=30, sweep={{'a': range({}), 'b': range(10)}}): return seed % 97 + a * b"
C_BENCHMARK = """#include <pybench.h>
int part0(int);
PYBENCH_TIMED(bench_all) { PYBENCH_MEASURE { PYBENCH_KEEP(part0(1)); } }"""


@dataclass
class Job:
    words: Words
    folder: Path
    # Runs before each timing.
    edit: Callable[[], object] = lambda: None


def committed(files: dict[str, str]) -> Path:
    folder = project()
    for name, text in {".gitignore": "target", **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    for step in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message", "first"]):
        run([*GIT, *step], folder)
    return folder


def criterion(count: int) -> Job:
    files = {"Cargo.toml": MANIFEST, "src/lib.rs": "", "benches/many.rs": CRITERION.format(count)}
    return Job(pybench("--no-cache"), committed(files))


def pytest(count: int) -> Job:
    return Job(pybench("--no-cache"), committed({"tests/test_many.py": PYTEST.format(count)}))


def sweep(points: int, *flags: str) -> Job:
    return Job(pybench("--no-cache", *flags), committed({"benchmarks/a.py": SWEEP.format(points // 10)}))


def native(seeds: int) -> Job:
    source = f"def bench_a(seed, n_seeds={seeds}): return seed % 97"
    return Job(pybench("--native"), committed({"benchmarks/a.py": source}))


def score_table(rows: int) -> Job:
    def text(factor: int) -> str:
        return "seed,step,score\n" + "".join(f"{n % 30},{n // 30},{n * factor % 101 / 7}\n" for n in range(rows))

    return Job(pybench("compare", "old.csv", "new.csv"), committed({"old.csv": text(31), "new.csv": text(37)}))


def functions(count: int) -> Job:
    names = [f"f{number}" for number in range(count)]
    library = "".join(f"def {name}(): return sum(range(20))\n" for name in names)
    benchmark = f"def bench_all():\n    for own in ({', '.join(names)}): own()\n"
    folder = committed({"benchmarks/a.py": library + benchmark})
    (folder / "benchmarks/a.py").write_text(library.replace("(20)", "(30)") + benchmark)
    return Job(pybench("compare", "--against", "HEAD", "--no-cache"), folder)


def c_library(sources: int) -> Job:
    chain = "int part{1}(int);\nint part{0}(int x) {{ return part{1}(x * 3) + {0}; }}"
    files = {f"lib/part{number}.c": chain.format(number, number + 1) for number in range(sources)}
    folder = committed({**files, "benchmarks/all.c": C_BENCHMARK, "pybench.toml": "[c]\nsources = ['lib']"})

    def edit() -> None:
        (folder / "lib/last.c").write_text(f"int part{sources}(int x) {{ return x + {time.time_ns() % 10**9}; }}")

    edit()
    return Job(pybench(), folder, edit)


def large_project(count: int, *words: str) -> Job:
    test = "def test_plain():\n    assert sum(range(9)) == 36\n" * 40
    files = {f"tests/part{number // 50}/test_{number}.py": test for number in range(count)}
    return Job(pybench(*words), committed({**files, "tests/test_sum.py": PYTEST.format(1)}))


def commits(count: int) -> Job:
    folder = committed({"benchmarks/a.py": "from work import SIZE\ndef bench_a(): return sum(range(SIZE))"})
    for number in range(count + 1):
        (folder / "work.py").write_text(f"SIZE, NUMBER = {1000 if number < count * 2 // 3 else 1100}, {number}")
        run([*GIT, "add", "--all"], folder)
        run([*GIT, "commit", "--quiet", "--message", str(number)], folder)
    return Job(pybench("bisect", f"HEAD~{count}", "--no-cache"), folder)


def growth(jobs: Sequence[tuple[int, str, Callable[[int], Job]]]) -> None:
    def timed(job: Job) -> float:
        run(job.words, job.folder)
        return cost(job.words, job.folder, runs=3, before=job.edit).wall

    table("Job", "Usual size", "Ten times that", "Growth")
    for size, what, make in jobs:
        usual, larger = timed(make(size)), timed(make(10 * size))
        row(f"{size:,} {what}", seconds(usual), seconds(larger), f"{larger / usual:.1f}")


def suites() -> None:
    reports = ["--report", "out.md", "--report", "out.html", "--format", "bencher-v1"]
    growth(
        [
            (10, "criterion benchmarks", criterion),
            (4, "pytest benchmarks", pytest),
            (10, "points of a Python sweep over two parameters", sweep),
            (10, "such points, as Markdown, a page and `bencher-v1`", lambda size: sweep(size, *reports)),
            (1000, "native seeds", native),
            (30_000, "rows in each of two CSV files", score_table),
            (200, "functions that `compare` tells apart", functions),
        ]
    )


def projects() -> None:
    growth(
        [
            (30, "C sources, one of them just edited", c_library),
            (2000, "files of tests, searched for suites", large_project),
            (
                2000,
                "such files, under `compare --against`",
                lambda size: large_project(size, "compare", "--against", "HEAD"),
            ),
            (40, "commits under `bisect`", commits),
        ]
    )
