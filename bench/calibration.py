"""Whether fuel points the way that time does, and the weights under which it would do so best."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import RELEASE, project, published, pybench, row, run, table, verdicts
from numpy.typing import NDArray
from scipy.optimize import least_squares  # type: ignore[import-untyped]

Numbers = NDArray[np.float64]
# Native times closer than this make no pair.
LEAST_RATIO = 1.2
# Rough costs from processors' instruction tables, in copied bytes. They hold the fit where the pairs say little.
PRIOR = {
    "Simple": 8,
    "Multiplication": 24,
    "Division": 255,
    "Float": 24,
    "FloatDivision": 160,
    "Conversion": 40,
    "Vector": 12,
    "Load": 12,
    "Store": 16,
    "Branch": 12,
    "Call": 60,
    "Indirect": 120,
    "Bulk": 200,
}
PRIOR_WEIGHT = 0.5


@dataclass
class Ways:
    """The two ways of a pair follow each other."""

    names: list[str]
    nanoseconds: Numbers
    # By class of instructions, and under "Default" the fuel of wasmtime's own costs.
    counts: dict[str, Numbers]
    weights: dict[str, int]


def example(name: str, *arguments: object) -> list[list[str]]:
    return [line.split() for line in run([RELEASE / "examples" / name, *arguments]).splitlines()]


def measure(component: Path) -> Ways:
    times = example("native_pairs")
    lines = example("instruction_counts", component, "bench_pair", len(times))
    return Ways(
        [name for name, _ in times],
        np.array([float(time) for _, time in times]),
        {name: np.array(counts, dtype=float) for name, _, *counts in lines},
        {name: int(weight) for name, weight, *_ in lines},
    )


def log_ratios(values: Numbers) -> Numbers:
    return np.log(values[0::2] / values[1::2])


def fit(ways: Ways, pairs: NDArray[np.bool_]) -> dict[str, int]:
    counts, prior = np.array([ways.counts[name] for name in PRIOR]), np.log(list(PRIOR.values()))

    def residuals(logs: Numbers) -> Numbers:
        fuel = np.exp(logs) @ counts + ways.counts["Byte"]
        paces = np.log(fuel / ways.nanoseconds)[np.repeat(pairs, 2)]
        return np.concatenate([paces - paces.mean(), PRIOR_WEIGHT * (logs - prior)])

    best = least_squares(residuals, prior - 0.01, bounds=(0, np.log(255)), loss="soft_l1")
    return {name: round(float(weight)) for name, weight in zip(PRIOR, np.exp(best.x), strict=True)}


def calibration() -> None:
    ways = measure(published())
    counted = verdicts(pybench(published(), "--bench", "bench_pair"), project())
    by_name = {benchmark["name"].partition("=")[2]: benchmark["fuel"] for benchmark in counted}
    fuel, times = np.array([by_name[name] for name in ways.names], dtype=float), log_ratios(ways.nanoseconds)
    differ, is_fitted = np.abs(times) > np.log(LEAST_RATIO), np.arange(len(times)) % 2 == 0
    table("Pairs whose native times differ by over 20%", "Fuel points the right way", "Under wasmtime's own costs")
    for what, chosen in (("Used for the weights", differ & is_fitted), ("Kept out", differ & ~is_fitted)):
        cells = []
        for model in (fuel, ways.counts["Default"]):
            errors = (log_ratios(model) - times)[chosen]
            right = np.sum((log_ratios(model) * times > 0)[chosen])
            cells.append(f"{right} of {chosen.sum()}, typically off by {np.exp(np.median(np.abs(errors))):.2f} times")
        row(what, *cells)
    wrong = np.array(ways.names[0::2])[differ & (log_ratios(fuel) * times <= 0)]
    print("\nWrong way:", ", ".join(name.removesuffix("/a") for name in wrong) or "none")
    table("Class", "Weight", "Best fit today")
    for name, weight in fit(ways, differ & is_fitted).items():
        row(name, ways.weights[name], weight)
