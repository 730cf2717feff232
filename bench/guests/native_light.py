"""A light NumPy benchmark, in the form that both tools take."""

import numpy as np


def bench_light(seed: int, *, n_seeds: int = 30) -> float:
    return float(np.random.default_rng(seed).normal(size=1000).mean())
