"""Makes NumPy's WebAssembly wheel answer as 64-bit NumPy does, or raise. This runs once, into the snapshot.

The runner has edited the wheel so that the default integer is int64. What still comes as C's 32-bit
`long` is made int64 here, on its way out.
"""

import importlib
import random
import sys
from enum import IntEnum
from types import SimpleNamespace
from typing import Any

import pybench_extensions
from pybench_stand_ins import NATIVE_ADVICE, StandIn

# Any other is loaded with the benchmark file.
PRELOADED = "random linalg fft ma polynomial typing"
INDEX_METHODS = "argmax argmin argpartition argsort nonzero searchsorted"
INDEX_FUNCTIONS = "bincount count_nonzero lexsort ravel_multi_index unravel_index where"
INDEX_UFUNCS = "count find index rfind rindex str_len"
# RandomState computes these in `long`. The first ones check their parameters against it, and the others do not.
LEGACY_COUNTS = "binomial choice multinomial permutation"
LEGACY_UNBOUNDED_COUNTS = "geometric logseries negative_binomial poisson"
# Far enough below the end of `long` that no draw on the way there was cut short.
LARGEST_LEGACY_COUNT = 2**30
GENERATOR_ADVICE = "use the method of `np.random.default_rng(seed)`, which computes in 64 bits"
FLAGGED_MODES = ("raise", "call", "log")
# These need only the flags that the wheel sets by itself.
OWN_ERROR_STATES = ("numpy.linalg._linalg", "numpy.ma.core")


class Purpose(IntEnum):
    """As in hooks.hpp."""

    WIDEN = 0
    DROP_ARGUMENT = 1
    MULTIPLY_MATRICES = 2


def import_numpy() -> Any:
    pybench_extensions.install()
    # Its global generator seeds itself, and two builds must leave the same snapshot.
    urandom, vars(random)["_urandom"] = vars(random)["_urandom"], lambda count: b"\x55" * count
    for name in PRELOADED.split():
        importlib.import_module(f"numpy.{name}")
    vars(random)["_urandom"] = urandom
    return sys.modules["numpy"]


np = import_numpy()
core, native = sys.modules[pybench_extensions.CORE], importlib.import_module("_pybench_numpy")
long = np.arange(1).argsort().dtype


def hook(function: object, purpose: Purpose, helper: object = None, is_setter: bool = False) -> None:
    native.hook(function, purpose, helper, isinstance(function, np.ufunc), is_setter)


def mend_arities() -> None:
    hook(vars(np.ndarray)["dtype"], Purpose.DROP_ARGUMENT, is_setter=True)
    getters = [vars(core._array_converter)[name] for name in ("has_pyscalars", "scalar_input")]
    for function in (np.generic.__copy__, core._get_castingimpl, *getters):
        hook(function, Purpose.DROP_ARGUMENT)
    cast = core._get_castingimpl(type(long), type(long))
    hook(vars(type(cast))["_supports_unaligned"], Purpose.DROP_ARGUMENT)


def mend_casts() -> None:
    pairs = [(np.dtype(source), long) for source in "qQ"]
    pairs += [(np.dtype(source), np.dtype(target)) for source in "fd" for target in "bBhHiIqQ"]
    for source, target in pairs:
        native.mend_cast(core._get_castingimpl(type(source), type(target)), source.num, target.num)


def mend_indices() -> None:
    for owner, names in ((np.ndarray, INDEX_METHODS), (core, INDEX_FUNCTIONS), (core, INDEX_UFUNCS)):
        for name in names.split():
            hook(getattr(owner, name), Purpose.WIDEN)
    vars(np.dtypes).update(Int32DType=np.dtypes.IntDType, UInt32DType=np.dtypes.UIntDType)
    vars(np.dtypes).update(LongDType=np.dtypes.Int64DType, ULongDType=np.dtypes.UInt64DType)


def check_legacy_count(counts: Any) -> None:
    if not (0 <= counts < LARGEST_LEGACY_COUNT if type(counts) is int else (counts >> 30 == 0).all()):
        raise OverflowError(f"in the sandbox, `np.random` and RandomState count only up to 2**30: {GENERATOR_ADVICE}")


def refuse_legacy_range(_: object) -> None:
    raise OverflowError(f"in the sandbox, `np.random.zipf` and `tomaxint` would end at 2**31: {GENERATOR_ADVICE}")


def mend_legacy_generator() -> None:
    # It fills arrays of `np.long` through pointers to C's.
    np.random.mtrand.np = SimpleNamespace(**{**vars(np), "long": long.type})
    checks = {
        **dict.fromkeys(LEGACY_COUNTS.split()),
        **dict.fromkeys(LEGACY_UNBOUNDED_COUNTS.split(), check_legacy_count),
        **dict.fromkeys(("zipf", "tomaxint"), refuse_legacy_range),
    }
    for name, check in checks.items():
        hook(vars(np.random.RandomState)[name], Purpose.WIDEN, check)


def error_state(**modes: object) -> object:
    """WebAssembly has no floating-point flags, so an error that is asked for would never come."""
    asker = sys._getframe(2).f_globals.get("__name__")
    for kind, mode in modes.items():
        if isinstance(mode, str) and mode in FLAGGED_MODES and asker not in OWN_ERROR_STATES:
            # A library might take an ordinary exception for the one that it asked for.
            raise UndetectableError(
                f"NumPy in the sandbox cannot notice floating-point errors, so it refuses {kind}={mode!r}. "
                f"Check results with `np.isfinite` instead. {NATIVE_ADVICE}"
            )
    return core._make_extobj(**modes)


class UndetectableError(BaseException):
    """Floating-point errors were asked for."""


def mend() -> None:
    native.start(core._ARRAY_API, core._UFUNC_API)
    ufuncs = {value.__name__: value for value in vars(core).values() if isinstance(value, np.ufunc)}
    for ufunc in ufuncs.values():
        native.mend_ufunc(ufunc)
    mend_arities()
    mend_casts()
    mend_indices()
    mend_legacy_generator()
    for function in (core.dot, np.ndarray.dot):
        hook(function, Purpose.MULTIPLY_MATRICES, np.matmul)
    np._core._ufunc_config._make_extobj = error_state
    # `from numpy import *` asks for these.
    vars(np).update({name: StandIn(f"numpy.{name}", "") for name in ("ctypeslib", "f2py")})
    np.random.seed(0)
