"""An event loop for the sandbox, which has no sockets and no threads. Waiting moves the virtual clock."""

import asyncio
import sys
import time
from collections.abc import Callable
from typing import Any

from wit_world.imports.timers import peek


class Sleeper:
    """Stands in for a selector."""

    def select(self, timeout: float | None) -> list[object]:
        if timeout is None:
            raise RuntimeError("every task is waiting, and nothing in the sandbox can wake one")
        if timeout > 0:
            time.sleep(timeout)
        return []


class Loop(asyncio.BaseEventLoop):
    _selector = Sleeper()

    def __init__(self) -> None:
        super().__init__()
        # A sleep is rounded to whole nanoseconds.
        self._clock_resolution = 1e-6

    def time(self) -> float:
        # Only a benchmark's own look at the clock can make its result depend on it.
        is_scheduling = sys._getframe(1).f_code.co_filename.startswith("asyncio/")
        return peek() / 1e9 if is_scheduling else time.monotonic()

    def run_in_executor(self, executor: object, func: Callable[..., Any], *args: Any) -> Any:  # type: ignore[override]
        async def call() -> object:
            return func(*args)

        return self.create_task(call())

    def _process_events(self, events: object) -> None:
        pass

    def _write_to_self(self) -> None:
        pass


def install() -> None:
    vars(asyncio).update(EventLoop=Loop, SelectorEventLoop=Loop)
    vars(asyncio.events)["_get_event_loop_policy"]()._loop_factory = Loop
