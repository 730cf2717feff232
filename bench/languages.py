"""What each guest language costs."""

import os
import shutil
import statistics
import time
from pathlib import Path

from harness import GUESTS, Words, cost, project, pybench, row, run, seconds, table, workloads
from speed import edit_to_verdict, with_baseline

LIGHT = ("--bench", "bench_light_copy=0")


def first_use(language: str) -> tuple[float, Path]:
    """From `init` to the first verdict, with an empty cache."""
    folder, empty = project(), {"PYBENCH_CACHE_DIR": str(project())}
    run(pybench("init", "--lang", language), folder)
    return cost(pybench(), folder, runs=1, extra=empty).wall, folder


def rust_edit_to_verdict(folder: Path) -> float:
    source = folder / "benchmarks/src/lib.rs"
    text = source.read_text()
    words = pybench("--bench", "bench_estimate_pi", "--no-cache")
    return cost(
        words, folder, before=lambda: source.write_text(text.replace("2000", str(2000 + time.time_ns() % 999)))
    ).wall


def per_seed(source: Path, flags: Words = LIGHT) -> float:
    def wall(seeds: int) -> float:
        words, folder = with_baseline(source, *flags, "-j1")
        run([words[0], "update", "--yes", "--n-seeds", seeds, *words[1:]], folder)
        return cost(words, folder, runs=3).wall

    return (wall(2100) - wall(100)) / 2000


def against_native(source: Path, natives: dict[str, Words]) -> str:
    ratios = []
    for name, native in natives.items():
        words, folder = with_baseline(source, "--bench", name, "-j1")
        ratios.append(cost(words, folder, runs=3).wall / cost(native, folder, runs=3).wall)
    return f"{statistics.geometric_mean(ratios):.2f} ({', '.join(f'{ratio:.2f}' for ratio in ratios)})"


def python_against_native() -> str:
    program = os.environ.get("PYTHON314") or shutil.which("python3.14")
    if not program:
        return "not measured: PYTHON314 names no CPython 3.14"
    source = GUESTS / "compute.py"
    return against_native(
        source, {name: [program, source, name] for name in ("bench_annealing", "bench_regression", "bench_paths")}
    )


def javascript_against_native() -> str:
    module = Path(shutil.copy(GUESTS / "compute.js", project() / "compute.mjs"))
    script = "import('{}').then((module) => {{ for (let seed = 0; seed < 30; seed++) module.{}(seed); }})"
    return against_native(
        module,
        {name: ["node", "-e", script.format(module, name)] for name in ("bench_edit_distance", "bench_word_counts")},
    )


def c_against_native() -> str:
    program = project() / "native"
    run(["cc", "-O2", "-DNATIVE", GUESTS / "compute.c", "-o", program])
    return against_native(GUESTS / "compute.c", {"bench_edit_distance": [program]})


def languages() -> None:
    table("Language", "First use", "Edit to verdict", "One more seed", "Time against native")
    first, folder = first_use("rust")
    row("Rust", seconds(first), seconds(rust_edit_to_verdict(folder)), seconds(per_seed(workloads())), "see above")
    others = [
        ("Python", "python", "py", python_against_native),
        ("JavaScript", "js", "js", javascript_against_native),
        ("C", "c", "c", c_against_native),
    ]
    for name, language, ending, ratio in others:
        light = GUESTS / f"light.{ending}"
        row(
            name,
            seconds(first_use(language)[0]),
            seconds(edit_to_verdict(light, *LIGHT)),
            seconds(per_seed(light)),
            ratio(),
        )
