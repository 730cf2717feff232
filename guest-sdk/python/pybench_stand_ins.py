"""Lets a package load that imports what the sandbox lacks, but hardly uses it."""

import re
import struct
import sys
from types import ModuleType
from typing import NoReturn

NATIVE_ADVICE = "With `--native`, or `native` in pybench.toml, the file runs in your own Python, outside the sandbox."


def lacking(module: str, name: str) -> ImportError:
    return ImportError(f"the sandbox has no {module}.{name}. {NATIVE_ADVICE}")


class Missing:
    """Can be imported and be named in an annotation, and no more."""

    def __new__(cls, *arguments: object, **keywords: object) -> NoReturn:
        raise lacking(cls.__module__, cls.__name__)

    def __class_getitem__(cls, item: object) -> type:
        return cls


class StandIn(ModuleType):
    def __init__(self, name: str, importable: str) -> None:
        """`importable` is a pattern for the names that it has."""
        super().__init__(name)
        self.__importable = importable

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        if not re.fullmatch(self.__importable, name):
            raise lacking(self.__name__, name)
        return vars(self).setdefault(name, type(name, (Missing,), {"__module__": self.__name__}))


def install() -> None:
    # NetworkX imports bz2 for file names that end so, SymPy asks ctypes for the size of a long,
    # and Gymnasium has environments in other processes.
    ctypes = StandIn("ctypes", "c_bool|c_u?int(8|16|32|64)")
    vars(ctypes).update(c_long="l", sizeof=struct.calcsize)
    sys.modules.update(bz2=StandIn("bz2", "BZ2File|open"), ctypes=ctypes)
    # DEAP imports this native package for hypervolumes alone.
    sys.modules["moocore"] = StandIn("moocore", "")
    for name in ("connection", "sharedctypes", "synchronize"):
        sys.modules[f"multiprocessing.{name}"] = StandIn(f"multiprocessing.{name}", "[A-Z].*")
