"""Compiles a source, and says what it imports and when."""

import ast
import marshal
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from itertools import takewhile

from pybench_modules import BYTECODE_HEADER
from wit_world import Compiled, ModuleImport

# As in "package.module:Class", which registries load by name.
ENTRY_POINT = re.compile(r"(\w+(?:\.\w+)+):\w+")


def is_dotted_name(text: str) -> bool:
    return text.replace(".", "").isidentifier()


def imported_by(node: ast.AST, separator: str = ".") -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        package = "." * node.level + (node.module + separator if node.module else "")
        return [package + alias.name for alias in node.names]
    return []


def named_in(node: ast.AST, imports_by_name: bool) -> list[str]:
    if not isinstance(node, ast.Constant) or not isinstance(node.value, str):
        return []
    if imports_by_name and is_dotted_name(node.value):
        return [re.sub(r"\.$", ".*", node.value)]
    return [found[1]] if ":" in node.value and (found := ENTRY_POINT.fullmatch(node.value)) else []


def unconditional(statements: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """Those whose failure is the module's."""
    for statement in statements:
        yield statement
        if isinstance(statement, ast.Try) and all(isinstance(own.body[-1], ast.Raise) for own in statement.handlers):
            yield from unconditional(statement.body)


def is_inert(statement: ast.stmt) -> bool:
    """Whether it only gives names to things, so that a later import would do the same before it."""
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return True
        case ast.Expr(value=ast.Constant()) | ast.If(test=ast.Name(id="TYPE_CHECKING"), orelse=[]):
            return True
        case ast.Assign(targets=[ast.Name()]) | ast.AnnAssign(target=ast.Name()):
            return not any(isinstance(node, ast.Call) for node in ast.walk(statement))
    return False


def compile_source(path: str, source: bytes) -> Compiled:
    warnings.simplefilter("ignore")
    try:
        tree = ast.parse(source, path)
        code = compile(tree, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return Compiled(b"", [], [], False)
    imports_by_name = b"import_module" in source or b"__import__" in source
    names = {name for node in ast.walk(tree) for name in imported_by(node) + named_in(node, imports_by_name)}
    certain = {name for statement in unconditional(tree.body) for name in imported_by(statement)}
    opening = list(takewhile(is_inert, tree.body))
    return Compiled(
        BYTECODE_HEADER + marshal.dumps(code),
        [ModuleImport(name, name.split(".")[0] in sys.stdlib_module_names, name in certain) for name in sorted(names)],
        [name for statement in opening for name in imported_by(statement, ":")],
        len(opening) == len(tree.body),
    )
