"""Rules that compute. Each takes the latest value, adds lines to the draft, and returns the new latest value."""

import math

import torch

from tools.fuzz.conditioning import Kind, Value
from tools.fuzz.draft import MOST_ELEMENTS, Draft, require

FLOATS = (torch.float32, torch.float16, torch.bfloat16, torch.float64)
INTEGERS = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)
DTYPES = (*FLOATS, *INTEGERS, torch.bool)

type Choices = tuple[tuple[Kind, str], ...]


def _all(kind: Kind, *templates: str) -> Choices:
    return tuple((kind, template) for template in templates)


_NUMBER_UNARY = (
    *_all(Kind.MOVE, "-{0}", "{0}.abs()", "{0}.relu()", "{0}.clamp(1, 3)"),
    *_all(Kind.POLYNOMIAL, "{0} + 1", "{0} * 3", "{0} * -2 + 5"),
    *_all(Kind.DECISION, "{0}.sign()", "{0} > 0", "{0} != 1"),
)
_FLOAT_UNARY = (
    *_all(Kind.SMOOTH, "{0}.exp()", "{0}.tanh()", "{0}.sigmoid()", "{0}.sin()", "{0}.erf()", "F.gelu({0})", "{0} / 3"),
    *_all(Kind.SMOOTH, "F.silu({0})", "{0}.abs().log1p()", "({0}.abs() + 1).rsqrt()", "{0}.square()"),
    *_all(Kind.DECISION, "{0}.floor()", "{0}.round()", "{0}.ceil()"),
)
_INTEGER_UNARY = _all(Kind.MOVE, "~{0}", "{0} >> 2", "{0} << 3", "{0} // 7", "{0} % 5", "{0} & 11")
_NUMBER_BINARY = (
    *_all(Kind.POLYNOMIAL, "{0} + {1}", "{1} + {0}", "{0} - {1}", "{0} * {1}", "{1} * {0}"),
    *_all(Kind.MOVE, "torch.maximum({0}, {1})", "torch.minimum({0}, {1})"),
    *_all(Kind.DECISION, "{0} < {1}", "{0} == {1}"),
)
_FLOAT_BINARY = _all(Kind.SMOOTH, "{0} / ({1}.abs() + 1)")
_INTEGER_BINARY = _all(Kind.MOVE, "{0} ^ {1}", "{0} // (({1} & 15) + 1)", "{0} % (({1} & 15) - 17)")


def _pick(
    draft: Draft, x: Value, numbers: Choices, floats: Choices, integers: Choices, bools: Choices
) -> tuple[Kind, str]:
    if x.dtype is torch.bool:
        return draft.random.choice(bools)
    return draft.random.choice(numbers + (floats if x.dtype.is_floating_point else integers))


def unary(draft: Draft, x: Value) -> Value:
    return draft.step(*_pick(draft, x, _NUMBER_UNARY, _FLOAT_UNARY, _INTEGER_UNARY, _all(Kind.MOVE, "~{0}")), x)


def binary(draft: Draft, x: Value) -> Value:
    logic = _all(Kind.MOVE, "{0} & {1}", "{0} | {1}", "{0} ^ {1}")
    return draft.step(*_pick(draft, x, _NUMBER_BINARY, _FLOAT_BINARY, _INTEGER_BINARY, logic), x, draft.partner(x))


def where(draft: Draft, x: Value) -> Value:
    if x.dtype is torch.bool:
        dtype = draft.random.choice(DTYPES)
        return draft.step(Kind.MOVE, "torch.where({0}, {1}, {2})", x, draft.partner(x, dtype), draft.partner(x, dtype))
    return draft.step(Kind.MOVE, "torch.where({0}, {1}, {2})", draft.partner(x, torch.bool), x, draft.partner(x))


def cast(draft: Draft, x: Value) -> Value:
    dtype = draft.random.choice([other for other in DTYPES if other is not x.dtype])
    if x.dtype.is_floating_point and dtype in INTEGERS:
        # A float beyond the integer's range converts to no defined value.
        return draft.step(Kind.DECISION, f"{{0}}.clamp({-100 if dtype.is_signed else 0}, 100).to({dtype})", x)
    if not x.dtype.is_floating_point and dtype.is_floating_point:
        return draft.step(Kind.MOVE, f"({{0}} & 7).to({dtype})" if x.dtype in INTEGERS else f"{{0}}.to({dtype})", x)
    return draft.step(Kind.POLYNOMIAL, f"{{0}}.to({dtype})", x)


def reduce(draft: Draft, x: Value) -> Value:
    axis = draft.axis(x)
    axes = tuple(sorted({axis, *(other for other in range(len(x.shape)) if draft.chance(0.25))}))
    keep = f"keepdim={draft.chance(0.6)})"
    several, one = f"({axes}, {keep}", f"({axis}, {keep}"
    numbers = (
        *_all(Kind.POLYNOMIAL, "{0}.sum" + several, "{0}.sum" + one),
        *_all(Kind.MOVE, "{0}.amax" + several, "{0}.amin" + several, f"{{0}}.max{one}.values"),
        *_all(Kind.DECISION, "{0}.argmax" + one, f"{{0}}.min{one}.indices", "{0}.argmin()"),
    )
    floats = _all(Kind.SMOOTH, "{0}.mean" + several, "{0}.var" + several, "{0}.std" + one, "{0}.logsumexp" + one)
    integers = _all(Kind.MOVE, f"({{0}} | 1).prod{one}")
    bools = _all(Kind.MOVE, "{0}.any" + one, "{0}.all" + one, "{0}.sum" + several)
    kind, template = _pick(draft, x, numbers, floats, integers, bools)
    require(math.prod(x.shape[each] for each in axes) > 1 or ".var" not in template)
    require(x.shape[axis] > 1 or ".std" not in template)
    return draft.step(kind, template, x)


