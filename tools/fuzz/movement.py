"""Rules that move data: views, pads, gathers and scatters."""

import math

import torch

from tools.fuzz.conditioning import Kind, Value
from tools.fuzz.draft import Draft, require


def _resized(x: Value, axis: int, size: int) -> tuple[int, ...]:
    return (*x.shape[:axis], size, *x.shape[axis + 1 :])


def _subscript(axis: int, index: str) -> str:
    return f"{{0}}[{':, ' * axis}{index}]"


def permute(draft: Draft, x: Value) -> Value:
    require(len(x.shape) > 1)
    order = tuple(draft.random.sample(range(len(x.shape)), len(x.shape)))
    return draft.step(Kind.MOVE, f"{{0}}.permute{order}{'.contiguous()' if draft.chance(0.4) else ''}", x)


def reshape(draft: Draft, x: Value) -> Value:
    shape, rest = [], math.prod(x.shape)
    for _ in range(draft.random.randrange(4)):
        shape.append(draft.random.choice([size for size in range(1, min(rest, 300) + 1) if rest % size == 0]))
        rest //= shape[-1]
    return draft.step(Kind.MOVE, f"{{0}}.reshape({(*shape, rest)})", x)


def cut(draft: Draft, x: Value) -> Value:
    axis = draft.axis(x)
    size = x.shape[axis]
    start = draft.random.randint(0, size // 2)
    index = f"{start}:{draft.random.randint(start + 1, size)}:{draft.random.choice((1, 1, 2, 3))}"
    return draft.step(Kind.MOVE, _subscript(axis, str(start) if draft.chance(0.2) else index), x)


def rearrange(draft: Draft, x: Value) -> Value:
    axis = draft.axis(x)
    size = x.shape[axis]
    templates = (
        f"{{0}}.flip({axis})",
        f"{{0}}.roll({draft.random.randint(-size, size)}, {axis})",
        f"{{0}}.repeat_interleave({draft.extent(5)}, {axis})",
        f"{{0}}.repeat({tuple(draft.extent(3) if other == axis else 1 for other in range(len(x.shape)))})",
        f"{{0}}.unsqueeze({axis}).expand({(*x.shape[:axis], draft.extent(17), *x.shape[axis:])})",
        f"{{0}}.unfold({axis}, {draft.extent(min(size, 4))}, {draft.extent(3)})",
    )
    return draft.step(Kind.MOVE, draft.random.choice(templates), x)


def pad(draft: Draft, x: Value) -> Value:
    require(x.shape)
    if x.dtype.is_floating_point and 2 <= len(x.shape) <= 4 and draft.chance(0.4):
        sizes = x.shape[:0:-1][: max(1, len(x.shape) - 2)]
        margins = tuple(draft.random.randint(0, min(3, size - 1)) for size in sizes for _ in range(2))
        mode = draft.random.choice(("reflect", "replicate", "circular"))
        return draft.step(Kind.MOVE, f"F.pad({{0}}, {margins}, {mode!r})", x)
    sizes = x.shape[::-1][: draft.axis(x) + 1]
    margins = tuple(draft.random.choice((0, 0, 1, 2, 5, -(size > 2))) for size in sizes for _ in range(2))
    return draft.step(Kind.MOVE, f"F.pad({{0}}, {margins}, value={draft.random.choice((0, 0, 1, 3))})", x)


def concatenate(draft: Draft, x: Value) -> Value:
    axis = draft.axis(x)
    parts = [x, *(draft.tensor(_resized(x, axis, draft.extent()), x.dtype) for _ in range(draft.random.randint(1, 2)))]
    order = draft.random.choice(([], ["{0}"])) + [f"{{{number}}}" for number in range(len(parts))]
    draft.random.shuffle(order)
    return draft.step(Kind.MOVE, f"torch.cat([{', '.join(order)}], {axis})", *parts)


def _indices(draft: Draft, shape: tuple[int, ...], bound: int, wrapping: bool = False) -> Value:
    """Indices below `bound`: an input, or computed, or gathered themselves."""
    low, way = -bound if wrapping and draft.chance(0.5) else 0, draft.random.randrange(5)
    if way == 0:
        return draft.step(Kind.MOVE, f"{{0}} % {bound}", draft.indices(shape, -999, 999))
    if way == 1:
        length = draft.extent()
        return draft.step(Kind.MOVE, "{0}[{1}]", draft.indices((length,), low, bound), draft.indices(shape, 0, length))
    return draft.indices(shape, low, bound, torch.int32 if wrapping and way == 2 else torch.int64)


def gather(draft: Draft, x: Value) -> Value:
    axis = draft.axis(x)
    size, count, way = x.shape[axis], draft.extent(), draft.random.randrange(4)
    if way == 0:
        return draft.step(Kind.MOVE, f"{{0}}.gather({axis}, {{1}})", x, _indices(draft, _resized(x, axis, count), size))
    if way == 1:
        return draft.step(Kind.MOVE, f"{{0}}.index_select({axis}, {{1}})", x, _indices(draft, (count,), size))
    shape = (count,) if draft.chance(0.7) else (draft.extent(5), count)
    first = _indices(draft, shape, size, wrapping=True)
    if way == 2 or axis + 1 == len(x.shape):
        return draft.step(Kind.MOVE, _subscript(axis, "{1}"), x, first)
    other = draft.random.randrange(axis + 1, len(x.shape))
    second = _indices(draft, (count,), x.shape[other], wrapping=True)
    return draft.step(Kind.MOVE, _subscript(axis, f"{{1}}, {':, ' * (other - axis - 1)}{{2}}"), x, first, second)


def look_up(draft: Draft, x: Value) -> Value:
    """The latest value is the index."""
    require(x.dtype in (torch.int64, torch.int32))
    rows = draft.extent()
    table = draft.tensor((rows, draft.extent(9))[: draft.random.randint(1, 2)], torch.float32)
    return draft.step(Kind.MOVE, f"{{1}}[{{0}} % {rows}]", x, table)


def _scatter_operands(draft: Draft, x: Value, axis: int, size: int) -> tuple[Value, Value]:
    """The destination and the source, of which `x` is either; the other has `size` along the axis."""
    other = draft.tensor(_resized(x, axis, size), x.dtype)
    return (x, other) if draft.chance(0.5) else (other, x)


def scatter(draft: Draft, x: Value) -> Value:
    axis = draft.axis(x)
    source, destination = sorted(_scatter_operands(draft, x, axis, draft.extent()), key=lambda each: each.shape[axis])
    bound = destination.shape[axis]
    if draft.chance(0.5):
        verb, indices = "scatter", draft.distinct_indices(source.shape, axis, bound)
    else:
        verb, indices = "index_copy", draft.distinct_indices((source.shape[axis],), 0, bound)
    return draft.step(Kind.MOVE, f"{{0}}.{verb}({axis}, {{1}}, {{2}})", destination, indices, source)


def accumulate(draft: Draft, x: Value) -> Value:
    require(x.dtype is not torch.bool)
    way = draft.random.randrange(3)
    axis = draft.axis(x) * (way > 0)
    destination, source = _scatter_operands(draft, x, axis, draft.extent())
    template = (
        "{0}.index_put(({1},), {2}, accumulate=True)",
        f"{{0}}.index_add({axis}, {{1}}, {{2}})",
        f"{{0}}.scatter_add({axis}, {{1}}, {{2}})",
    )[way]
    shape = source.shape if way == 2 else (source.shape[axis],)
    indices = _indices(draft, shape, destination.shape[axis], wrapping=way == 0)
    return draft.step(Kind.ACCUMULATION, template, destination, indices, source)


def overwrite(draft: Draft, x: Value) -> Value:
    """Replaces a slice."""
    axis = draft.axis(x)
    size = x.shape[axis]
    start, step = draft.random.randrange(size), draft.random.choice((1, 1, 2, 3))
    stop = draft.random.randint(start + 1, size)
    source = draft.tensor(_resized(x, axis, len(range(start, stop, step))), x.dtype)
    return draft.step(Kind.MOVE, f"{{0}}.slice_scatter({{1}}, {axis}, {start}, {stop}, {step})", x, source)
