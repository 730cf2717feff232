"""The first of the interpreter's two builds: writes its standard library as one sorted zip.

The second build imports from that zip alone. Imports from a folder would leave its listing order
and file times in the snapshot, and two machines would then count different fuel.
"""

import marshal
import zipfile
from importlib.util import MAGIC_NUMBER
from pathlib import Path

import componentize_py_types
import wit_world.exports.benchmarks
import wit_world.exports.set_up
import wit_world.imports.modules
import wit_world.imports.region
import wit_world.imports.sampler
import wit_world.imports.timers

HERE = Path(__file__).parent
# These need a screen, a network or a test runner.
LEFT_OUT = {"test", "idlelib", "tkinter", "turtledemo", "ensurepip", "venv", "pydoc_data", "site-packages", "curses"}


class Benchmarks:
    """componentize-py wants every export to exist, though this build is thrown away."""

    declare = score = run = print


class SetUp:
    load = make_input = print


class WitWorld:
    begin = import_packages = compile_source = start_sampling = start_tracing = print


def write_library() -> None:
    roots = [
        Path(zipfile.__file__).parent.parent,
        Path(componentize_py_types.__file__).parent,
        Path(wit_world.__file__).parent.parent,
        HERE,
    ]
    sources = {path.relative_to(root).as_posix(): path for root in roots for path in root.rglob("*.py")}
    with zipfile.ZipFile(HERE / "library.zip", "w") as archive:
        for name, path in sorted(sources.items()):
            if name.partition("/")[0] not in LEFT_OUT:
                code = compile(path.read_bytes(), name, "exec", dont_inherit=True)
                header = MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)
                archive.writestr(zipfile.ZipInfo(f"{name}c"), header + marshal.dumps(code))


write_library()
