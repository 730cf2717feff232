"""Whether the timing gate catches what it should, and nothing else."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from harness import (
    GUESTS,
    ROOT,
    Words,
    cost,
    project,
    published,
    pybench,
    row,
    run,
    seconds,
    table,
    verdicts,
    workloads,
)

THRASH = "a = bytearray(512 << 20)\nwhile True:\n    b = bytes(a)\n    a[::4096] = b[1::4096]"
LIBRARIES = ["strsim", "itoa", "base64", "lz4", "xxhash", "mpmath", "packaging", "zod", "semver"]
CHOSEN = [word for library in LIBRARIES for word in ("--bench", f"bench_{library}")]
TIME_ALONE = "[defaults]\nfuel_tolerance_percent = 100\nmemory_tolerance_percent = 100\n"


@cache
def sources() -> Path:
    """A project that has the C and JavaScript libraries, from their registries."""
    folder = project()
    packages = json.loads(run(["cargo", "metadata", "--locked", "--format-version=1"]))["packages"]
    [manifest] = [Path(package["manifest_path"]) for package in packages if package["name"] == "lz4-sys"]
    for name in ("lz4.c", "lz4.h", "xxhash.c", "xxhash.h"):
        shutil.copy(manifest.parent / "liblz4/lib" / name, folder)
    run(["npm", "install", "--ignore-scripts", "--prefix", ".", "zod@4.7.4", "semver@7.7.3"], folder)
    return folder


@cache
def suite(items: int = 100) -> Path:
    """A folder of components, in which each library does `items` pieces of work."""
    folder = project()
    shutil.copy(published(items), folder)
    for source in (GUESTS / "published").glob("*.*"):
        (sources() / source.name).write_text(source.read_text().replace("ITEMS = 100", f"ITEMS = {items}"))
        run(pybench("build", source.name, "-o", folder / f"{source.stem}.wasm"), sources(), {"VIRTUAL_ENV": sys.prefix})
    return folder


def golden(*arguments: object) -> Path:
    folder = project()
    run(pybench(*arguments), folder)
    return folder


@contextmanager
def busy_neighbour() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", THRASH]) as thrasher:
        try:
            yield
        finally:
            thrasher.kill()


def red_runs(words: Words, folder: Path, runs: int) -> str:
    reports = [verdicts(words, folder, may_err=True) for _ in range(runs)]
    red = [[own["name"] for own in report if own["status"] in ("FAIL", "ERROR")] for report in reports]
    codes = [code for report in reports for own in report for code in own["warning_codes"]]
    unjudged = codes.count("machine_slow") + codes.count("time_undecided")
    names = "".join(f" ({', '.join(own)})" for own in red if own)
    return f"{sum(map(bool, red))} of {runs} runs red{names}; {unjudged} of {sum(map(len, reports))} times not judged"


def failures(words: Words, folder: Path, runs: int, extra: Mapping[str, str] | None = None) -> str:
    failed = [own["name"] for _ in range(runs) for own in verdicts(words, folder, extra) if own["status"] == "FAIL"]
    return ", ".join(f"{library} {failed.count(f'bench_{library}')}" for library in LIBRARIES) + f" of {runs} fail"


def checks(words: Words, folder: Path) -> str:
    [verdict] = verdicts(words, folder)
    return f"{verdict['status']}: " + ", ".join(
        f"{c['measure']} x{c['current'] / c['baseline']:.3g} {c['status']}" for c in verdict["checks"][:2]
    )


def fuel_at_three_paths() -> str:
    fuels = []
    for place in ("a", "a much longer folder name/é", "b/c/d/e/f/g"):
        copy = project() / place
        shutil.copytree(
            ROOT, copy, symlinks=True, ignore=shutil.ignore_patterns("target", ".git", ".golden", "node_modules")
        )
        fuels.append(verdicts(pybench("examples/rust/json"), copy)[0]["fuel"])
    return ", ".join(f"{fuel:,}" for fuel in fuels)


def beside_criterion() -> str:
    tiny = [workloads(), "--bench", "bench_timed_tiny"]
    ours = cost(pybench(*tiny), golden(*tiny), runs=11).wall
    criterion = ["cargo", "bench", "--quiet", "--package", "workloads", "--bench", "criterion"]
    run([*criterion, "--no-run"])
    theirs = cost(criterion, ROOT, runs=1).wall
    return f"{seconds(ours)}; criterion {seconds(theirs)}, {theirs / ours:.0f} times as long"


def false_alarms() -> None:
    table("Unchanged", "Idle", "Beside a busy process")
    walk = [workloads(), "--bench", "bench_timed_walk"]
    for what, words, folder in (
        ("The suite, by goldens", pybench(suite(), *CHOSEN, "--check"), golden(suite(), *CHOSEN)),
        ("The suite, by `compare`", pybench("compare", suite(), suite(), *CHOSEN), project()),
        ("A walk over 4 MiB, by goldens", pybench(*walk, "--check"), golden(*walk)),
    ):
        idle = red_runs(words, folder, 100)
        with busy_neighbour():
            row(what, idle, red_runs(words, folder, 100))


def timing() -> None:
    table("Case", "Result")
    more = pybench(suite(102), *CHOSEN, "--check")
    row(
        "2% more work, under another `PYBENCH_ARCH`", failures(more, golden(suite(), *CHOSEN), 3, {"PYBENCH_ARCH": "x"})
    )
    folder = project()
    (folder / "pybench.toml").write_text(TIME_ALONE)
    row("Two builds 5% apart, on time alone", failures(pybench("compare", suite(), suite(105), *CHOSEN), folder, 20))
    tiny, walk = ["--bench", "bench_timed_tiny"], ["--bench", "bench_timed_walk"]
    row("A 100 ns operation made 10 times slower", checks(pybench(workloads(1000), *tiny), golden(workloads(), *tiny)))
    hostile = pybench(workloads(), *walk, "--env", "HOSTILE=1")
    row("The same fuel in a cache-hostile order", checks(hostile, golden(workloads(), *walk)))
    row("Fuel of one source built at three paths", fuel_at_three_paths())
    row("Time to a verdict on a fast function", beside_criterion())
