"""A small network learns a curve."""

import numpy as np


def bench_fit(seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(256, 8))
    y = np.sin(x).sum(axis=1, keepdims=True)
    inner, outer = rng.normal(size=(8, 32)) * 0.3, rng.normal(size=(32, 1)) * 0.3
    for _ in range(300):
        hidden = np.tanh(x @ inner)
        error = (hidden @ outer - y) / len(x)
        inner -= 0.1 * x.T @ (error @ outer.T * (1 - hidden**2))
        outer -= 0.1 * hidden.T @ error
    return {"min:loss": float(np.mean((np.tanh(x @ inner) @ outer - y) ** 2))}
