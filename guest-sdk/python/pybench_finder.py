"""Finds all that looks like a benchmark in a module. Each is declared, or refused with a reason.

This also runs in the user's own interpreter, so it keeps to Python 3.10.
"""

import ast
import inspect
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from pybench_signature import Benchmark, SignatureError, code_of, point_names

PREFIX = "bench_"
METHOD_ADVICE = "pybench runs the functions of a module. Add one that calls it, or give it a name without `bench_`"


class Declared(NamedTuple):
    """As the suite interface has it."""

    name: str
    is_scored: bool
    settings: list[tuple[str, str]]


def refused(name: str, cause: str) -> Declared:
    return Declared(name, True, [("pybench.error", cause)])


def inner_code(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            # A generic function or class sits inside the scope of its type parameters.
            yield from inner_code(constant) if constant.co_name.startswith("<generic") else [constant]


def is_class_body(code: CodeType) -> bool:
    return not code.co_flags & inspect.CO_OPTIMIZED


def names_mentioned(code: CodeType) -> set[str]:
    """By functions, as opposed to the bodies that only define things."""
    own = set() if is_class_body(code) else set(code.co_names)
    return own.union(*map(names_mentioned, inner_code(code)))


def methods(code: CodeType) -> Iterator[tuple[str, CodeType]]:
    for body in filter(is_class_body, inner_code(code)):
        yield from ((body.co_name, method) for method in inner_code(body) if method.co_name.startswith(PREFIX))
        yield from methods(body)


def defined_twice(path: str) -> set[str]:
    """Branches of an `if`, overloads and registered variants repeat a name with good reason."""
    with open(path, "rb") as source:
        body = ast.parse(source.read()).body
    plain = [node for node in body if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))]
    counts = Counter(node.name for node in plain if "overload" not in "".join(map(ast.unparse, node.decorator_list)))
    return {name for name, count in counts.items() if count > 1}


def declared(name: str, function: Any, origin: str | None) -> Declared:
    try:
        benchmark = Benchmark(function)
        benchmark.read_sweep_of_copies()
        benchmark.check()
        found = Declared(name, benchmark.seed is not None, benchmark.settings())
        for parameter, values in benchmark.swept.items():
            found.settings.append(("pybench.sweep", str(parameter)))
            found.settings.extend(("pybench.sweep-value", value) for value in point_names(values))
        found.settings.extend([("pybench.input", "")] if benchmark.seed and benchmark.input else [])
    except SignatureError as error:
        found = refused(name, str(error))
    except Exception as error:
        found = refused(name, f"reading its signature raised {type(error).__name__}: {error}")
    found.settings.extend([("pybench.imported-from", origin)] if origin else [])
    return found


def home_file(name: str, function: object, module: ModuleType) -> str | None:
    """The file of another module that has the same function under the same name."""
    home = sys.modules.get(getattr(function, "__module__", None) or "")
    is_imported = home is not module and getattr(home, name, None) is function
    return getattr(home, "__file__", None) if is_imported else None


def lookalikes(module: ModuleType, code: CodeType, functions: dict[str, Any]) -> Iterator[Declared]:
    in_use = {code_of(function) for function in functions.values()}
    for inner in inner_code(code):
        name = inner.co_name
        if not name.startswith(PREFIX) or name in functions or inner in in_use:
            continue
        if is_class_body(inner):
            yield refused(name, f"it is a class, and {METHOD_ADVICE}")
        elif hasattr(module, name):
            what = type(getattr(module, name)).__name__
            yield refused(name, f"a decorator or an assignment has replaced it with a value of type {what}")
        else:
            yield refused(name, "importing the file does not define it: is it under an `if`, or deleted?")
    for owner, method in methods(code):
        if method.co_name not in functions and method not in in_use and method.co_name not in names_mentioned(code):
            yield refused(method.co_name, f"it is a method of {owner}, and {METHOD_ADVICE}")


def find(module: ModuleType, code: CodeType, project_path: Callable[[str], str]) -> list[Declared]:
    """`code` is the module's. `project_path` turns a module's file into the path that the user knows."""
    candidates = {name: value for name, value in vars(module).items() if name.startswith(PREFIX)}
    functions = {name: value for name, value in candidates.items() if callable(value) and not inspect.isclass(value)}
    definitions = [inner.co_name for inner in inner_code(code) if inner.co_name in functions]
    shadowed = defined_twice(str(module.__file__)) if len(set(definitions)) < len(definitions) else set()
    found = {each.name: each for each in lookalikes(module, code, functions)}
    for name, function in functions.items():
        if name in shadowed:
            found[name] = refused(name, "the file defines it twice, and the second hides the first")
        else:
            home = home_file(name, function, module)
            found[name] = declared(name, function, home and project_path(home))
    return list(found.values())
