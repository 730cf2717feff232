"""Gives a timed benchmark the same heap, whatever was loaded before it.

What an allocation costs depends on the holes in the heap, so an unrelated edit could move the fuel by 2%.
"""

import gc
import sys

# Tables that are keyed by `id` then get the same low bits.
ALIGNMENT = 1 << 18
fillers: list[object] = []


def fill_holes() -> None:
    """For good, and large ones first."""
    kept: list[object] = [None, None]
    fillers.append(kept)
    # No hole is this large, so it lands at the top of the heap.
    top = id(bytes(1 << 20))
    chain: tuple[object, ...] = ()
    for size in (1 << 14, 1024, 128, 16):
        while id(filler := bytes(size)) < top:
            chain = (chain, filler)
    while id(chain := (chain,)) < top:
        pass
    smallest = []
    while id(speck := object()) < top:
        smallest.append(speck)
    kept[:] = chain, smallest


def settle() -> None:
    # The cache of types' attributes holds names from earlier imports, and would free them later, leaving holes.
    sys._clear_internal_caches()
    gc.collect()
    gc.freeze()
    fill_holes()
    # The first filling has left holes of its own, as its list grew.
    fill_holes()
    fillers.append(bytes((1 << 20) + -id(bytes(1 << 20)) % ALIGNMENT))
    gc.freeze()
