"""What a benchmark's signature says: its kind, its settings, its sweep, and where its seed or input goes.

This also runs in the user's own interpreter, so it keeps to Python 3.10.
"""

import dis
import inspect
import re
from collections.abc import Callable, Mapping
from functools import partial
from types import CodeType
from typing import Any

KEYWORD_ONLY, POSITIONAL_ONLY = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.POSITIONAL_ONLY
MAKERS = ("input", "fresh")
# The Python pybench's own, which no function has another use for.
ALWAYS_SETTINGS = ("n_seeds", "workers", "min_effect")
# Other tools pass a number of repetitions under these names.
COUNTS = ("loops", "iterations", "iters", "n_iter", "repeat", "repeats", "rounds")
SEED_SYNONYMS = ("random_state", "rng", "rng_state", "rng_key", "prng_key")
LOOK_UP_ADVICE = 'sweep over names and look them up, as in sweep={"solver": ["greedy"]} and SOLVERS[solver]'


class SignatureError(Exception):
    """The function cannot be run as it is written."""


def is_variadic(parameter: inspect.Parameter) -> bool:
    return parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)


def sounds_like_seed(name: str) -> bool:
    return "seed" in name.lower() and "seeds" not in name.lower()


def unwrapped(function: Callable[..., object]) -> Callable[..., object]:
    """Looks through the `(*args, **kwargs)` wrapper that a decorator without `wraps` makes."""
    code, closure = getattr(function, "__code__", None), getattr(function, "__closure__", None)
    if code is None or not closure or code.co_argcount or not code.co_flags & inspect.CO_VARARGS:
        return function
    inner = [value for value in inspect.getclosurevars(function).nonlocals.values() if inspect.isfunction(value)]
    return unwrapped(inner[0]) if len(inner) == 1 and not hasattr(function, "__wrapped__") else function


def code_of(function: Any) -> CodeType | None:
    function = inspect.unwrap(unwrapped(function))
    if isinstance(function, partial):
        return code_of(function.func)
    return getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)


def names_read(code: CodeType) -> set[str]:
    if {"locals", "vars"} & set(code.co_names):
        return {*code.co_varnames, *code.co_cellvars}
    names = set(code.co_cellvars)
    for instruction in dis.get_instructions(code):
        operands = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
        if instruction.opname == "STORE_FAST_LOAD_FAST":
            names.add(operands[1])
        elif instruction.opname.startswith("LOAD_FAST") and instruction.opname != "LOAD_FAST_AND_CLEAR":
            names.update(operands)
    return names


def point_name(value: Any) -> str:
    """A name that no edit elsewhere changes."""
    if inspect.isclass(value) or inspect.isroutine(value):
        name = str(value.__name__)
    elif str(value) == object.__repr__(value):
        name = type(value).__name__
    else:
        name = str(value)
    if not isinstance(value, str) and (name == "<lambda>" or re.search(r" at 0x[0-9a-fA-F]+", name)):
        raise SignatureError(f"a value of its sweep has no lasting name: {LOOK_UP_ADVICE}")
    return name


def point_names(values: list[object]) -> list[str]:
    names = [point_name(value) for value in values]
    if len(set(names)) < len(names) and names != [str(value) for value in values]:
        raise SignatureError(f"two values of its sweep have one name: {LOOK_UP_ADVICE}")
    return names


def setting_text(value: object) -> str:
    return (str(value).lower() if value is None or isinstance(value, bool) else str(value))[:2000]


