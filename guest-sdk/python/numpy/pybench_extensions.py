"""Finds the extension modules that were linked into the interpreter, and gives NumPy's integer types their names."""

import sys
from collections.abc import Sequence
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from importlib.util import spec_from_loader
from types import ModuleType
from typing import Any

CORE = "numpy._core._multiarray_umath"
# The runner writes it: a module's name on each line, in the order in which they are linked.
LISTING = "/0/extensions.txt"


def rename_integers(core: Any) -> None:
    """Leaves C's `long`, which has 32 bits here, without a name."""
    for names, letter in (("long intp", "q"), ("ulong uintp", "Q"), ("int32", "i"), ("uint32", "I")):
        core.typeinfo.update(dict.fromkeys(names.split(), core.dtype(letter)))


class Loader(ExtensionFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        if self.name == CORE:
            rename_integers(module)


class Finder:
    def __init__(self) -> None:
        with open(LISTING) as listing:
            # `dlopen` only looks these up in a table.
            self.files = {name: f"/{folder}/module.abi3.so" for folder, name in enumerate(listing.read().split(), 1)}

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return spec_from_loader(name, Loader(name, self.files[name])) if name in self.files else None


def install() -> None:
    sys.meta_path.insert(0, Finder())
