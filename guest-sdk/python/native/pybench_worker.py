"""Runs benchmarks in the user's own interpreter. Requests and replies are lines of JSON."""

import sys

if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit(f"native mode needs Python 3.10 or later, and {sys.executable} is {sys.version.split()[0]}")

import atexit
import faulthandler
import gc
import importlib
import json
import math
import os
import signal
import time
import traceback
from collections import Counter
from collections.abc import Callable
from functools import cache
from types import FrameType
from typing import Any

import pybench_calls
import pybench_finder
import pybench_imports
from pybench_signature import Benchmark

FORMS = pybench_calls.Forms(
    number=lambda value: {"number": value} if math.isfinite(value) else {"special": str(value)},
    integer=lambda value: {"integer": value},
    other=lambda what: {"other": what},
    single=lambda value: {"single": value},
    metrics=lambda metrics: {"metrics": metrics},
    steps=lambda steps: {"steps": steps},
)
SAMPLING_SECONDS = 0.001
load = cache(pybench_imports.load)


@cache
def pytest_suite(file: str) -> Any:
    pybench_imports.IMPORTER.reseed(0)
    return importlib.import_module("pybench_pytest").Suite(file, [])


class Stopwatch:
    """Takes wall time, since the work may be on other threads or on a device."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.started: float | None = None

    def start(self) -> None:
        wait_for_device()
        self.started = time.perf_counter()

    def stop(self) -> None:
        wait_for_device()
        self.seconds += time.perf_counter() - (self.started or 0.0)
        self.started = None


def wait_for_device() -> None:
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        torch.cuda.synchronize()


class Server:
    """A method for each request."""

    def __init__(self, project: str, is_for_pytest: bool) -> None:
        self.project, self.is_for_pytest = project, is_for_pytest
        self.stopwatch = pybench_calls.region = Stopwatch()
        # The last one that a scored benchmark asked for.
        self.input: object = None
        self.input_of: object = None
        self.loops: dict[int, Callable[[int], None]] = {}

    def declare(self, module: list[str]) -> object:
        if self.is_for_pytest:
            return pytest_suite(module[1]).declare()
        return pybench_finder.find(*load(*module), lambda file: os.path.relpath(os.path.realpath(file), self.project))

    def score(self, module: list[str], function: str, point: int, seed: int) -> object:
        benchmark = Benchmark(getattr(load(*module)[0], function))
        if benchmark.input and self.input_of != (module, function, point):
            pybench_imports.IMPORTER.reseed(0)
            self.input, self.input_of = benchmark.make("input", point), (module, function, point)
        pybench_imports.IMPORTER.reseed(seed)
        return pybench_calls.score(benchmark, point, seed, lambda: self.input, FORMS)

    def time(
        self, module: list[str], function: str, point: int, instance: int, is_fresh: bool, calls: list[int]
    ) -> float:
        if is_fresh and self.is_for_pytest:
            self.loops[instance] = pytest_suite(module[1]).timed_loop(function, gc.freeze)
            pybench_imports.IMPORTER.reseed(0)
        elif is_fresh:
            benchmark = Benchmark(getattr(load(*module)[0], function))
            pybench_imports.IMPORTER.reseed(0)
            # Frozen, a large library's objects are spared the collection before each call.
            self.loops[instance] = pybench_calls.timed_loop(benchmark, point, gc.freeze)
        self.stopwatch.seconds = 0.0
        for iterations in calls:
            self.loops[instance](iterations)
        return self.stopwatch.seconds

    def profile(self, request: dict[str, Any], seconds: float) -> object:
        """Repeats a request, and counts the stacks that it is found in."""
        stacks: Counter[tuple[str, ...]] = Counter()

        def sample(_: int, innermost: FrameType | None) -> None:
            if "score" in request or self.stopwatch.started is not None:
                codes = [frame.f_code for frame, _ in traceback.walk_stack(innermost)][::-1]
                own = [code for code in codes if not pybench_calls.is_plumbing(code.co_filename)]
                stacks[
                    tuple(f"{code.co_name} ({self.shown(code.co_filename)}:{code.co_firstlineno})" for code in own)
                ] += 1

        signal.signal(signal.SIGALRM, sample)
        signal.setitimer(signal.ITIMER_REAL, SAMPLING_SECONDS, SAMPLING_SECONDS)
        try:
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                self.handle(request)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        return list(stacks.items())

    def shown(self, text: str) -> str:
        return text.replace(os.path.join(self.project, ""), "")

    def handle(self, request: dict[str, Any]) -> object:
        [(method, arguments)] = request.items()
        return getattr(self, method)(**arguments)

    def answer(self, request: dict[str, Any]) -> dict[str, object]:
        try:
            result = self.handle(request)
            if pybench_imports.READS.refusal:
                raise pybench_imports.READS.refusal
            return {"Ok": result}
        except BaseException as error:
            text = self.shown(pybench_calls.failure_text(error))
            if isinstance(error, ModuleNotFoundError):
                text += f"{sys.executable} looked in: {', '.join(sys.path)}\n"
            return {"Err": text}
        finally:
            pybench_calls.flush_output()


def main() -> None:
    # No benchmark, and no program that one starts, can then read or write the channel by accident.
    channel = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)
    # A process pool would otherwise run this file again in each process that it spawns.
    del sys.modules["__main__"].__file__
    process = os.getpid()
    with open(channel, "rb") as requests, open(channel, "wb", closefd=False) as replies:
        greeting = json.loads(requests.readline())
        sys.path += greeting["last_path"]
        pybench_imports.prepare(greeting["search_path"], greeting["working_tree"], greeting["revision"])
        server = Server(greeting["project"], greeting["is_for_pytest"])
        for line in requests:
            reply = {"answer": server.answer(json.loads(line)), "cpu_seconds": sum(os.times()[:4])}
            if os.getpid() != process:
                os._exit(0)
            replies.write(json.dumps(reply, ensure_ascii=False).encode(errors="replace") + b"\n")
            replies.flush()
    # Temporary files go, but nothing waits for threads or takes large libraries apart.
    atexit._run_exitfuncs()
    os._exit(0)


if __name__ == "__main__":
    main()
