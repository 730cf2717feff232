"""NumPy's operations, one at a time. Results go to arrays made beforehand, so that no time is an allocator's."""

from collections.abc import Callable

import numpy as np

rng = np.random.default_rng(0)
a, b, out = rng.random((3, 100_000))
a32, b32, out32 = rng.random((3, 100_000), np.float32)
i, j, whole_out = rng.integers(1000, size=(3, 100_000))
images, labels = rng.normal(size=(1280, 784)).astype(np.float32), rng.integers(10, size=1280)
first_weights = [(rng.normal(size=shape) * 0.03).astype(np.float32) for shape in ((784, 128), (128, 10))]


def product(rows: int, depth: int, columns: int, kind: str) -> Callable[[], object]:
    left, right, result = (
        rng.random(shape).astype(kind) for shape in ((rows, depth), (depth, columns), (rows, columns))
    )
    return lambda: np.matmul(left, right, out=result)


def train() -> None:
    inner, outer = (weights.copy() for weights in first_weights)
    for batch, wanted in zip(np.split(images, 10), np.split(labels, 10), strict=True):
        hidden = np.maximum(batch @ inner, 0)
        scores = hidden @ outer
        errors = np.exp(scores - scores.max(axis=1, keepdims=True))
        errors /= errors.sum(axis=1, keepdims=True)
        errors[np.arange(len(batch)), wanted] -= 1
        inner -= 0.001 * batch.T @ (errors @ outer.T * (hidden > 0))
        outer -= 0.001 * hidden.T @ errors


OPERATIONS: dict[str, Callable[[], object]] = {
    "add float64": lambda: np.add(a, b, out=out),
    "add int64": lambda: np.add(i, j, out=whole_out),
    "multiply float32": lambda: np.multiply(a32, b32, out=out32),
    "divide float64": lambda: np.divide(a, b, out=out),
    "matmul 64x64x64 float32": product(64, 64, 64, "float32"),
    "matmul 128x784x128 float32": product(128, 784, 128, "float32"),
    "matmul 512x512x512 float64": product(512, 512, 512, "float64"),
    "training 784-128-10 float32": train,
    "exp float64": lambda: np.exp(a, out=out),
    "exp float32": lambda: np.exp(a32, out=out32),
    "tanh float64": lambda: np.tanh(a, out=out),
    "tanh float32": lambda: np.tanh(a32, out=out32),
    "log float64": lambda: np.log(a, out=out),
    "max float64": a.max,
    "sum float64": a.sum,
    "sort float64": lambda: np.sort(a)[0],
    "normal draws": lambda: rng.standard_normal(out=out),
    "add of 10 elements": lambda: a[:10] + b[:10],
}
SWEEP = {"operation": list(OPERATIONS)}


def bench_array(operation: str, *, sweep: object = SWEEP) -> None:
    OPERATIONS[operation]()
