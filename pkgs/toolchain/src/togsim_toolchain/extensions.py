"""What a plug-in file defines: instructions, and passes."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from traceback import extract_tb
from typing import Any

from attrs import frozen

from togsim_isa_gemmini import MOST_SOURCES, AddedInstruction, check_encodings
from togsim_passes.patterns import Expression
from togsim_passes.pipeline import PASSES, AddedPass
from togsim_target import ARITHMETIC_DTYPES, DType, Error, suggestion
from togsim_tile import Tile
from togsim_tile.host import Op, TypeRule, apply, vector_function

# 16-bit floats are computed as fp32, and bools live in masks.
_DTYPES = [dtype for dtype in ARITHMETIC_DTYPES if dtype.computed_as is dtype and dtype is not DType.BOOL]
_MOST_CYCLES = 1_000_000
_MOST_COST = 1_000_000


@frozen(eq=False)
class PluginInstruction:
    """Made by `@instruction`. In a tile kernel, calling it emits the instruction."""

    added: AddedInstruction
    replaces: Sequence[Expression]
    op: Op
    source: str

    def __call__(self, *tiles: Tile | float) -> Tile:
        return apply(self.op, *tiles)


type Definition = PluginInstruction | AddedPass

_collected: ContextVar[tuple[str, list[Definition]]] = ContextVar("collected")


@contextmanager
def collecting(file: str) -> Iterator[list[Definition]]:
    """Gathers what that file defines meanwhile. At any other time, a definition changes no target."""
    token = _collected.set((file, []))
    try:
        yield _collected.get()[1]
    finally:
        _collected.reset(token)


def _noted[D: Definition](definition: D, function: Callable[..., Any]) -> D:
    file, definitions = _collected.get(("", []))
    if function.__code__.co_filename == file:
        definitions.append(definition)
    return definition


@contextmanager
def blamed_on(file: str, what: str) -> Iterator[None]:
    """Turns an exception of a plug-in's code into an Error that names its line."""
    try:
        yield
    except Error:
        raise
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == file]
        line = lines[-1] if lines else getattr(error, "lineno", None) or 1
        raise Error(f"{Path(file).name}:{line}: {what} raised {type(error).__name__}: {error}") from error


def _guarded(function: Callable[..., Any], kind: str) -> tuple[Callable[..., Any], str]:
    """The function with its faults blamed on it, and its line."""
    if not inspect.isfunction(function):
        raise Error(f"{kind} is defined by a Python function, and this is a {type(function).__name__}")
    code = function.__code__

    @wraps(function)
    def guarded(*arguments: Any) -> Any:
        with blamed_on(code.co_filename, function.__name__):
            return function(*arguments)

    return guarded, f"{Path(code.co_filename).name}:{code.co_firstlineno}"


def instruction(
    *,
    funct7: int,
    latency_cycles: int,
    cycles_per_register: int = 1,
    replaces: Callable[..., Tile] | Sequence[Callable[..., Tile]] = (),
    dtype: DType = DType.F32,
    opcode: int = 0x0B,
    funct3: int = 0,
    energy_pj: float | None = None,
    area_mm2: float | None = None,
) -> Callable[[Callable[..., Any]], PluginInstruction]:
    """Defines an elementwise vector instruction. The function gives its name, and its meaning on NumPy arrays.

    `replaces` is one or more expressions in the tile language, for which the compiler emits it in any kernel.
    `energy_pj` is that of one element, and `area_mm2` that of its unit in one core.
    """

    def define(function: Callable[..., Any]) -> PluginInstruction:
        meaning, source = _guarded(function, "an instruction")
        name, sources = function.__name__, function.__code__.co_argcount
        limits = {
            "the number of its arguments": (sources, 1, MOST_SOURCES),
            "opcode": (opcode, 0, 127),
            "funct3": (funct3, 0, 7),
            "funct7": (funct7, 0, 127),
            "latency_cycles": (latency_cycles, 1, _MOST_CYCLES),
            "cycles_per_register": (cycles_per_register, 1, _MOST_CYCLES),
        }
        for what, (value, low, high) in limits.items():
            if type(value) is not int or not low <= value <= high:
                raise Error(f"{source}: {name}: {what} must be a whole number from {low} to {high}, and is {value!r}")
        for what, cost in {"energy_pj": energy_pj, "area_mm2": area_mm2}.items():
            if cost is not None and not (isinstance(cost, int | float) and 0 <= cost <= _MOST_COST):
                raise Error(f"{source}: {name}: {what} must be a number from 0 to {_MOST_COST}, and is {cost!r}")
        if dtype not in _DTYPES:
            raise Error(f"{source}: {name}: dtype must be one of {', '.join(f'tl.{t.name.lower()}' for t in _DTYPES)}")
        costs = latency_cycles, cycles_per_register, energy_pj, area_mm2
        added = AddedInstruction(name, opcode, funct3, funct7, sources, dtype.value, meaning, *costs)
        try:
            check_encodings([added])
            patterns = [
                vector_function(each, sources, dtype) for each in ([replaces] if callable(replaces) else replaces)
            ]
        except Error as error:
            raise Error(f"{source}: {error}") from None
        op = Op(name, f"{name}(...)", sources, TypeRule(dtype.value, frozenset([dtype])), meaning, None)
        return _noted(PluginInstruction(added, patterns, op, source), function)

    return define


def compiler_pass(*, before: str | None = None, after: str | None = None) -> Callable[[Callable[..., None]], AddedPass]:
    """Puts `function(module, target)` into the pipeline, next to the named pass. It changes an MLIR module in place."""

    def define(function: Callable[..., None]) -> AddedPass:
        run, source = _guarded(function, "a pass")
        if (before is None) == (after is None):
            raise Error(f"{source}: give {function.__name__} either `before` or `after`, with the name of a pass")
        if (anchor := str(before or after)) not in PASSES:
            raise Error(
                f"{source}: there is no pass {anchor!r}.{suggestion(anchor, PASSES)} The passes are {', '.join(PASSES)}"
            )
        return _noted(AddedPass(f"{function.__name__} ({source})", run, anchor, after is not None), function)

    return define
