"""Beside the Python pybench, whose executable PYBENCH_ORIGINAL names, in that tool's own environment."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness import GUESTS, Words, cost, edited, peak_mib, project, pybench, row, run, seconds, table, workloads
from speed import with_baseline

LIBRARIES = ["networkx", "sympy", "simpy", "mpmath", "numpy"]
# The same work as the component's `bench_light` and `bench_curve`.
LIGHT = """
def bench_light_{}(seed):
    rng = random.Random(seed)
    return [{{"step": step, "min:loss": 1 / step + 0.1 * rng.random()}} for step in (1, 30, 100)]
"""
CURVE = """import os, random
def bench_curve(seed):
    shift = float(os.environ.get("SHIFT", 0))
    rng = random.Random(seed + shift)
    return [{"step": step, "min:loss": shift + 0.1 * sum(rng.random() for _ in range(4))} for step in range(10_000)]
"""


@dataclass
class Original:
    program: Path

    def environment(self) -> dict[str, str]:
        return {"VIRTUAL_ENV": str(self.program.parent.parent)}

    def prepare(self, text: str) -> Path:
        """A file in a project of its own. Both tools judge by the baseline that the original saves."""
        source = project() / "bench_it.py"
        source.write_text(text)
        run([self.program, source], source.parent, self.environment())
        return source

    def wall(self, source: Path, runs: int = 5, **variables: str) -> float:
        words, extra = [self.program, source], self.environment() | variables
        return cost(words, source.parent, runs, extra=extra, may_fail=bool(variables)).wall

    def our_wall_after_edit(self, source: Path) -> float:
        run(pybench(source), source.parent, self.environment())
        return cost(pybench(source), source.parent, 7, edited(source), self.environment()).wall


def compared(work: str, ours: float, theirs: float, *more: str) -> None:
    row(work, seconds(ours), seconds(theirs), f"{theirs / ours:.3g} times faster", *more)


def as_component(work: str, words: Words, folder: Path, theirs: float) -> None:
    compared(f"{work}, as a component", cost(words, folder, runs=21).wall, theirs, f"{peak_mib(words, folder):.0f} MiB")


def light(original: Original) -> None:
    table("30 seeds", "pybench", "The original", "Ratio", "Our memory")
    for work, copies, name in (("One light benchmark", 1, "bench_light_copy=0"), ("Twenty", 20, "bench_light")):
        source = original.prepare("import random\n" + "".join(map(LIGHT.format, range(copies))))
        theirs = original.wall(source)
        as_component(work, *with_baseline(workloads(), "--bench", name), theirs)
        compared(f"{work}, in Python, just edited", original.our_wall_after_edit(source), theirs, "")
    words, folder = with_baseline(workloads(), "--bench", "bench_curve")
    theirs = original.wall(original.prepare(CURVE), runs=3, SHIFT="0.01")
    as_component("10,000 steps, all changed", [*words, "--env", "SHIFT=0.01"], folder, theirs)


def native_seed_time(original: Original, source: Path) -> float:
    script = (
        "import bench_it, time; [bench] = [f for n, f in vars(bench_it).items() if n.startswith('bench_')]\n"
        "started = time.perf_counter(); [bench(seed) for seed in range(30)]\n"
        "print((time.perf_counter() - started) / 30)"
    )
    return float(run([original.program.with_name("python"), "-c", script], source.parent))


def libraries(original: Original) -> None:
    table("Just edited, 30 seeds", "pybench", "The original", "Ratio", "One seed natively", "Unchanged")
    for library in LIBRARIES:
        source = original.prepare((GUESTS / f"libraries/with_{library}.py").read_text())
        ours, theirs = original.our_wall_after_edit(source), original.wall(source)
        unchanged = cost(pybench(source), source.parent, 11, extra=original.environment()).wall
        compared(library, ours, theirs, seconds(native_seed_time(original, source)), seconds(unchanged))


def native_mode(original: Original) -> None:
    table("NumPy benchmark, 30 seeds", "`--native`", "The original", "Ratio")
    for name, runs, choices in (("light", 11, [[]]), ("heavy", 3, [[], ["-j", "2"]])):
        source = original.prepare((GUESTS / f"native_{name}.py").read_text())
        theirs = original.wall(source, runs)
        for flags in choices:
            ours = cost(pybench(source, "--native", *flags), source.parent, runs, extra=original.environment()).wall
            compared(f"{name.capitalize()}, with `{' '.join(flags)}`" if flags else name.capitalize(), ours, theirs)


def original() -> None:
    program = shutil.which(os.environ.get("PYBENCH_ORIGINAL", ""))
    if not program:
        print(f"\nThese tables need PYBENCH_ORIGINAL: the Python pybench's executable, beside {', '.join(LIBRARIES)}.")
        return
    for tables in (light, libraries, native_mode):
        tables(Original(Path(program).absolute()))
