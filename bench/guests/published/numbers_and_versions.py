"""Arithmetic with mpmath, and version ranges with packaging."""

import mpmath
from packaging.specifiers import SpecifierSet

ITEMS = 100


def bench_mpmath() -> object:
    return [mpmath.sqrt(mpmath.mpf(2) / 3) for _ in range(ITEMS)]


def bench_packaging() -> int:
    return sum(SpecifierSet(">=1.2").contains("1.4.2") for _ in range(ITEMS))
