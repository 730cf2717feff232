"""Offers the bench_* functions of a Python file through the suite interface.

This runs inside the sandbox. It is imported once, while the interpreter is built, and every
instance starts from a snapshot taken after that.
"""

import importlib
import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import pybench_calls
import pybench_compiler
import pybench_entropy
import pybench_finder
import pybench_heap
import pybench_modules
import pybench_sampler
from componentize_py_types import Err
from pybench_signature import Benchmark
from wit_world import Compiled, exports
from wit_world.exports import benchmarks as wit
from wit_world.imports import modules, region

pybench_calls.region = region
T = TypeVar("T")
FORMS = pybench_calls.Forms(
    wit.Value_Number, wit.Value_Integer, wit.Value_Other, wit.Scores_Single, wit.Scores_Metrics, wit.Scores_Steps
)


def guarded(work: Callable[[], T]) -> T:
    try:
        return work()
    except BaseException as error:
        # A traceback looks for the source of each frame.
        modules.searching(True)
        pybench_modules.explain_missing(error)
        raise Err(pybench_modules.with_users_paths(pybench_calls.failure_text(error))) from None
    finally:
        pybench_calls.flush_output()


def benchmark(name: str) -> Benchmark:
    return Benchmark(getattr(pybench_modules.load_main(), name))


@cache
def scored_input(name: str, point: int) -> object:
    return benchmark(name).make("input", point)


def is_for_pytest() -> bool:
    return "is_for_pytest" in pybench_modules.read_main()[0]


@cache
def pytest_suite() -> Any:
    pybench_modules.open_project()
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    module: Any = importlib.import_module("pybench_pytest")
    # Its search for tests and for its configuration is like one for modules. A test file's own reads are not.
    module.Suite.__init__ = pybench_modules.as_search(module.Suite.__init__)
    module.pytest.Module._getobj = pybench_modules.as_search(module.pytest.Module._getobj, is_searching=False)
    return module.Suite(pybench_modules.read_main()[0]["file"], ["--basetemp=/tmp/pytest", "--log-file=/dev/null"])


@cache
def timed_loop(name: str, point: int) -> Callable[[int], None]:
    pybench_entropy.follow(0)
    if is_for_pytest():
        loop: Callable[[int], None] = pytest_suite().timed_loop(name, pybench_heap.settle, checks_first=False)
        return loop
    return pybench_calls.timed_loop(benchmark(name), point, pybench_heap.settle)


class Benchmarks(exports.Benchmarks):
    def declare(self) -> list[wit.Declaration]:
        def work() -> list[wit.Declaration]:
            if is_for_pytest():
                found = pytest_suite().declare(pybench_modules.users_path)
            else:
                module = pybench_modules.load_main()
                found = pybench_finder.find(module, pybench_modules.main_code(), pybench_modules.users_path)
            return [
                wit.Declaration(name, wit.Kind.SCORED if is_scored else wit.Kind.TIMED, settings, True, None)
                for name, is_scored, settings in found
            ]

        return guarded(work)

    def score(self, name: str, point: int, seed: int) -> wit.Scores:
        def work() -> object:
            pybench_entropy.follow(seed)
            return pybench_calls.score(benchmark(name), point, seed, lambda: scored_input(name, point), FORMS)

        scores: wit.Scores = guarded(work)  # type: ignore[assignment]
        return scores

    def run(self, name: str, point: int, iterations: int) -> None:
        guarded(lambda: timed_loop(name, point)(iterations))


def shared(step: Callable[[], object]) -> str | None:
    guarded(step)
    guarded(pybench_modules.import_for_first_use)
    pybench_modules.freeze_heap()
    return pybench_entropy.drawn_from()


class SetUp(exports.SetUp):
    def load(self) -> str | None:
        return shared(lambda: pytest_suite() if is_for_pytest() else pybench_modules.load_main())

    def make_input(self, name: str, point: int) -> str | None:
        return shared(lambda: scored_input(name, point))


class WitWorld:
    def begin(self) -> None:
        pybench_entropy.begin()
        # The C library now takes the one handle that it keeps, so that saved memory finds it in any instance.
        os.stat(pybench_modules.BUNDLE)

    def import_packages(self) -> None:
        shared(pybench_modules.import_packages)

    def compile_source(self, path: str, source: bytes) -> Compiled:
        return pybench_compiler.compile_source(path, source)

    def start_sampling(self) -> None:
        pybench_sampler.start()

    def start_tracing(self) -> None:
        pybench_sampler.start_tracing()


def rehearse() -> None:
    """Fills caches and has the interpreter specialise our code now, so that no seed writes to their pages."""
    numpy = sys.modules.get("numpy")
    numbers = [1, 1.0, *([numpy.float32(1), numpy.float64(1), numpy.int64(1)] if numpy else [])]
    for result in [*numbers, {"a": 1.0}, [{"a": 1.0}]] * 10:
        stand_in = Benchmark(lambda seed, *, n_seeds=1, sweep={"a": [1]}, result=result: result)  # noqa: B006
        pybench_calls.score(stand_in, 0, 0, object, FORMS)
        Benchmark(lambda seed: 0)


pybench_modules.prepare_snapshot()
rehearse()
pybench_modules.freeze_heap()
