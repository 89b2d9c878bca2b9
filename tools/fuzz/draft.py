"""A program while it is written: its source, and the value of every name in it."""

import math
import random
from collections.abc import Sequence

import torch
from attrs import define, field

from tools.fuzz.conditioning import Kind, Unfit, Value, derive

MOST_ELEMENTS = 400_000

_PRELUDE = """import torch
import torch.nn.functional as F


def seeded(seed):
    return torch.Generator().manual_seed(seed)
"""
_NAMES: dict[str, object] = {}
exec(_PRELUDE, _NAMES)

_EXTENTS = (1, 1, 2, 3, 3, 4, 5, 7, 8, 9, 13, 16, 17, 31, 33, 64, 67, 129, 131, 257)


def require(condition: object) -> None:
    if not condition:
        raise Unfit


@define
class Draft:
    """Rules draw from `random`, and make up no extent above `longest`."""

    random: random.Random
    longest: int
    inputs: dict[str, str] = field(factory=dict)
    lines: list[str] = field(factory=list)
    values: list[Value] = field(factory=list)
    used: set[Value] = field(factory=set)

    def fork(self, seed: int) -> "Draft":
        """A copy to try a rule on."""
        contents = dict(self.inputs), list(self.lines), list(self.values), set(self.used)
        return Draft(random.Random(seed), self.longest, *contents)

    @property
    def computed(self) -> list[Value]:
        return [value for value in self.values if value.name not in self.inputs]

    def extent(self, most: int = MOST_ELEMENTS) -> int:
        return max(1, min(self.random.choice(_EXTENTS), self.longest, most))

    def axis(self, value: Value) -> int:
        require(value.shape)
        return self.random.randrange(len(value.shape))

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def tensor(self, shape: Sequence[int], dtype: torch.dtype) -> Value:
        """A new input. Most floats are small multiples of 1/4, on which arithmetic is exact."""
        shape, layout = list(shape), ""
        if len(shape) > 1 and self.chance(0.15):
            shape[-2:], layout = shape[:-3:-1], ".mT"
        elif shape and self.chance(0.1):
            shape[-1], layout = shape[-1] + 3, "[..., 2:-1]"
        rest = f"{tuple(shape)}, generator=seeded({self.random.randrange(1000)})"
        if not dtype.is_floating_point:
            bound = self.random.choice((5, 128, 2 ** (8 * dtype.itemsize - 2)))
            low, high = (0, 2) if dtype is torch.bool else (-bound, bound)
            return self.input(f"torch.randint({low}, {high}, {rest}).to({dtype}){layout}", shape)
        if self.chance(0.25):
            return self.input(f"torch.randn({rest}, dtype={dtype}){layout}", shape)
        low, high = self.random.choice(((-8, 9), (-8, 9), (-8, 0), (1, 9)))
        return self.input(f"torch.randint({low}, {high}, {rest}).div(4).to({dtype}){layout}", shape)

    def indices(self, shape: Sequence[int], low: int, high: int, dtype: torch.dtype = torch.int64) -> Value:
        seed = self.random.randrange(1000)
        return self.input(f"torch.randint({low}, {high}, {tuple(shape)}, generator=seeded({seed})).to({dtype})", shape)

    def distinct_indices(self, shape: Sequence[int], axis: int, bound: int) -> Value:
        """No index comes twice along `axis`, so a scatter has one right answer."""
        whole = (*shape[:axis], bound, *shape[axis + 1 :])
        order = f"torch.rand({whole}, generator=seeded({self.random.randrange(1000)})).argsort({axis})"
        return self.input(f"{order}.narrow({axis}, 0, {shape[axis]}).contiguous()", whole)

    def input(self, source: str, shape: Sequence[int]) -> Value:
        require(math.prod(shape) <= 2 * MOST_ELEMENTS)
        name = f"x{len(self.inputs)}"
        self.inputs[name] = source
        self.values.append(Value(name, eval(source, _NAMES)))
        return self.values[-1]

    def partner(self, value: Value, dtype: torch.dtype | None = None) -> Value:
        """An earlier value or a new input that broadcasts with this one."""
        dtype = dtype or value.dtype
        earlier = [
            other
            for other in self.values
            if other is not value
            and other.dtype is dtype
            and all(1 in pair or pair[0] == pair[1] for pair in zip(other.shape[::-1], value.shape[::-1], strict=False))
        ]
        if earlier and self.chance(0.6):
            return self.random.choice(earlier)
        shape = [1 if self.chance(0.25) else size for size in value.shape]
        return self.tensor(shape[self.chance(0.2) :], dtype)

    def step(self, kind: Kind, template: str, *operands: Value) -> Value:
        """Adds a line. In `template`, {0} is the first operand."""
        parameters = [f"p{number}" for number in range(len(operands))]
        function = eval(f"lambda {', '.join(parameters)}: {template.format(*parameters)}", _NAMES)

        def bounded(*tensors: torch.Tensor) -> torch.Tensor:
            result: torch.Tensor = function(*tensors)
            require(0 < result.numel() <= MOST_ELEMENTS)
            return result

        value = derive(f"v{len(self.lines)}", bounded, operands, kind)
        self.lines.append(f"{value.name} = {template.format(*(operand.name for operand in operands))}")
        self.values.append(value)
        self.used.update(operands)
        return value

    def source(self, outputs: Sequence[Value]) -> str:
        """A model file."""
        body = "".join(f"    {line}\n" for line in self.lines)
        returned = "".join(f"{value.name}, " for value in outputs).rstrip()
        inputs = "".join(f"    {source},\n" for source in self.inputs.values())
        model = f"def model({', '.join(self.inputs)}):\n{body}    return ({returned})\n"
        return f"{_PRELUDE}\n\n{model}\n\ninputs = (\n{inputs})\n"
