"""Defers the seeding of NumPy's generators, as pybench_entropy does for Python's."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import pybench_entropy
from pybench_entropy import PLACEHOLDER_SEED, Deferred, journal

np: Any = sys.modules["numpy"]
stock_seed, stock_get_state, stock_default_rng = np.random.seed, np.random.get_state, np.random.default_rng


def global_state() -> str:
    state = stock_get_state(legacy=False)
    return str({**state, "state": [np.asarray(part).tobytes() for part in state["state"].values()]})


class GlobalGenerator(Deferred):
    what = "NumPy's global generator"

    def __init__(self) -> None:
        stock_seed(PLACEHOLDER_SEED)
        self.state = global_state()

    def is_untouched(self) -> bool:
        return global_state() == self.state

    def follow(self, seed: int) -> None:
        if not self.is_replaced:
            stock_seed(seed)


class Tripwire(np.random.PCG64):  # type: ignore[misc]
    """Notices each look from Python, such as `spawn` or a copy. Draws show in its state."""

    on_look: Callable[[], None] | None = None

    def __getattribute__(self, name: str) -> object:
        if name != "__class__" and (on_look := super().__getattribute__("on_look")):
            on_look()
        return super().__getattribute__(name)


class UnseededGenerator(Deferred):
    what = "a generator that `default_rng()` made without a seed"

    def __init__(self) -> None:
        self.bits = Tripwire(PLACEHOLDER_SEED)
        self.generator = np.random.Generator(self.bits)
        self.seen = self.look()
        self.bits.on_look = self.note_draw

    def look(self) -> object:
        """A new reference to the bits could be drawn from after they have been replaced."""
        return np.random.PCG64.state.__get__(self.bits), sys.getrefcount(self.bits)

    def is_untouched(self) -> bool:
        return self.look() == self.seen

    def follow(self, seed: int) -> None:
        self.generator.__init__(np.random.PCG64())


def begin() -> None:
    global_generator = journal.add(GlobalGenerator())

    @wraps(stock_seed)
    def seed(seed: object = None) -> None:
        global_generator.replace()
        stock_seed(seed)

    @wraps(stock_get_state)
    def get_state(legacy: bool = True) -> object:
        global_generator.note_draw()
        return stock_get_state(legacy)

    @wraps(stock_default_rng)
    def default_rng(seed: object = None) -> object:
        return (
            journal.add(UnseededGenerator()).generator if seed is None and journal.is_open else stock_default_rng(seed)
        )

    vars(np.random).update(seed=seed, get_state=get_state, default_rng=default_rng)


def install() -> None:
    pybench_entropy.libraries.append(pybench_entropy.Library(begin, stock_seed))
