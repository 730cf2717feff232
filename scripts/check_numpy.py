"""Runs NumPy's own tests in the sandbox, prints the count, and lists the failures in target/numpy-failures.txt."""

import json
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / "target/tmp/cache"
PACKAGES = ["_core", "fft", "lib", "linalg", "ma", "matrixlib", "polynomial", "random"]
# These need a compiler, threads, or a module that only drives SIMD.
LEFT_OUT = ["cython", "extending", "limited_api", "mem_policy", "multithreading", "simd", "simd_module"]


class Event(NamedTuple):
    kind: str
    test: str
    cause: str


def pybench(*arguments: object) -> str:
    environment = {**os.environ, "PYBENCH_CACHE_DIR": str(CACHE), "VIRTUAL_ENV": sys.prefix}
    words = [str(word) for word in (ROOT / "target/release/pybench", *arguments)]
    done = subprocess.run(words, cwd=ROOT / "tests/fixtures/numpy", env=environment, capture_output=True)
    return (done.stdout + done.stderr).decode(errors="replace")


def outcomes_of(file: Path, wheel: Path) -> list[Event]:
    """A trap ends the instance, so the file goes on in a new one."""
    outcomes: list[Event] = []
    while True:
        grants = [
            f"--dir={wheel}::/wheel",
            f"--env=FILE=/wheel/{file.relative_to(wheel)}",
            f"--env=FIRST={len(outcomes)}",
        ]
        output = pybench("replay", "bench_own_suite.py", "--seed=0", "--timeout=20min", *grants)
        events = [Event(*json.loads(line.partition("@ ")[2])) for line in output.splitlines() if '@ ["' in line]
        outcomes += [event for event in events if event.kind != "started"]
        if not events and not outcomes and "ERROR" in output:
            return [Event("uncollected", file.name, output[-500:])]
        if not events or events[-1].kind != "started":
            return outcomes
        outcomes.append(Event("trapped", events[-1].test, output[output.rfind("ERROR") :][:200]))


def main() -> None:
    print(pybench("list", "bench_own_suite.py"))
    [wheel] = CACHE.glob("*/toolchains/*/numpy-*")
    files = [file for package in PACKAGES for file in sorted(wheel.glob(f"numpy/{package}/tests/test_*.py"))]
    chosen = [file for file in files if file.stem.removeprefix("test_") not in LEFT_OUT]
    chosen = [file for file in chosen if not sys.argv[1:] or file.stem in sys.argv[1:]]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = [outcome for own in pool.map(lambda file: outcomes_of(file, wheel), chosen) for outcome in own]
    failures = [outcome for outcome in outcomes if outcome.kind not in ("passed", "skipped")]
    (ROOT / "target/numpy-failures.txt").write_text(
        "".join(f"{own.kind}\t{own.test}\t{own.cause!r}\n" for own in failures)
    )
    print(f"{len(chosen)} files:", dict(Counter(outcome.kind for outcome in outcomes)))


main()
