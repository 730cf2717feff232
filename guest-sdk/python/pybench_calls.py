"""Calls a benchmark, and turns what it returns into scores.

This also runs in the user's own interpreter, so it keeps to Python 3.10.
"""

import gc
import sys
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import cache, partial
from itertools import islice
from numbers import Integral, Real
from operator import length_hint
from types import FunctionType, GeneratorType
from typing import Any, NamedTuple, Protocol, cast

from pybench_signature import Benchmark, code_of, sounds_like_seed

NOT_NUMBERS: list[tuple[Any, str]] = [
    ((str, bytes), "text"),
    (type(None), "nothing"),
    ((list, tuple), "a list"),
    (Mapping, "a map"),
]
LAZY = (GeneratorType, map, filter)
# A result can be huge, and its parts are much alike.
PARTS_LOOKED_AT = 16
USUAL_METRICS = ("accuracy", "acc", "auc", "f1", "loss", "mae", "mse", "recall", "reward", "rmse")


class UsageError(Exception):
    """As it is written, the benchmark's work would not be measured."""


def named_values(result: Any) -> Mapping[Any, Any] | None:
    """Those of a mapping, a named tuple or a dataclass."""
    if isinstance(result, (dict, Mapping)):
        return result
    if isinstance(result, tuple) and hasattr(result, "_fields"):
        return dict(zip(result._fields, result, strict=False))
    if hasattr(type(result), "__dataclass_fields__"):
        return {field.name: getattr(result, field.name) for field in sys.modules["dataclasses"].fields(result)}
    return None


class Forms(NamedTuple):
    """Makes each kind of value and of scores that the suite interface has."""

    number: Callable[[float], Any]
    integer: Callable[[int], Any]
    other: Callable[[str], Any]
    single: Callable[[Any], Any]
    metrics: Callable[[Any], Any]
    steps: Callable[[Any], Any]

    def value_of(self, value: Any) -> Any:
        if isinstance(value, float):
            return self.number(float(value))
        if isinstance(value, (int, Integral)) and abs(int(value)) < 2**63:
            return self.integer(int(value))
        for types, what in NOT_NUMBERS:
            if isinstance(value, types):
                return self.other(what)
        if isinstance(value, (Real, Decimal)):
            return self.number(float(value))
        # An array or tensor of one element.
        if hasattr(value, "item") and all(length == 1 for length in getattr(value, "shape", [0])):
            return self.value_of(value.item())
        return self.other(f"of type {type(value).__name__}")

    def metrics_of(self, metrics: object) -> list[tuple[str, Any]]:
        return [(str(key), self.value_of(value)) for key, value in (named_values(metrics) or {}).items()]

    def scores_of(self, result: object) -> Any:
        if type(result) is not float:
            if named_values(result) is not None:
                return self.metrics(self.metrics_of(result))
            if isinstance(result, (list, tuple, Iterator)):
                return self.steps([self.metrics_of(step) for step in result])
        return self.single(self.value_of(result))


class Region(Protocol):
    def start(self) -> None: ...
    def stop(self) -> None: ...
    def next_batch(self) -> int | None: ...


# Each backend sets this. Reaching it in another way would move the fuel of tiny benchmarks off their goldens.
region = cast(Region, None)


def is_async(result: object) -> bool:
    return hasattr(result, "__await__") or hasattr(result, "__aiter__") or holds_awaitables(result)


def holds_awaitables(result: Any) -> bool:
    return type(result) in (list, tuple) and len(result) > 0 and hasattr(result[0], "__await__")


async def awaited(results: list[Any]) -> list[object]:
    """Runs each to its end, and then the tasks that they have left running."""
    asyncio = sys.modules["asyncio"]
    for position, result in enumerate(results):
        while hasattr(result, "__await__"):
            result = await result
        if holds_awaitables(result):
            result = await asyncio.gather(*result)
        results[position] = [step async for step in result] if hasattr(result, "__aiter__") else result
    while len(asyncio.all_tasks()) > 1:
        # One turn for those that can run. One that waits for ever, such as a server, is left waiting.
        await asyncio.sleep(0)
        if not getattr(asyncio.get_running_loop(), "_ready", None):
            break
    return results


@cache
def event_loop() -> Any:
    import asyncio

    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop


