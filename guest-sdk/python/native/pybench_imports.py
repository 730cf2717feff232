"""Imports a benchmark file in the user's own interpreter, from the right tree and never from stale bytecode."""

import filecmp
import importlib
import os
import random
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from types import CodeType, ModuleType
from typing import Any

# The modules that have a global generator, and the function that seeds it.
SEEDERS = {"numpy.random": "seed", "torch": "manual_seed"}
INSTALLED = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}")


def is_inside(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(os.path.join(folder, ""))


def is_installed(path: str) -> bool:
    return is_inside(path, os.path.dirname(os.__file__)) or any(part in path + os.sep for part in INSTALLED)


class RevisionError(RuntimeError):
    """No ImportError, which code may answer with a fallback."""


class FreshLoader(SourceFileLoader):
    """Python trusts bytecode by its source's size and time in whole seconds, which a quick edit can keep."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class SeedingLoader(SourceFileLoader):
    """For a library that is first imported while a seed runs."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        getattr(module, SEEDERS[self.name])(IMPORTER.seed)


class Importer:
    """Comes before the other finders, and amends what they find."""

    def __init__(self) -> None:
        self.seed = 0
        # The working tree, and the copy of a revision that stands in for it.
        self.checkout: tuple[str, str] | None = None
        self.lacking: list[str] = []

    def reseed(self, seed: int) -> None:
        self.seed = seed
        random.seed(seed)
        for name, seeder in SEEDERS.items():
            if name in sys.modules:
                getattr(sys.modules[name], seeder)(seed)

    def relocated(self, path: str) -> str:
        real = os.path.realpath(path)
        if not self.checkout or not is_inside(real, self.checkout[0]) or is_installed(real):
            return path
        working_tree, copy = self.checkout
        return path if is_inside(real, copy) else copy + real[len(working_tree) :]

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if self.checkout:
            sys.path[:] = map(self.relocated, sys.path)
        if name in self.lacking:
            raise RevisionError(f"the revision has no {name}, and the installed one is a copy of the working tree's")
        finders = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, None) for finder in finders)), None)
        if spec is None or not spec.has_location or spec.origin is None:
            return spec
        origin = self.relocated(spec.origin)
        if origin != spec.origin:
            # An editable install's own finder leads to the working tree.
            if not os.path.exists(origin):
                raise ModuleNotFoundError(f"the revision has no {name}, which the working tree has", name=name)
            spec = spec_from_file_location(name, origin)
        if self.checkout and origin.endswith((".so", ".pyd")) and not os.path.getsize(origin):
            raise RevisionError(f"{name} was built from the working tree's sources, and the revision's differ")
        if spec is not None and type(spec.loader) is SourceFileLoader:
            if name in SEEDERS:
                spec.loader = SeedingLoader(name, origin)
            elif not is_installed(os.path.realpath(origin)):
                spec.loader = FreshLoader(name, origin)
        return spec


class ReadWatch:
    """Refuses a revision a file of the working tree that it has otherwise.

    The working tree's own side is watched too, with itself as the copy, so that both pay the same for it.
    """

    def __init__(self) -> None:
        self.working_tree = self.copy = ""
        self.allowed: set[str] = set()
        # Kept, since the code may catch the exception and go on.
        self.refusal: RevisionError | None = None

    def start(self, working_tree: str, copy: str) -> None:
        self.working_tree, self.copy = working_tree, copy
        sys.addaudithook(self.hear)

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int):
            return
        real = os.path.realpath(os.fsdecode(arguments[0]))
        if real in self.allowed:
            return
        self.allowed.add(real)
        if not arguments[2] & os.O_TRUNC and arguments[2] & os.O_ACCMODE != os.O_WRONLY and self.is_new(real):
            self.allowed.remove(real)
            name = os.path.relpath(real, self.working_tree)
            self.refusal = RevisionError(
                f"it reads the working tree's {name} by an absolute path or a link, and the revision's differs"
            )
            raise self.refusal

    def is_new(self, real: str) -> bool:
        tools = [os.path.dirname(os.path.realpath(__file__)), os.path.join(self.working_tree, ".git")]
        tools += [os.path.realpath(sys.prefix)] if sys.prefix != sys.base_prefix else []
        if not is_inside(real, self.working_tree) or any(is_inside(real, folder) for folder in [self.copy, *tools]):
            return False
        if is_installed(real) or not os.path.isfile(real):
            return False
        own = self.copy + real[len(self.working_tree) :]
        return not os.path.isfile(own) or not (os.path.samefile(real, own) or filecmp.cmp(real, own, shallow=False))


IMPORTER = Importer()
READS = ReadWatch()


def prepare(search_path: list[str], working_tree: str | None, revision: dict[str, Any] | None) -> None:
    if working_tree:
        READS.start(working_tree, revision["copy"] if revision else working_tree)
    if working_tree and revision:
        IMPORTER.checkout = (working_tree, revision["copy"])
        IMPORTER.lacking = revision["lacking"]
    # Our own folder goes last.
    sys.path[:] = [*search_path, *sys.path[1:], sys.path[0]]
    sys.meta_path.insert(0, IMPORTER)


def load(name: str, file: str) -> tuple[ModuleType, CodeType]:
    """The module and its code. It has its usual name if that is free, so that pickle and process pools find it."""
    loader = FreshLoader(name, file)
    code = loader.get_code(name)
    # Whichever worker imports it, and whenever, data that the file draws is the same.
    IMPORTER.reseed(0)
    if "." in name:
        importlib.import_module(name.rpartition(".")[0])
    known: Any = sys.modules.get(name)
    if getattr(known, "__file__", None) == file:
        return known, code
    name = f"{name}_benchmarks" if known else name
    spec = ModuleSpec(name, loader, origin=file)
    spec.has_location = True
    module = sys.modules[name] = module_from_spec(spec)
    sys.argv[:] = [file]
    try:
        exec(code, vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module, code
