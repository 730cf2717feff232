"""The runner's own cost, beside its peers."""

import json
import shutil
import statistics
import sys
import time
from pathlib import Path

import numpy as np
from harness import RELEASE, ROOT, Words, cost, edited, project, pybench, row, run, seconds, table, workloads

sys.path.append(str(ROOT / "tests"))
import verdict_model

COMPUTE = ["mlp", "annealing", "sort", "hash_map", "n_body", "edit_distance"]


def with_baseline(*arguments: object) -> tuple[list[object], Path]:
    words, folder = pybench(*arguments, "--no-cache"), project()
    run(words, folder)
    return words, folder


def edit_to_verdict(source: Path, *flags: str) -> float:
    folder = project()
    copy = Path(shutil.copy(source, folder))
    run(pybench(copy, *flags), folder)
    return cost(pybench(copy, "--no-cache", *flags), folder, runs=7, before=edited(copy)).wall


def compare_with_model(words: Words, folder: Path) -> None:
    run([*words, "--save-scores", "new.jsonl"], folder)
    files = [folder / ".pybench/baselines.jsonl", folder / "new.jsonl"]
    ours = cost(pybench("compare", *files), folder, runs=11).wall
    old, new = (-np.array([step["min:loss"] for step in json.loads(f.read_text())["scores"].values()]).T for f in files)
    times = []
    for _ in range(5):
        started = time.perf_counter()
        verdict_model.judge(old, new)
        times.append(time.perf_counter() - started)
    model = statistics.median(times)
    peer = f"the NumPy model, arithmetic alone: {seconds(model)}"
    row(
        "`compare` of two score files, 30 seeds x 10,000 steps", seconds(ours), peer, f"{model / ours:.1f} times faster"
    )


def one_more_seed() -> None:
    def wall(seeds: int) -> float:
        return cost(*with_baseline(workloads(), "--bench", "bench_trivial", "-j1", "--env", f"SEEDS={seeds}")).wall

    ours = (wall(100_000) - wall(10_000)) / 90_000
    bare = min(float(run([RELEASE / "examples/bare_loop", workloads()])) for _ in range(3)) / 1e6
    row(
        "One more trivial seed, one core",
        seconds(ours),
        f"a bare wasmtime loop: {seconds(bare)}",
        f"{ours / bare:.2f} times its cost",
    )


def cached_rerun() -> None:
    words, folder = pybench(workloads(), "--bench", "bench_slow", "--env", f"RUN={time.time()}"), project()
    first, again = cost(words, folder, runs=1).wall, cost(words, folder, runs=21).wall
    row(
        "Rerun of 30 slow seeds, nothing changed",
        seconds(again),
        f"its first run: {seconds(first)}",
        f"{first / again:.0f} times faster",
    )


def runner() -> None:
    table("Work", "pybench", "Peer", "Ratio")
    words, folder = with_baseline(workloads(), "--bench", "bench_curve")
    compare_with_model([*words, "--env", "SHIFT=0.01"], folder)
    one_more_seed()
    cached_rerun()


def compute() -> None:
    table("Rust workload, 30 seeds", "Native CPU time", "CPU time against native", "Two cores against one")
    ratios, gains = [], []
    for name in COMPUTE:
        words, folder = with_baseline(workloads(), "--bench", f"bench_compute_{name}")
        native = cost([RELEASE / "examples/native", name], folder, runs=3).cpu
        one, two = (cost([*words, jobs], folder, runs=3) for jobs in ("-j1", "-j2"))
        ratios.append(one.cpu / native)
        gains.append(one.wall / two.wall)
        row(name, seconds(native), f"{ratios[-1]:.2f}", f"{gains[-1]:.2f}")
    row("Geometric mean", "", f"{statistics.geometric_mean(ratios):.2f}", f"{statistics.geometric_mean(gains):.2f}")
