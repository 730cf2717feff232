"""Has pytest collect a file's tests that use the `benchmark` fixture, and run them.

This also runs in the user's own interpreter, so it keeps to Python 3.10.
"""

import ast
import atexit
import gc
import importlib
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pytest
from _pytest.config import _prepareconfig, default_plugins
from _pytest.runner import runtestprotocol
from pybench_calls import UsageError
from pybench_finder import Declared, refused
from pybench_fixture import BenchmarkFixture, Order, measure

FIXTURE = "benchmark"
# The project's own options mostly steer what is replaced or left out here.
OVERRIDES = "addopts= required_plugins= minversion= filterwarnings= strict=no strict_config=no strict_markers=no"
OTHERS_PLUGINS = "benchmark codspeed pytest_cov cacheprovider faulthandler pastebin"
ARGUMENTS = [
    *["-qq", "--capture=no", "--assert=plain", "--tb=no"],
    *(word for override in OVERRIDES.split() for word in ("-o", override)),
    *(word for plugin in OTHERS_PLUGINS.split() for word in ("-p", f"no:{plugin}")),
]
WRITTEN_AT = "pybench.written-at"
NOT_COLLECTED = "it takes `benchmark`, but pytest does not collect it: see `python_functions` and `python_classes`"
SKIP_ADVICE = "Name it under `exclude` in pybench.toml if it is not to be gated"

# The sandbox keeps what importing this module leaves, so all that pytest would import later is imported now.
for plugin in default_plugins:
    if plugin not in OTHERS_PLUGINS.split():
        importlib.import_module(f"_pytest.{plugin}")
for module in ("pdb", "unittest", "difflib", *(["tomllib"] if sys.version_info >= (3, 11) else [])):
    importlib.import_module(module)


class SkipError(Exception):
    """A benchmark that is skipped on some machines must not pass for one that was measured."""


class Plugin:
    def __init__(self) -> None:
        self.order = Order(0)
        self.errors: list[BaseException] = []
        self.collected: list[Any] = []

    @pytest.fixture(name=FIXTURE)
    def fixture(self, request: pytest.FixtureRequest) -> BenchmarkFixture:
        return BenchmarkFixture(request.node.name, self.order)

    def pytest_addoption(self, pluginmanager: Any) -> None:
        # A conftest.py may have hooks of the plugins that are left out.
        pluginmanager.check_pending = lambda: None

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", f"{FIXTURE}: options of pytest-benchmark")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Iterator[None]:
        """A conftest.py often deselects or skips benchmarks unless a flag is given, so it gets to see none."""
        self.collected, items[:] = items[:], []
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        self.errors.extend([call.excinfo.value] if call.excinfo else [])

    def pytest_exception_interact(self, call: pytest.CallInfo[None]) -> None:
        if call.when == "collect":
            self.pytest_runtest_makereport(call)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped and isinstance(report.longrepr, tuple):
            self.errors.append(pytest.skip.Exception(report.longrepr[2].removeprefix("Skipped: ")))

    def raise_first_error(self) -> None:
        errors, self.errors = self.errors, []
        for error in errors:
            if isinstance(error, pytest.skip.Exception):
                raise SkipError(f"pytest skips it here: {error}. {SKIP_ADVICE}")
            if isinstance(error, pytest.FixtureLookupError):
                raise LookupError(f"it has no fixture `{error.argname}`. Those of plugins need `--native`")
            raise (error.__cause__ or error) if isinstance(error, pytest.Collector.CollectError) else error


def uses_fixture(item: Any) -> bool:
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    code = getattr(getattr(item, "function", None), "__code__", None)
    asks_by_name = code is not None and "getfixturevalue" in code.co_names and FIXTURE in code.co_consts
    return asks_by_name or (FIXTURE in getattr(item, "fixturenames", ()) and FIXTURE not in parameters)


def is_retired(item: Any) -> bool:
    return item.get_closest_marker("skip") is not None


def name_of(item: pytest.Item) -> str:
    return item.nodeid.partition("::")[2]


def homes(item: Any) -> Iterator[tuple[Any, str]]:
    """The modules that a collected test is written in, with its name there. Those that it overrides count too."""
    name = getattr(item, "originalname", item.name)
    if getattr(item, "cls", None):
        for owner in (owner for owner in item.cls.__mro__ if name in vars(owner)):
            yield sys.modules.get(owner.__module__), f"{owner.__qualname__}.{name}"
    else:
        yield getattr(item, "module", None), name
    function: Any = getattr(item, "function", None)
    if hasattr(function, "__qualname__"):
        yield sys.modules.get(function.__module__), function.__qualname__


