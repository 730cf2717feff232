"""Native mode beside the Python pybench, whose executable PYBENCH_ORIGINAL names, in that tool's own environment."""

import os
import shutil
from pathlib import Path

from harness import GUESTS, cost, project, pybench, row, run, seconds, table


def native() -> None:
    if "PYBENCH_ORIGINAL" not in os.environ:
        print("\nThe table of native mode needs PYBENCH_ORIGINAL: the Python pybench's executable.")
        return
    original = Path(os.environ["PYBENCH_ORIGINAL"]).absolute()
    environment = {"VIRTUAL_ENV": str(original.parent.parent)}
    table("NumPy benchmark, 30 seeds", "`--native`", "The original", "Ratio")
    for name, runs, choices in (("light", 11, [[]]), ("heavy", 3, [[], ["-j", "2"]])):
        folder = project()
        source = shutil.copy(GUESTS / f"native_{name}.py", folder)
        # Both judge by the baseline that the original saves, and so run the same seeds.
        run([original, source], folder, environment)
        theirs = cost([original, source], folder, runs, extra=environment).wall
        for flags in choices:
            ours = cost(pybench(source, "--native", *flags), folder, runs, extra=environment).wall
            work = f"{name.capitalize()}, with `{' '.join(flags)}`" if flags else name.capitalize()
            row(work, seconds(ours), seconds(theirs), f"{theirs / ours:.2f} times faster")
