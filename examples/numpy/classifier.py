"""A small network learns to tell three spirals apart, in NumPy.

`--env PLANT=1` plants a bug: the gradient skips the derivative of tanh.
"""

import os

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Labels = NDArray[np.int64]
CLASSES = 3
HIDDEN = 32
EPOCHS = 300


def spirals() -> tuple[Floats, Labels]:
    """Made once, and every seed gets it."""
    labels, radii = np.repeat(np.arange(CLASSES), 100), np.tile(np.linspace(0.1, 1, 100), CLASSES)
    angles = 2 * np.pi * labels / CLASSES + 4 * radii + np.random.default_rng(0).normal(0, 0.15, len(labels))
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), np.ones_like(radii)]), labels


def bench_classifier(seed: int, data: tuple[Floats, Labels], *, input: object = spirals) -> list[dict[str, float]]:
    (points, labels), rng = data, np.random.default_rng(seed)
    inner, outer = rng.normal(size=(3, HIDDEN)), rng.normal(0, 0.1, (HIDDEN, CLASSES))
    wanted, curve = np.eye(CLASSES)[labels], []
    for epoch in range(1, EPOCHS + 1):
        hidden = np.tanh(points @ inner)
        chances = np.exp(hidden @ outer)
        chances /= chances.sum(axis=1, keepdims=True)
        errors = (chances - wanted) / len(points)
        slopes = 1 if "PLANT" in os.environ else 1 - hidden**2
        inner -= 0.5 * points.T @ (errors @ outer.T * slopes)
        outer -= 0.5 * hidden.T @ errors
        if epoch % 100 == 0:
            curve.append({"step": epoch, "min:loss": -np.log(chances[wanted == 1]).mean()})
    return curve
