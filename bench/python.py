"""NumPy in the sandbox, and set-up that seeds share."""

import random
import shutil
import sys
from pathlib import Path

from harness import GUESTS, cost, edited, project, pybench, row, run, seconds, table, verdicts
from languages import per_seed

DATASET_BYTES = 50_000_000
NATIVE = {"VIRTUAL_ENV": sys.prefix, "OPENBLAS_NUM_THREADS": "1"}


def array_times(*flags: str) -> dict[str, float]:
    timed = verdicts(pybench(GUESTS / "arrays.py", *flags), project(), NATIVE)
    return {benchmark["name"].partition("=")[2]: benchmark["time"]["median"] for benchmark in timed}


def numpy() -> None:
    table("Operation", "Sandbox", "Native", "Times as long")
    ours, native = array_times(), array_times("--native")
    for operation in sorted(ours, key=lambda name: ours[name] / native[name]):
        row(
            operation,
            seconds(ours[operation]),
            seconds(native[operation]),
            f"{ours[operation] / native[operation]:.2f}",
        )


def write_table(path: Path) -> None:
    rng = random.Random(0)
    path.parent.mkdir()
    with path.open("w") as file:
        while file.tell() < DATASET_BYTES:
            file.writelines(",".join(f"{rng.random():.6f}" for _ in range(20)) + "\n" for _ in range(1000))


def set_up() -> None:
    table("Work", "pybench", "Beside")
    folder = project()
    source = Path(shutil.copy(GUESTS / "dataset.py", folder))
    write_table(folder / "data/table.csv")
    words = pybench(source, "--dir", "data")
    run(words, folder)
    ours, native = cost(words, folder, 3, edited(source)).wall, cost([sys.executable, source], folder, 3).wall
    peer = f"one native read: {seconds(native)}, so {ours / native:.2f} times as long"
    row("30 seeds on a 50 MB table read at import, just edited", seconds(ours), peer)
    row("The same, unchanged", seconds(cost(words, folder, 11).wall), "")
    trivial = project() / "trivial.py"
    trivial.write_text("import numpy as np\ndef bench_trivial(seed): return np.float64(seed)")
    row("One more trivial seed with NumPy, one core", seconds(per_seed(trivial, ())), "")
