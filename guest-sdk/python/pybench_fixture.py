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

Target = Callable[..., Any]


class UsageError(Exception):
    """The fixture is used in a way that cannot be measured."""


@dataclass
class Order:
    """What one run of a test is to do, and what came of it."""

    calls_left: int
    # What the target works on has just been made anew, and only its very first call is to be cold.
    warms_up: bool = False
    # `pedantic` makes all the calls that it was told to, as assertions on their number need.
    is_whole: bool = False
    was_used: bool = False
    was_cut_short: bool = False


def measure(target: Target, args: Sequence[Any], kwargs: Mapping[str, Any], calls: int) -> Any:
    result, turns, region = None, repeat(None, calls), pybench_calls.region
    region.start()
    for _ in turns:
        result = target(*args, **kwargs)
    region.stop()
    if isinstance(result, CoroutineType):
        result.close()
        raise UsageError("its target returns a coroutine that nothing runs: wrap it in `loop.run_until_complete`")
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
        # Whether a collection falls inside the region must not depend on what came before.
        gc.collect()
        return self.order

    def __call__(self, target: Target, /, *args: Any, **kwargs: Any) -> Any:
        order = self.begin()
        if order.warms_up:
            target(*args, **kwargs)
        calls, order.calls_left = order.calls_left, 0
        return measure(target, args, kwargs, calls)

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
        if order.is_whole:
            for _ in range(warmup_rounds + rounds):
                result = play_round(iterations, is_measured=False)
            # As pytest-benchmark does, to have a result.
            return play_round(1, is_measured=False) if iterations > 1 else result
        if order.warms_up and (warmup_rounds or rounds * iterations > 1):
            play_round(1, is_measured=False)
            allowed = (warmup_rounds + rounds) * iterations - 1
        else:
            allowed = rounds * iterations
        allowed = min(allowed, order.calls_left)
        for done in range(0, allowed, iterations):
            result = play_round(min(iterations, allowed - done), is_measured=True)
        order.calls_left -= allowed
        order.was_cut_short = True
        return result

    def weave(self, *args: Any, **kwargs: Any) -> None:
        raise UsageError("`weave` and `patch` are not supported: name the test under `exclude` in pybench.toml")

    patch = weave
