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
from collections import Counter, deque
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

    def __init__(self, next_batch: Callable[[], int | None]) -> None:
        self.next_batch = next_batch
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


class Channel:
    def __init__(self, descriptor: int) -> None:
        self.requests, self.replies = open(descriptor, "rb"), open(descriptor, "wb", closefd=False)  # noqa: SIM115
        self.process = os.getpid()
        # One that came while a test was waiting for its next batch. The request before it has its reply.
        self.put_back: list[Any] = []

    def receive(self) -> Any:
        """`None` at the end."""
        return self.put_back.pop() if self.put_back else json.loads(self.requests.readline() or "null")

    def reply(self, answer: dict[str, object]) -> None:
        if os.getpid() != self.process:
            os._exit(0)
        if not self.put_back:
            reply = {"answer": answer, "cpu_seconds": sum(os.times()[:4])}
            self.replies.write(json.dumps(reply, ensure_ascii=False).encode(errors="replace") + b"\n")
            self.replies.flush()


class Server:
    """A method for each request."""

    def __init__(self, channel: Channel, project: str, is_for_pytest: bool) -> None:
        self.channel, self.project, self.is_for_pytest = channel, project, is_for_pytest
        self.stopwatch = pybench_calls.region = Stopwatch(self.next_batch)
        # The iterations of each call that is left of a `time` request, and the instance that it is for.
        self.calls: deque[int] = deque()
        self.instance = 0
        self.is_profiling = False
        # The last one that a scored benchmark asked for.
        self.input: object = None
        self.input_of: object = None
        self.loops: dict[int, Callable[[int], None]] = {}

    def declare(self, module: list[str]) -> object:
        def project_path(file: str) -> str:
            return os.path.relpath(os.path.realpath(file), self.project)

        if self.is_for_pytest:
            return pytest_suite(module[1]).declare(project_path)
        return pybench_finder.find(*load(*module), project_path)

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
            self.loops[instance] = pytest_suite(module[1]).timed_loop(function, gc.freeze, checks_first=True)
            pybench_imports.IMPORTER.reseed(0)
        elif is_fresh:
            benchmark = Benchmark(getattr(load(*module)[0], function))
            pybench_imports.IMPORTER.reseed(0)
            # Frozen, a large library's objects are spared the collection before each call.
            self.loops[instance] = pybench_calls.timed_loop(benchmark, point, gc.freeze)
        self.stopwatch.seconds, self.calls, self.instance = 0.0, deque(calls), instance
        while self.calls:
            self.loops[instance](self.calls.popleft())
        return self.stopwatch.seconds

    def next_batch(self) -> int | None:
        """Serves requests from inside a test, for as long as they are about it."""
        while not self.calls:
            if self.is_profiling or pybench_imports.READS.refusal:
                return None
            pybench_calls.flush_output()
            self.channel.reply({"Ok": self.stopwatch.seconds})
            request = self.channel.receive()
            wanted = (request or {}).get("time")
            if not wanted or wanted["is_fresh"] or wanted["instance"] != self.instance:
                self.channel.put_back.append(request)
                return None
            self.stopwatch.seconds, self.calls = 0.0, deque(wanted["calls"])
        return self.calls.popleft()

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
        self.is_profiling = True
        try:
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                self.handle(request)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            self.is_profiling = False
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
    channel = Channel(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)
    # A process pool would otherwise run this file again in each process that it spawns.
    del sys.modules["__main__"].__file__
    greeting = channel.receive()
    sys.path += greeting["last_path"]
    pybench_imports.prepare(greeting["search_path"], greeting["working_tree"], greeting["revision"])
    server = Server(channel, greeting["project"], greeting["is_for_pytest"])
    while request := channel.receive():
        channel.reply(server.answer(request))
    # Temporary files go, but nothing waits for threads or takes large libraries apart.
    atexit._run_exitfuncs()
    os._exit(0)


if __name__ == "__main__":
    main()
