"""Tells the runner's profiler which Python functions its samples fell in, or where a guest is stuck."""

import sys
from collections.abc import Callable
from itertools import dropwhile
from traceback import walk_stack
from types import CodeType, FrameType

import pybench_modules
from pybench_calls import is_plumbing
from wit_world.imports.sampler import is_due, report


def label(code: CodeType) -> str:
    return f"{code.co_qualname} ({pybench_modules.users_path(code.co_filename)}:{code.co_firstlineno})"


def report_stack(innermost: FrameType | None) -> None:
    codes = [frame.f_code for frame, _ in walk_stack(innermost)] if innermost else []
    # Only the bundle's files have absolute paths. What runs outside them is the SDK's own work.
    from_user = dropwhile(lambda code: not code.co_filename.startswith("/"), reversed(codes))
    report([label(code) for code in from_user if not is_plumbing(code.co_filename)])


def on_entry(*_: object) -> None:
    if is_due():
        report_stack(sys._getframe(1).f_back)


def on_exit(*_: object) -> None:
    if is_due():
        report_stack(sys._getframe(1))


def start() -> None:
    monitoring, events = sys.monitoring, sys.monitoring.events
    hooks = dict.fromkeys((events.PY_START, events.PY_RESUME, events.PY_THROW), on_entry)
    hooks |= dict.fromkeys((events.PY_RETURN, events.PY_YIELD, events.PY_UNWIND), on_exit)
    monitoring.use_tool_id(monitoring.PROFILER_ID, "pybench")
    for event, hook in hooks.items():
        monitoring.register_callback(monitoring.PROFILER_ID, event, hook)
    monitoring.set_events(monitoring.PROFILER_ID, sum(hooks))


def report_lines(innermost: FrameType) -> None:
    frames = dropwhile(
        lambda place: not place[0].f_code.co_filename.startswith("/"), reversed(list(walk_stack(innermost)))
    )
    places = [(frame.f_code, line) for frame, line in frames if not is_plumbing(frame.f_code.co_filename)]
    report([f"{code.co_qualname} ({pybench_modules.users_path(code.co_filename)}:{line})" for code, line in places])


def start_tracing() -> None:
    monitoring, events = sys.monitoring, sys.monitoring.events

    def on_new_line(code: CodeType, _: int) -> object:
        # A call that never returns, such as `sum` over a vast range, leaves its line as the last one reported.
        if code.co_filename.startswith("/") and not code.co_filename.startswith("/.pybench/site-packages"):
            report_lines(sys._getframe(1))
        return monitoring.DISABLE

    def on_progress(*_: object) -> None:
        if is_due():
            report_lines(sys._getframe(1))
            monitoring.set_events(monitoring.PROFILER_ID, 0)

    monitoring.use_tool_id(monitoring.PROFILER_ID, "pybench")
    hooks: dict[int, Callable[..., object]] = {
        events.LINE: on_new_line,
        events.JUMP: on_progress,
        events.PY_START: on_progress,
    }
    for event, hook in hooks.items():
        monitoring.register_callback(monitoring.PROFILER_ID, event, hook)
    monitoring.set_events(monitoring.PROFILER_ID, sum(hooks))