def score(benchmark: Benchmark, point: int, seed: int, get_input: Callable[[], object], forms: Forms) -> Any:
    if not sounds_like_seed(str(benchmark.seed)):
        # Seen only if the seed then fails.
        print(f"pybench: the seed is passed as `{benchmark.seed}`", file=sys.stderr)
    result = benchmark.at(point)(seed, get_input()) if benchmark.input else benchmark.at(point)(seed)
    if type(result) is not float and is_async(result):
        import asyncio

        [result] = asyncio.run(awaited([result]))
    return forms.scores_of(result)


def lazy_parts(result: Any, most: int | None = PARTS_LOOKED_AT) -> list[Any]:
    parts = result.values() if type(result) is dict else result if type(result) in (list, tuple) else ()
    return [part for part in islice(parts, most) if isinstance(part, LAZY)]


def is_empty(data: object) -> bool:
    return data.gi_frame is None if isinstance(data, GeneratorType) else length_hint(data, 1) == 0


def is_metric(name: object, value: object) -> bool:
    if not isinstance(name, str):
        return False
    return name.startswith(("min:", "max:")) or (isinstance(value, float) and name.split("_")[-1] in USUAL_METRICS)


def check_result(benchmark: Benchmark, result: object) -> None:
    code = code_of(benchmark.function) if isinstance(result, (FunctionType, partial)) else None
    if code and (result.__code__ in code.co_consts if isinstance(result, FunctionType) else "partial" in code.co_names):
        raise UsageError(
            "it returns a function of its own, which nothing calls: do the work in its body, and the set-up in `input`"
        )
    if type(result) is dict and any(is_metric(*item) for item in islice(result.items(), PARTS_LOOKED_AT)):
        raise UsageError(
            "it returns metrics, but takes no seed, so only its time would be judged: add a `seed`, or drop them"
        )


def timed_loop(benchmark: Benchmark, point: int, settle: Callable[[], None]) -> Callable[[int], None]:
    """Makes the shared input once, and returns a function that times some iterations."""
    call, is_fresh = benchmark.at(point), "fresh" in benchmark.makers
    shared: tuple[object, ...] = ()
    if benchmark.input and not is_fresh:
        settle()
        shared = (benchmark.make("input", point),)
    could_be_used_up = bool(shared) and not is_empty(shared[0])
    settle()

    def run(iterations: int) -> None:
        inputs = [(benchmark.make("fresh", point),) if is_fresh else shared for _ in range(iterations)]
        # Whether a collection falls inside the region must not depend on what came before.
        gc.collect()
        region.start()
        results: list[Any] = [call(*arguments) for arguments in inputs]
        if results and hasattr(results[0], "__next__"):
            for lazy in results:
                deque(lazy, maxlen=0)
        region.stop()
        if could_be_used_up and is_empty(shared[0]):
            raise UsageError("it has used up its `input`, so later calls do nothing: make that `fresh`")
        check_result(benchmark, results[0] if results else None)
        if results and lazy_parts(results[0]):
            parts = [part for result in results for part in lazy_parts(result, None)]
            region.start()
            for lazy in parts:
                deque(lazy, maxlen=0)
            region.stop()
        if results and is_async(results[0]):
            loop = event_loop()
            region.start()
            loop.run_until_complete(awaited(results))
            region.stop()
        elif results and hasattr(results[-1], "block_until_ready"):
            # JAX returns before it has computed.
            region.start()
            for array in results:
                array.block_until_ready()
            region.stop()

    return run


def is_plumbing(path: str) -> bool:
    return (
        "importlib" in path
        or "/_pytest/" in path
        or "/pluggy/" in path
        or path.rpartition("/")[2].startswith("pybench_")
    )


def failure_text(error: BaseException) -> str:
    """A headline, then the traceback without our own frames."""
    details = traceback.TracebackException.from_exception(error)
    frames = [frame for frame in details.stack if not is_plumbing(frame.filename)]
    details.stack = traceback.StackSummary.from_list(frames)
    if isinstance(error, SystemExit):
        headline = f"it exited with code {error.code or 0} instead of returning a result"
    else:
        headline = f"it raised {type(error).__name__}: {error}".removesuffix(": ")
    return f"{headline}\n{''.join(details.format())}".encode(errors="replace").decode()


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
