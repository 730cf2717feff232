"""How long a search of history takes."""

import time
from collections.abc import Callable
from pathlib import Path

from harness import project, pybench, row, run, seconds, table

COMMITS = 40
C_BENCHMARK = """#include <pybench.h>
#include "work.h"
PYBENCH_TIMED(bench_work) { PYBENCH_MEASURE { PYBENCH_KEEP(work()); } }"""
C_WORK = "static int work(void) {{ volatile int s = {}; for (int i = 0; i < {}; i++) s += i; return s; }}"
PYTHON_BENCHMARK = "from work import work\ndef bench_work():\n    return work()"
PYTHON_WORK = "def work():\n    return {} + sum(range({}))"


def repository(library: str, text: Callable[[int, int], str]) -> Path:
    """Every commit changes the library, in a way that no cache has seen. One makes it slower."""
    folder, salt = project(), time.time_ns() % 10**6 * 1000
    git = ["git", "-c", "user.name=pybench", "-c", "user.email=pybench@example.invalid"]
    run([*git, "init", "--quiet"], folder)
    for number in range(COMMITS + 1):
        (folder / library).write_text(text(salt + number, 1000 if number < 27 else 1030))
        run([*git, "add", "--all"], folder)
        run([*git, "commit", "--quiet", "--message", str(number)], folder)
    return folder


def history() -> None:
    table(f"{COMMITS} commits", "`bisect`", "`bisect --all`")
    for language, library, work, name, benchmark in (
        ("Python", "work.py", PYTHON_WORK, "bench.py", PYTHON_BENCHMARK),
        ("C", "work.h", C_WORK, "bench.c", C_BENCHMARK),
    ):
        times = []
        # The first run only installs and compiles the toolchain.
        for flags in ([], [], ["--all"]):
            folder = repository(library, work.format)
            (folder / name).write_text(benchmark)
            started = time.perf_counter()
            run(pybench("bisect", f"HEAD~{COMMITS}", "HEAD", name, *flags), folder)
            times.append(time.perf_counter() - started)
        row(language, *map(seconds, times[1:]))
