"""Expanding and factoring random polynomials."""

import random

import sympy


def bench_factoring(seed: int) -> float:
    rng = random.Random(seed)
    x, y = sympy.symbols("x y")
    factors = [sum(rng.randint(-9, 9) * x**i * y**j for i in range(3) for j in range(2)) for _ in range(3)]
    return -float(sympy.count_ops(sympy.factor(sympy.expand(sympy.Mul(*factors)))))