class Benchmark:
    """A function, and what its signature says."""

    def __init__(self, function: Callable[..., object]) -> None:
        self.function = function
        self.parameters = inspect.signature(unwrapped(function)).parameters
        self.keywords = {name: p.default for name, p in self.parameters.items() if p.default is not p.empty}
        self.makers = [name for name in MAKERS if callable(self.keywords.get(name))]
        self.swept: dict[str, list[object]] = {}
        sweep = self.keywords.get("sweep")
        if isinstance(sweep, Mapping) and (self.makers or any(name in self.parameters for name in sweep)):
            self.read_sweep()
        others = [p for name, p in self.parameters.items() if name not in self.swept and name not in self.makers]
        self.seed = self.find_seed(others)
        self.input = self.find_input(others)

    def read_sweep(self) -> None:
        if not self.keywords["sweep"]:
            raise SignatureError('a sweep needs a parameter, as in sweep={"n": [10, 100]}')
        self.swept = {name: list(values) for name, values in self.keywords.pop("sweep").items()}

    def read_sweep_of_copies(self) -> None:
        """One that nothing receives changes no call, so no seed has to pay for reading the body."""
        if isinstance(self.keywords.get("sweep"), Mapping) and "sweep" not in self.read():
            self.read_sweep()
        for swept in self.swept if not self.makers else ():
            for name in self.parameters if swept not in self.parameters else ():
                if name.lower().rstrip("s") == str(swept).lower().rstrip("s") and name not in self.swept:
                    raise SignatureError(f"its sweep is over `{swept}`, but its parameter is `{name}`")

    def find_seed(self, parameters: list[inspect.Parameter]) -> str | None:
        named = [p for p in parameters if not is_variadic(p)]
        if any(p.name == "seed" for p in named):
            return "seed"
        if self.makers:
            return None
        required = [p for p in named if p.default is p.empty]
        likely = [p for p in required or [p for p in named if p.kind < p.KEYWORD_ONLY] if sounds_like_seed(p.name)]
        unnamed = [p for p in parameters if p.kind < p.KEYWORD_ONLY and p.default is p.empty]
        if len(likely) > 1:
            raise SignatureError(f"`{likely[0].name}` and `{likely[1].name}` could each be the seed: name one `seed`")
        return next((p.name for p in likely or unnamed), None)

    def find_input(self, parameters: list[inspect.Parameter]) -> str | None:
        if self.seed:
            required = [p for p in parameters if p.default is p.empty and not is_variadic(p) and p.name != self.seed]
            return required[0].name if required and "input" in self.makers else None
        return next((p.name for p in parameters if p.kind < p.KEYWORD_ONLY and self.makers), None)

    def read(self) -> set[str]:
        """The parameters that the body reads."""
        code = code_of(self.function)
        return names_read(code) if code else set()

    def check(self) -> None:
        """Refuses to guess."""
        if self.seed in COUNTS:
            raise SignatureError(
                f"its parameter `{self.seed}` would get the seed, a number of up to 4 billion. "
                "Give it a default, which makes the benchmark timed, or add a parameter `seed`"
            )
        given = (self.seed, self.input, *self.swept)
        for name, parameter in self.parameters.items():
            if parameter.default is parameter.empty and name not in given and not is_variadic(parameter):
                raise SignatureError(f"nothing gives its parameter `{name}` a value: it needs a default")
            if name in SEED_SYNONYMS and name not in given and not self.seed:
                raise SignatureError(f"is `{name}` its seed? Name it `seed`, or rename it to have the function timed")

    def settings(self) -> list[tuple[str, str]]:
        """The keywords that are not plainly the function's own. The runner knows which of them are settings."""
        keywords = {name for name in self.keywords if name not in (self.seed, self.input, *self.swept, *self.makers)}
        if keywords - set(ALWAYS_SETTINGS):
            keywords -= self.read() - set(ALWAYS_SETTINGS)
        return [(name, setting_text(value)) for name, value in self.keywords.items() if name in keywords]

    def values_at(self, point: int) -> dict[str, object]:
        """The last parameter changes fastest."""
        found = []
        for name, values in reversed(self.swept.items()):
            point, position = divmod(point, len(values))
            found.append((name, values[position]))
        return dict(reversed(found))

    def at(self, point: int) -> Callable[..., object]:
        """The function at one point of its sweep, as a function of its seed and its input, where it has them."""
        fixed = {name: value for name, value in self.values_at(point).items() if name in self.parameters}
        if self.seed and self.input:
            return lambda seed, data: self.call_with({**fixed, str(self.seed): seed, str(self.input): data})
        taker = self.seed or self.input
        is_first = taker is None or (
            taker == next(iter(self.parameters)) and self.parameters[taker].kind < KEYWORD_ONLY
        )
        if is_first and all(self.parameters[name].kind != POSITIONAL_ONLY for name in fixed):
            return partial(self.function, **fixed) if fixed else self.function
        return lambda *value: self.call_with({**fixed, **dict(zip([str(taker)], value, strict=False))})

    def call_with(self, arguments: dict[str, object]) -> object:
        # By position as far as possible, since a wrapper may pass on no keywords.
        in_order = []
        for name, parameter in self.parameters.items():
            if parameter.kind >= parameter.KEYWORD_ONLY or not arguments:
                break
            if name in arguments or not is_variadic(parameter):
                in_order.append(arguments.pop(name, parameter.default))
        return self.function(*in_order, **arguments)

    def make(self, maker: str, point: int) -> object:
        return self.keywords[maker](*self.values_at(point).values())
