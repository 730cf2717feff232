"""Runs and times whole processes in scratch projects."""

import json
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
RELEASE = ROOT / "target/release"
GUESTS = ROOT / "bench/guests"
SCRATCH = tempfile.TemporaryDirectory(prefix="pybench-bench-")
Words = Sequence[object]


@dataclass
class Cost:
    wall: float
    cpu: float


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    kept = {key: value for key, value in os.environ.items() if key not in ("CI", "GITHUB_ACTIONS", "VIRTUAL_ENV")}
    return {**kept, "PYBENCH_CACHE_DIR": str(ROOT / "target/tmp/cache"), **(extra or {})}


def project() -> Path:
    return Path(tempfile.mkdtemp(dir=SCRATCH.name))


def pybench(*arguments: object) -> list[object]:
    return [RELEASE / "pybench", *arguments]


def run(
    words: Words,
    folder: Path = ROOT,
    extra: Mapping[str, str] | None = None,
    may_fail: bool = False,
    may_err: bool = False,
) -> str:
    """Exit code 1 is a verdict. Anything worse must not be timed as if it were work."""
    done = subprocess.run(list(map(str, words)), cwd=folder, env=environment(extra), capture_output=True, text=True)
    if not may_err and done.returncode not in ((0, 1) if may_fail or words[0] == RELEASE / "pybench" else (0,)):
        raise RuntimeError(f"{words} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def verdicts(
    words: Words, folder: Path, extra: Mapping[str, str] | None = None, may_err: bool = False
) -> list[dict[str, Any]]:
    return list(json.loads(run([*words, "--format", "json"], folder, extra, may_err=may_err))["benchmarks"])


def cost(
    words: Words,
    folder: Path,
    runs: int = 5,
    before: Callable[[], object] = lambda: None,
    extra: Mapping[str, str] | None = None,
    may_fail: bool = False,
) -> Cost:
    """The median over some runs. CPU time includes child processes."""
    walls, cpus = [], []
    for _ in range(runs):
        before()
        used, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
        run(words, folder, extra, may_fail)
        walls.append(time.perf_counter() - started)
        cpus.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used)
    return Cost(statistics.median(walls), statistics.median(cpus))


def edited(source: Path) -> Callable[[], object]:
    """Changes a source in a new way each time."""
    text = source.read_text()
    edit = {".py": "EDIT = {}\n", ".js": "globalThis.edit = {};\n", ".c": "int edit = {};\n"}[source.suffix]
    return lambda: source.write_text(text + edit.format(time.time_ns() % 10**9))


def peak_mib(words: Words, folder: Path, runs: int = 5) -> float:
    """The peaks of pybench and its workers, added up. A page that they share counts once (PSS)."""
    totals = []
    for _ in range(runs):
        process = subprocess.Popen(list(map(str, words)), cwd=folder, env=environment(), stdout=subprocess.DEVNULL)
        peaks: dict[str, int] = {}
        while process.poll() is None:
            with suppress(OSError, IndexError):
                children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
                for pid in (str(process.pid), *children):
                    size = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
                    peaks[pid] = max(size, peaks.get(pid, 0))
        totals.append(sum(peaks.values()) / 1024)
    return max(totals)


@cache
def workloads(work_percent: int = 100) -> Path:
    folder = Path(SCRATCH.name) / f"workloads-{work_percent}"
    run(pybench("build", "bench/workloads", "-o", folder), extra={"WORK_PERCENT": str(work_percent)})
    # The second is the file for criterion.
    return folder / "workloads.1.wasm"


@cache
def published(items: int = 100) -> Path:
    component = Path(SCRATCH.name) / f"published-{items}.wasm"
    run(pybench("build", "bench/published", "-o", component), extra={"ITEMS": str(items)})
    return component


def seconds(value: float) -> str:
    return f"{value:.3g} s" if value >= 1 else f"{value * 1e3:.3g} ms" if value >= 1e-3 else f"{value * 1e6:.3g} µs"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(*header: str) -> None:
    print()
    row(*header)
    row(*["---"] * len(header))
