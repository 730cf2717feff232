"""Lets all seeds share one set-up, though it makes generators that must follow the seed.

During set-up such a generator gets a placeholder and an entry in the journal. Each seed then seeds
them in that order, which draws from the sandbox just what a fresh instance would have drawn. Set-up
that has used one is repeated for each seed instead.
"""

import os
import random
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

PLACEHOLDER_SEED = 0x5EED_1E55
stock_seed, stock_getstate = random.Random.seed, random.Random.getstate
global_generator: random.Random = vars(random)["_inst"]


class Deferred:
    """A generator that waits for its seed."""

    what: str
    is_replaced = False

    def is_untouched(self) -> bool:
        raise NotImplementedError

    def follow(self, seed: int) -> None:
        raise NotImplementedError

    def note_draw(self) -> None:
        if journal.is_open and not self.is_replaced:
            journal.drawn_from = journal.drawn_from or self.what

    def check(self) -> None:
        if journal.is_open and not self.is_replaced and not self.is_untouched():
            self.note_draw()

    def replace(self) -> None:
        """It is about to be seeded anew."""
        self.check()
        self.is_replaced = self.is_replaced or journal.is_open


Entry = TypeVar("Entry", bound=Deferred)


class Journal:
    def __init__(self) -> None:
        self.is_open = False
        self.entries: list[Deferred] = []
        self.drawn_from: str | None = None

    def add(self, entry: Entry) -> Entry:
        self.entries.append(entry)
        return entry


class Library(NamedTuple):
    """One with generators of its own."""

    begin: Callable[[], None]
    seed_global_generator: Callable[[int], None]


def harmless_generators() -> list[object]:
    """SymPy draws the order in which it deduces facts, and the number of its first dummy symbol."""
    dummy = getattr(sys.modules.get("sympy.core.symbol"), "Dummy", None)
    return [getattr(sys.modules.get("sympy.core.random"), "_assumptions_rng", None), getattr(dummy, "_prng", None)]


class PythonGenerator(Deferred):
    def __init__(self, generator: random.Random) -> None:
        self.generator = generator
        self.what = "the `random` module" if generator is global_generator else "a `Random()` that has no seed"
        stock_seed(generator, PLACEHOLDER_SEED)

    def is_untouched(self) -> bool:
        return stock_getstate(self.generator) == PLACEHOLDER_STATE or self.generator in harmless_generators()

    def follow(self, seed: int) -> None:
        # One that was seeded anew still has to take its share of the sandbox's random bytes.
        stock_seed(random.Random(0) if self.is_replaced else self.generator)


class ProcessKey(Deferred):
    """What `multiprocessing` draws when it is imported, for connections that the sandbox does not have."""

    what = "the key of `multiprocessing`"

    def is_untouched(self) -> bool:
        return True

    def follow(self, seed: int) -> None:
        sys.modules["multiprocessing.process"].current_process().authkey = os.urandom(32)


PLACEHOLDER_STATE = random.Random(PLACEHOLDER_SEED).getstate()
journal = Journal()
libraries: list[Library] = []
# By the generator's identity.
latest: dict[int, PythonGenerator] = {}


def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
    if id(self) in latest:
        latest[id(self)].replace()
    if a is None and journal.is_open:
        latest[id(self)] = journal.add(PythonGenerator(self))
    else:
        stock_seed(self, a, version)


def getstate(self: random.Random) -> tuple[Any, ...]:
    if id(self) in latest:
        latest[id(self)].note_draw()
    return stock_getstate(self)


def set_methods(*methods: Callable[..., object]) -> None:
    for method in methods:
        setattr(random.Random, method.__name__, method)
        setattr(random, method.__name__, getattr(global_generator, method.__name__))


def begin() -> None:
    journal.is_open = True
    set_methods(seed, getstate)
    random.seed()
    for library in libraries:
        library.begin()


def load_standard_module(name: str, load: Callable[[], None]) -> None:
    if name != "multiprocessing.process" or not journal.is_open:
        return load()
    journal.add(ProcessKey())
    urandom, os.urandom = os.urandom, bytes
    try:
        load()
    finally:
        os.urandom = urandom


def drawn_from() -> str | None:
    """The first generator that set-up has used."""
    for entry in journal.entries:
        entry.check()
    return journal.drawn_from


def follow(seed: int) -> None:
    """Comes first in each seed, with or without a shared set-up."""
    if journal.is_open:
        journal.is_open = False
        set_methods(stock_seed, stock_getstate)
        for entry in journal.entries:
            entry.follow(seed)
    else:
        for library in libraries:
            library.seed_global_generator(seed)
