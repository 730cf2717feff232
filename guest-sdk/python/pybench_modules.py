"""Where modules come from inside the sandbox: the user's from their bundle, the rest from memory."""

import gc
import importlib
import io
import json
import marshal
import os
import re
import sys
import zipfile
import zipimport
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import MAGIC_NUMBER, find_spec, module_from_spec
from types import CodeType, ModuleType
from typing import Any

import pybench_entropy
import pybench_stand_ins
from pybench_stand_ins import NATIVE_ADVICE, StandIn
from wit_world.imports import modules

LIBRARY = "/0/library.zip"
BUNDLE = "/.pybench"
# Names the installed modules that the benchmark file imports before it does anything else.
OPENING_IMPORTS = f"{BUNDLE}/site-packages/.opening-imports"
# An unchecked hash-based header (PEP 552): the runner pairs sources and bytecode itself.
BYTECODE_HEADER = MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)
# Besides the common ones, `selectors`, whose import reads the clock and would have every seed run twice.
PRELOADED = """abc array bisect cmath collections contextlib copy csv dataclasses datetime decimal enum
fractions functools hashlib heapq importlib.resources itertools logging math operator pathlib pickle
pprint queue random re selectors statistics string struct textwrap time typing __future__ _strptime
encodings.ascii encodings.latin_1 encodings.utf_8_sig"""
# Packages import these on their first use, which every seed would pay for.
FIRST_USE_IMPORTS = {
    "sympy": """tensor.tensor assumptions.wrapper sets.setexpr physics.units physics.matrices codegen.ast
    integrals.heurisch integrals.manualintegrate integrals.risch"""
}
# The runner follows this with the places.
NOT_FOUND = "pybench did not find it."
NUMPY_ADVICE = "Add `import numpy` to the benchmark file: only a file that is seen to need NumPy gets it."

library: dict[str, bytes] = {}
is_in_search = False


class LibraryFinder:
    """Serves one folder of the standard library from the snapshot."""

    def __init__(self, path: str) -> None:
        if not path.startswith(LIBRARY):
            raise ImportError(path)
        self.path = path

    def find_spec(self, name: str, target: object = None) -> ModuleSpec | None:
        stem = f"{self.path}/{name.rpartition('.')[2]}"
        for origin, folders in ((f"{stem}/__init__.pyc", [stem]), (f"{stem}.pyc", None)):
            if origin in library:
                spec = ModuleSpec(name, self, origin=origin)  # type: ignore[arg-type]
                spec.submodule_search_locations, spec.has_location = folders, True
                return spec
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        code = marshal.loads(library[str(module.__file__)][len(BYTECODE_HEADER) :])
        pybench_entropy.load_standard_module(module.__name__, lambda: exec(code, vars(module)))
        adapt(module)


def as_search(search: Callable[..., Any], is_searching: bool = True) -> Callable[..., Any]:
    """A search for modules looks at much that the benchmark does not need. With False, this interrupts one."""

    def searching(*arguments: Any, **keywords: Any) -> Any:
        global is_in_search
        was_in_search, is_in_search = is_in_search, is_searching
        modules.searching(is_searching)
        try:
            return search(*arguments, **keywords)
        finally:
            is_in_search = was_in_search
            modules.searching(was_in_search)

    return searching


def adapt(module: Any) -> None:
    """Fits a module of the standard library, just loaded, to the sandbox."""
    if module.__name__ == "asyncio":
        importlib.import_module("pybench_loop").install()
    elif module.__name__ == "importlib.metadata":
        module.FastPath.children = as_search(module.FastPath.children)
    elif module.__name__ == "pkgutil":
        lazy = module.iter_importer_modules
        module.iter_importer_modules = as_search(lambda *arguments: list(lazy(*arguments)))
        vars(module.iter_importer_modules).update(vars(lazy))


class NativeFinder:
    """Comes first, to explain the imports that cannot work."""

    def __init__(self, names: list[str]) -> None:
        self.names = names

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        if name in self.names:
            raise ModuleNotFoundError(
                f"{name} needs a native extension, which cannot run in the sandbox. {NATIVE_ADVICE}", name=name
            )


def mend_bytecode_paths() -> None:
    """CPython fails to name the bytecode of a module directly in `/`, which is the project's root."""
    external: Any = sys.modules["_frozen_importlib_external"]
    plain = external.cache_from_source
    external.cache_from_source = lambda path: plain(f"/.{path}" if str(path).rfind("/") == 0 else path)


