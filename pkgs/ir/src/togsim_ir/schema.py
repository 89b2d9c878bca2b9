"""The vocabulary in which `op_table` defines ops: kinds of type, operand and attribute."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum

from attrs import evolve, field, frozen
from mlir import ir

from togsim_ir.operations import integers_of, producer_of
from togsim_ir.transfer import TAG
from togsim_target import Core

type Faults = Iterator[str]
type Rule = Callable[[ir.Operation, Core], Faults]

# Each entry of an array may become a loop, and MLIR walks nested loops by recursion.
MAX_ARRAY_LENGTH = 32
INT32_MAX = (1 << 31) - 1
INT64_MAX = (1 << 63) - 1

_ELEMENT = r"(?:i8|i16|i32|i64|f16|bf16|f32|f64)"
_WIDTH = r"\[(?:1|2|4|8|16|32|64)\]"
DRAM_TYPE = re.compile(rf"memref<\d+x{_ELEMENT}>")
BUFFER_TYPE = re.compile(rf"memref<[1-9]\d*x[1-9]\d*x{_ELEMENT}>")
VECTOR_TYPE = re.compile(rf"vector<{_WIDTH}x(?:i1|{_ELEMENT})>")
REGISTER_TYPE = re.compile(rf"index|i1|!llvm\.ptr|{_ELEMENT}|{VECTOR_TYPE.pattern}")


@frozen
class Kind[T]:
    """A set of values or of attributes. Its `description` completes the sentence "It must ..."."""

    description: str
    admits: Callable[[T], bool]


def _typed(description: str, pattern: str) -> Kind[ir.Value]:
    compiled = re.compile(pattern)
    return Kind(description, lambda value: bool(compiled.fullmatch(str(value.type))))


def _comes_from(value: ir.Value, name: str) -> bool:
    producer = producer_of(value)
    return producer is not None and producer.name == name


INDEX = Kind[ir.Value]("be an index", lambda value: ir.IndexType.isinstance(value.type))
NUMBER = Kind[ir.Value]("be an index, and not a tag", lambda value: INDEX.admits(value) and not _comes_from(value, TAG))
FLAGS = Kind[ir.Value](f"come from {TAG}", lambda value: _comes_from(value, TAG))
BUFFER = Kind[ir.Value]("come from memref.get_global", lambda value: _comes_from(value, "memref.get_global"))
DRAM = _typed("be an argument of the kernel such as memref<64xf32>", DRAM_TYPE.pattern)
VECTOR = _typed("be a scalable vector of numbers, such as vector<[2]xf32>", rf"vector<{_WIDTH}x{_ELEMENT}>")
FLOATS = _typed("be a scalable vector of f32 or f64", rf"vector<{_WIDTH}x(?:f32|f64)>")


def vector_of(element: str) -> Kind[ir.Value]:
    return _typed(f"be a scalable vector of {element}", rf"vector<{_WIDTH}x{element}>")


def _range(least: int, greatest: int) -> str:
    if greatest == INT64_MAX:
        return "" if least < -INT64_MAX else f" of at least {least}"
    return f" from {least} to {greatest}"


def integer(least: int = -INT64_MAX - 1, greatest: int = INT64_MAX) -> Kind[ir.Attribute]:
    def admits(attribute: ir.Attribute) -> bool:
        if not ir.IntegerAttr.isinstance(attribute) or str(ir.IntegerAttr(attribute).type) != "i64":
            return False
        return least <= ir.IntegerAttr(attribute).value <= greatest

    return Kind(f"be an i64{_range(least, greatest)}", admits)


def integers(
    least: int = -INT64_MAX - 1, greatest: int = INT64_MAX, shortest: int = 1, longest: int = MAX_ARRAY_LENGTH
) -> Kind[ir.Attribute]:
    def admits(attribute: ir.Attribute) -> bool:
        if not ir.DenseI64ArrayAttr.isinstance(attribute):
            return False
        values = integers_of(attribute)
        return shortest <= len(values) <= longest and all(least <= value <= greatest for value in values)

    count = str(longest) if shortest == longest else f"{shortest} to {longest}"
    return Kind(f"be an array<i64> of {count} numbers{_range(least, greatest)}", admits)


def one_of(*choices: str) -> Kind[ir.Attribute]:
    spellings = [f'"{choice}"' for choice in choices]
    return Kind(f"be one of {', '.join(spellings)}", lambda attribute: str(attribute) in spellings)


def _is_affine_map(attribute: ir.Attribute) -> bool:
    return ir.AffineMapAttr.isinstance(attribute) and not re.search(r"(?:div|mod) (?![1-9])|-> \(\)", str(attribute))


BOOLEAN = Kind[ir.Attribute]("be true or false", lambda attribute: str(attribute) in ("true", "false"))
NAME = Kind[ir.Attribute](
    "be a string", lambda attribute: ir.StringAttr.isinstance(attribute) and str(attribute).endswith('"')
)
AFFINE_MAP = Kind[ir.Attribute]("be an affine map with a result, whose divisors are positive constants", _is_affine_map)
CHECKED_BY_MLIR = Kind[ir.Attribute]("be as MLIR defines it", lambda attribute: True)


@frozen
class Operands:
    """A run of operands, by their roles. `times` says how often an op's attributes call for it."""

    kinds: Mapping[str, Kind[ir.Value]]
    times: Callable[[ir.Operation], int] = lambda op: 1

    def repeated(self, times: Callable[[ir.Operation], int]) -> "Operands":
        return evolve(self, times=times)


@frozen
class Regions:
    """An op's regions. Each is one block that ends in `terminator`, except that the `optional` last ones may be absent.

    `arguments` are the block's types, or None where MLIR checks them.
    """

    count: int = 0
    terminator: str = ""
    optional: int = 0
    arguments: tuple[str, ...] | None = None


class Scope(Enum):
    """Where an op may stand. Each value completes the sentence "It must stand ..."."""

    MODULE = "at the top of the module"
    FUNCTION = "inside a function"
    CONTROL = "in the kernel, outside every compute tile"
    BLOCK_END = "last in a region that it can end"


@frozen(kw_only=True)
class OpDefinition:
    """What an op must look like. `operands` and `results` are None for MLIR's own ops, where MLIR checks them.

    Its `rules` relate its parts to each other and to the target, and may assume that all the rest holds of every op.
    """

    operands: Sequence[Operands] | None = None
    results: Sequence[Kind[ir.Value]] | None = None
    required: Mapping[str, Kind[ir.Attribute]] = field(factory=dict)
    optional: Mapping[str, Kind[ir.Attribute]] = field(factory=dict)
    regions: Regions = Regions()
    scope: Scope = Scope.FUNCTION
    rules: Sequence[Rule] = ()
