"""A stand-in for pytest-benchmark's `benchmark` fixture, which makes the calls that the runner asks for.

This also runs in the user's own interpreter, so it keeps to Python 3.10.
"""

import gc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from types import CoroutineType
from typing import Any

import pybench_calls
from pybench_calls import LAZY, UsageError

Target = Callable[..., Any]


@dataclass
class Order:
    """What one run of a test is to do, and what came of it."""

    calls_left: int
    # It asks the runner for further batches, and so sets up only once.
    stays: bool = False
    # `pedantic` makes all the calls that it was told to, as assertions on their number need.
    is_whole: bool = False
    was_used: bool = False
    was_cut_short: bool = False

    def has_calls(self) -> bool:
        while self.stays and not self.calls_left:
            iterations = pybench_calls.region.next_batch()
            self.stays, self.calls_left = iterations is not None, iterations or 0
            # Whether a collection falls inside the region must not depend on what came before.
            gc.collect()
            if iterations == 0:
                measure(print, (), {}, 0)
        return self.calls_left > 0


def measure(target: Target, args: Sequence[Any], kwargs: Mapping[str, Any], calls: int) -> Any:
    result, turns, region = None, repeat(None, calls), pybench_calls.region
    region.start()
    for _ in turns:
        result = target(*args, **kwargs)
    region.stop()
    if isinstance(result, (CoroutineType, *LAZY)):
        if isinstance(result, CoroutineType):
            result.close()
        raise UsageError(
            f"its target returns a {type(result).__name__}, whose work would not be measured: "
            "run that to its end, as with `list` or `loop.run_until_complete`"
        )
    return result


class BenchmarkFixture:
    disabled, enabled, stats = False, True, None

    def __init__(self, name: str, order: Order) -> None:
        self.name = self.fullname = name
        self.group: str | None = None
        self.extra_info: dict[str, Any] = {}
        self.order = order

    def begin(self) -> Order:
        if self.order.was_used:
            raise UsageError("the `benchmark` fixture can be used once in a test")
        self.order.was_used = True
        gc.collect()
        return self.order

    def __call__(self, target: Target, /, *args: Any, **kwargs: Any) -> Any:
        order = self.begin()
        while order.has_calls():
            calls, order.calls_left = order.calls_left, 0
            result = measure(target, args, kwargs, calls)
            if not order.stays:
                return result
            # Kept, it would pass for the next batch's memory.
            del result
        return target(*args, **kwargs)

    def pedantic(
        self,
        target: Target,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        setup: Callable[[], Any] | None = None,
        teardown: Target | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        """Makes no more calls than it is told to, since the target may be good for no more. The test runs again."""
        if rounds < 1 or iterations < 1 or (setup and iterations > 1):
            raise UsageError("`pedantic` needs `rounds` and `iterations` of 1 or more, and 1 iteration with a `setup`")

        def play_round(calls: int, is_measured: bool) -> Any:
            own_args, own_kwargs = (setup and setup()) or (args, kwargs or {})
            if is_measured:
                result = measure(target, own_args, own_kwargs, calls)
            else:
                result = [target(*own_args, **own_kwargs) for _ in range(calls)][-1]
            if teardown:
                teardown(*own_args, **own_kwargs)
            return result

        order, result = self.begin(), None
        for _ in range(warmup_rounds + rounds * order.is_whole):
            result = play_round(iterations, is_measured=False)
        if order.is_whole:
            # As pytest-benchmark does, to have a result.
            return play_round(1, is_measured=False) if iterations > 1 else result
        allowed = rounds * iterations
        while allowed and order.has_calls():
            calls = min(iterations, allowed, order.calls_left)
            allowed, order.calls_left = allowed - calls, order.calls_left - calls
            result = play_round(calls, is_measured=True)
        order.was_cut_short = True
        return result

    def weave(self, *args: Any, **kwargs: Any) -> None:
        raise UsageError("`weave` and `patch` are not supported: name the test under `exclude` in pybench.toml")

    patch = weave