def normalize(draft: Draft, x: Value) -> Value:
    require(x.dtype.is_floating_point)
    axis = draft.axis(x)
    templates = [f"{{0}}.softmax({axis})", f"{{0}}.log_softmax({axis})", f"F.layer_norm({{0}}, {x.shape[axis:]})"]
    return draft.step(Kind.SMOOTH, draft.random.choice(templates), x)


def matmul(draft: Draft, x: Value) -> Value:
    require(x.shape)
    *outer, depth = x.shape
    width = draft.extent(MOST_ELEMENTS // max(depth, math.prod(outer)))
    if depth <= draft.longest and draft.chance(0.25):
        # The result has its operand's shape, so that a later step can add the two.
        width = depth
    if x.dtype is torch.int8 and len(outer) == 1:
        return draft.step(
            Kind.MOVE, "torch._int_mm({0}.contiguous(), {1}.contiguous())", x, draft.tensor((depth, width), x.dtype)
        )
    require(x.dtype.is_floating_point)
    batch = outer[:-1] if draft.chance(0.5) else []
    if outer and draft.chance(0.25):
        return draft.step(Kind.POLYNOMIAL, "{1} @ {0}", x, draft.tensor((*batch, width, outer[-1]), x.dtype))
    if draft.chance(0.3):
        weight, bias = draft.tensor((width, depth), x.dtype), draft.tensor((width,), x.dtype)
        return draft.step(Kind.POLYNOMIAL, "F.linear({0}, {1}, {2})", x, weight, bias)
    return draft.step(Kind.POLYNOMIAL, "{0} @ {1}", x, draft.tensor((*batch, depth, width), x.dtype))


def rescale(draft: Draft, x: Value) -> Value:
    """Brings large values back to about 1, so that matmuls can follow one another."""
    require(x.dtype.is_floating_point and (peak := float(x.tensor.abs().max())) > 16)
    return draft.step(Kind.POLYNOMIAL, f"{{0}} / {2 ** int(math.log2(peak))}", x)


def join(draft: Draft, x: Value) -> Value:
    """Uses an earlier result again, as a residual connection, a gate or attention does."""
    others = [other for other in draft.computed if other is not x and other.dtype is x.dtype and other.shape]
    require(others and x.shape and x.dtype is not torch.bool)
    other = draft.random.choice(others)
    templates = ["{0} - {1}.flatten()[-1]", "{0} + {1}.amax()"]
    if other.shape == x.shape:
        templates += ["{0} + {1}", "{0} * {1}"] * 3
    if other.shape[:-1] == x.shape[:-1]:
        templates += ["torch.cat([{0}, {1}], -1)", "{0} * {1}.amax(-1, keepdim=True)"]
    if x.dtype.is_floating_point and len(other.shape) > 1 and other.shape[:-2] in ((), x.shape[:-2]):
        for template, (depth, width) in {"{0} @ {1}": other.shape[-2:], "{0} @ {1}.mT": other.shape[:-3:-1]}.items():
            templates += [template] * 4 * (depth == x.shape[-1] and math.prod(x.shape[:-1]) * width <= MOST_ELEMENTS)
    return draft.step(Kind.POLYNOMIAL, draft.random.choice(templates), x, other)


def _images(draft: Draft, x: Value) -> Value:
    require(x.dtype.is_floating_point and 2 <= len(x.shape) <= 4)
    return x if len(x.shape) == 4 else draft.step(Kind.MOVE, f"{{0}}[{'None, ' * (4 - len(x.shape))}...]", x)


def _pair(draft: Draft, *choices: int) -> tuple[int, int]:
    return draft.random.choice(choices), draft.random.choice(choices)


def convolve(draft: Draft, x: Value) -> Value:
    x = _images(draft, x)
    channels = x.shape[1]
    window, stride = _pair(draft, 1, 2, 3, 3, 5), _pair(draft, 1, 1, 2, 3)
    padding, dilation = _pair(draft, 0, 1, 2), _pair(draft, 1, 1, 1, 2)
    for size, taps, margin, gap in zip(x.shape[2:], window, padding, dilation, strict=True):
        require(size + 2 * margin > (taps - 1) * gap)
    groups = draft.random.choice([1, 1, *(count for count in (2, 3, channels) if channels % count == 0)])
    filters = groups * draft.extent(33 if groups == 1 else 3)
    operands = [x, draft.tensor((filters, channels // groups, *window), x.dtype)]
    operands += [draft.tensor((filters,), x.dtype)] if draft.chance(0.5) else []
    bias = "{2}" if len(operands) == 3 else "None"
    template = f"F.conv2d({{0}}, {{1}}, {bias}, {stride}, {padding}, {dilation}, {groups})"
    return draft.step(Kind.POLYNOMIAL, template, *operands)


def pool(draft: Draft, x: Value) -> Value:
    x = _images(draft, x)
    window, stride = _pair(draft, 1, 2, 3, 3), _pair(draft, 1, 2, 2, 3)
    padding = tuple(draft.random.randint(0, taps // 2) for taps in window)
    require(all(size + 2 * margin >= taps for size, margin, taps in zip(x.shape[2:], padding, window, strict=True)))
    arguments = f"{{0}}, {window}, {stride}, {padding}, ceil_mode={draft.chance(0.3)}"
    choices = (
        (Kind.MOVE, f"F.max_pool2d({arguments})"),
        (Kind.SMOOTH, f"F.avg_pool2d({arguments}, count_include_pad={draft.chance(0.5)})"),
    )
    return draft.step(*draft.random.choice(choices), x)
