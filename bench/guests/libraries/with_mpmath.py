"""Integrals and roots to 30 digits."""

import random

import mpmath


def bench_quadrature(seed: int) -> float:
    mpmath.mp.dps = 30
    rate = mpmath.mpf(random.Random(seed).uniform(1, 2))
    area = mpmath.quad(lambda x: mpmath.exp(-rate * x * x) * mpmath.cos(x), [0, 1, 2, 3])
    return float(area + mpmath.findroot(lambda x: mpmath.cos(x) - rate * x, 0.5))