def declared(item: Any, places: list[str]) -> Declared:
    marker = item.get_closest_marker(FIXTURE)
    group = (marker and marker.kwargs.get("group")) or ("[" in item.name and name_of(item).partition("[")[0])
    settings = [("pybench.adopted", "0"), *([("default.group", str(group))] if group else [])]
    return Declared(name_of(item), False, settings + [(WRITTEN_AT, place) for place in places])


def written_tests(parent: ast.AST, prefix: str = "") -> Iterator[str]:
    """The qualified name of each test that takes the fixture, as often as it is defined."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            is_fixture = any("fixture" in ast.unparse(decorator) for decorator in node.decorator_list)
            takes_it = any(argument.arg == FIXTURE for argument in [*node.args.args, *node.args.kwonlyargs])
            if takes_it and not is_fixture and node.name.startswith(("test", "bench_")):
                yield prefix + node.name
            yield from written_tests(node, f"{prefix}{node.name}.<locals>.")
        elif not isinstance(node, ast.expr):
            yield from written_tests(node, f"{prefix}{node.name}." if isinstance(node, ast.ClassDef) else prefix)


def hidden_tests(tree: ast.Module) -> Iterator[str]:
    """Those that take the fixture, and that a later definition beside them replaces."""
    scopes = [("", tree.body), *((f"{own.name}.", own.body) for own in tree.body if isinstance(own, ast.ClassDef))]
    for prefix, body in scopes:
        definitions = [own for own in body if isinstance(own, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef))]
        last = {own.name: own for own in definitions}
        yield from written_tests(ast.Module([own for own in definitions if last[own.name] is not own], []), prefix)


class Suite:
    def __init__(self, file: str, more_arguments: list[str]) -> None:
        self.file, self.plugin = file, Plugin()
        config = _prepareconfig([file, *ARGUMENTS, *more_arguments], [self.plugin])
        self.session = pytest.Session.from_config(config)
        config._do_configure()
        config.hook.pytest_sessionstart(session=self.session)
        self.session.perform_collect()
        self.plugin.raise_first_error()
        self.items = {name_of(item): item for item in self.plugin.collected if uses_fixture(item)}
        atexit.register(self.session._setupstate.teardown_exact, None)

    def declare(self, project_path: Callable[[str], str]) -> list[Declared]:
        """`project_path` turns a module's file into the path that the user knows."""
        project_path = cache(project_path)

        def places(item: Any) -> list[str]:
            files = ((getattr(module, "__file__", None), name) for module, name in homes(item))
            return list(dict.fromkeys(f"{project_path(file)}::{name}" for file, name in files if file))

        tree = ast.parse(Path(self.file).read_bytes())
        found = {name: declared(item, places(item)) for name, item in self.items.items() if not is_retired(item)}
        known = {place for item in self.plugin.collected for place in places(item)}
        for name in written_tests(tree):
            place, shown = f"{project_path(self.file)}::{name}", name.replace(".", "::")
            if place not in known and shown not in found:
                found[shown] = refused(shown, NOT_COLLECTED)
                found[shown].settings.append((WRITTEN_AT, place))
        for shown in (name.replace(".", "::") for name in hidden_tests(tree)):
            found[shown] = refused(shown, "the file defines it twice, and the second hides the first")
        return list(found.values())

    def run_test(self, item: Any, order: Order) -> None:
        self.plugin.order = order
        self.session._setupstate.teardown_exact(item)
        # With its parent to come next, only the fixtures of the function itself are torn down.
        runtestprotocol(item, log=False, nextitem=item.parent)
        self.plugin.raise_first_error()
        if not order.was_used:
            raise UsageError("it takes the `benchmark` fixture, but never calls it")

    def timed_loop(self, name: str, settle: Callable[[], None], checks_first: bool) -> Callable[[int], None]:
        """`checks_first` has the first batch run the test to its end, where the runner will not ask for that."""
        item, stays, is_forgiven = self.items[name], not checks_first, False
        settle()

        def run(iterations: int) -> None:
            nonlocal stays, is_forgiven
            if not iterations:
                gc.collect()
                measure(print, (), {}, 0)
            while iterations:
                order = Order(iterations, stays)
                try:
                    self.run_test(item, order)
                except Exception:
                    if not order.was_cut_short:
                        raise
                    # The test may count on all of its rounds, and is judged with those.
                    if not is_forgiven:
                        self.run_test(item, Order(0, is_whole=True))
                    is_forgiven = True
                iterations, stays = order.calls_left, True

        return run
