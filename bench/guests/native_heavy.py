"""A heavy NumPy benchmark that keeps one core busy, in the form that both tools take."""

import numpy as np


def bench_heavy(seed: int, *, n_seeds: int = 30) -> float:
    rng = np.random.default_rng(seed)
    return float(np.mean([np.sort(rng.normal(size=20_000))[2000] for _ in range(2000)]))