def prepare_snapshot() -> None:
    for name in PRELOADED.split():
        importlib.import_module(name)
    # Before the stand-ins, since NumPy would take one for ctypes.
    if find_spec("pybench_numpy"):
        importlib.import_module("pybench_numpy").mend()
        importlib.import_module("pybench_numpy_entropy").install()
    pybench_stand_ins.install()
    with zipfile.ZipFile(LIBRARY) as archive:
        library.update((f"{LIBRARY}/{name}", archive.read(name)) for name in archive.namelist())
    sys.path_hooks[sys.path_hooks.index(zipimport.zipimporter)] = LibraryFinder
    sys.path_importer_cache.clear()
    sys.pycache_prefix, sys.dont_write_bytecode = f"{BUNDLE}/bytecode", True
    mend_bytecode_paths()
    # Buffered, because a raw write of over 64 KiB is cut short.
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(open(fd, "wb", closefd=False), "utf-8", "backslashreplace", line_buffering=True)  # noqa: SIM115
        for fd in (1, 2)
    )


def freeze_heap() -> None:
    gc.collect()
    # In each seed, the collector would otherwise touch, and so copy, every page that they share.
    gc.freeze()


def read(path: str) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return b"".join(iter(lambda: os.read(descriptor, 1 << 15), b""))
    finally:
        os.close(descriptor)


@cache
def read_main() -> tuple[dict[str, Any], bytes]:
    """What the runner says of the benchmark file, and its bytecode."""
    header, _, bytecode = read(f"{BUNDLE}/main").partition(b"\n")
    return json.loads(header), bytecode[len(BYTECODE_HEADER) :]


def main_code() -> CodeType:
    code: CodeType = marshal.loads(read_main()[1])
    return code


@cache
def start_importing() -> NativeFinder:
    sys.path[:] = [LIBRARY]
    PathFinder.find_spec = as_search(PathFinder.find_spec)  # type: ignore[method-assign]
    modules.searching(False)
    return NativeFinder([])


def add_installed(facts: dict[str, Any]) -> None:
    finder = start_importing()
    sys.path += [path for path in facts["site_paths"] if path not in sys.path]
    finder.names = facts["native"]
    if finder.names and finder not in sys.meta_path:
        sys.meta_path.insert(0, finder)


class ProjectOpener:
    """Notices a package that imports one of the project's modules."""

    def __init__(self, names: list[str]) -> None:
        self.names = names

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        if name in self.names:
            open_project()


def import_packages() -> None:
    """Sees nothing of the project unless it must, so that its result outlasts an edit."""
    facts = json.loads(read(OPENING_IMPORTS))
    add_installed(facts)
    sys.meta_path.insert(0, opener := ProjectOpener(facts["project_modules"]))
    for spelled in facts["imports"]:
        module, _, member = spelled.partition(":")
        __import__(module, fromlist=member.split())
    sys.meta_path.remove(opener)


@cache
def open_project() -> None:
    main, _ = read_main()
    add_installed(main)
    sys.path[:0] = main["project_paths"]
    sys.argv[:] = [main["file"]]
    for name in main["project_modules"]:
        # A user's statistics.py wins over the preloaded one, as it would outside.
        known = sys.modules.get(name)
        if isinstance(known, StandIn) or LIBRARY in str(getattr(known, "__file__", "")):
            del sys.modules[name]


@cache
def load_main() -> ModuleType:
    """Imports the benchmark file that the bundle names."""
    main, bytecode = read_main()
    open_project()
    if "." in main["name"] or not bytecode:
        return importlib.import_module(main["name"])
    # The usual case skips the search through folders, which would cost more than the rest of a seed.
    spec = ModuleSpec(main["name"], SourceFileLoader(main["name"], main["file"]), origin=main["file"])
    module = sys.modules[main["name"]] = module_from_spec(spec)
    module.__file__ = main["file"]
    exec(main_code(), vars(module))
    return module


def import_for_first_use() -> None:
    for package, names in FIRST_USE_IMPORTS.items():
        for name in names.split() if package in sys.modules else ():
            # Another version may lack it.
            with suppress(ImportError):
                importlib.import_module(f"{package}.{name}")


def explain_missing(error: BaseException) -> None:
    """Says why a module is missing, unless that is said already."""
    if isinstance(error, ModuleNotFoundError) and NATIVE_ADVICE not in str(error):
        if str(error.name).partition(".")[0] in sys.stdlib_module_names:
            error.add_note(f"The sandbox's Python lacks this part of the standard library. {NATIVE_ADVICE}")
        else:
            error.add_note(NUMPY_ADVICE if error.name == "numpy" else NOT_FOUND)


def users_path(path: str) -> str:
    return re.sub(rf"^({BUNDLE}(/root)?)?/", "", path)


def with_users_paths(text: str) -> str:
    return re.sub(r'(?<=File ")[^"]*', lambda path: users_path(path[0]), text)
