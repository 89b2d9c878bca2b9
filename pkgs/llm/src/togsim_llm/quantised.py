"""Linear layers and experts whose weights are stored narrow. The compiler widens them on their way into the arrays."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.pytorch_utils import Conv1D

from togsim_llm.formats import Format, Scheme
from togsim_target import Error

_E4M3, _E8M0 = torch.float8_e4m3fn, torch.float8_e8m0fnu
_CODES = {"fp8": _E4M3, "mxfp8": _E4M3, "int8": torch.int8}
_SCALES = {"fp8": torch.float32, "mxfp8": _E8M0, "mxfp4": _E8M0, "nvfp4": _E4M3}
_LARGEST = {_E4M3: 448.0, torch.int8: 127.0}
_EXPERTS_MATRICES = ("gate_up_proj", "up_proj", "down_proj")
# A decode step multiplies by this matrix of latent attention both ways, so a server keeps it wide.
_ABSORBED = "kv_b_proj"


def narrowed(x: Tensor, dtype: torch.dtype) -> Tensor:
    """The nearest numbers of fp8 or int8."""
    return (x if dtype.is_floating_point else x.round()).clamp(-_LARGEST[dtype], _LARGEST[dtype]).to(dtype)


class QuantisedLinear(nn.Module):
    """Matrices of ... x outputs x inputs, without contents. The 4-bit codes of neighbouring inputs share a byte."""

    codes: Tensor
    scales: Tensor
    zero_points: Tensor | None
    tensor_scale: Tensor | None

    def __init__(self, like: Tensor, bias: Tensor | None, format: Format) -> None:
        super().__init__()
        *experts, outputs, inputs = like.shape
        self.dtype, self.bias, self.kind = like.dtype, bias, format.kind
        # Each row of an expert has its block's scale, or a step would spread the scales of all experts, used or not.
        self.rows, self.group = 1 if experts else format.rows, min(inputs, format.group or inputs)
        scale_dtype = like.dtype if self.rows < format.rows else _SCALES.get(format.kind, like.dtype)
        # Only one scale a row lets both operands go through the arrays narrow, and at their full depth.
        is_plain = not (format.is_packed or format.group or format.has_zero_points or experts)
        self.narrows_inputs = format.narrow_activations and is_plain
        codes = (*experts, outputs, inputs // 2 if format.is_packed else inputs)
        scales = (*experts, -(-outputs // self.rows), -(-inputs // self.group))
        self.register_buffer("codes", like.new_empty(codes, dtype=_CODES.get(format.kind, torch.uint8)))
        self.register_buffer("scales", like.new_empty(scales, dtype=scale_dtype))
        self.register_buffer(
            "zero_points", like.new_empty(scales, dtype=torch.int8) if format.has_zero_points else None
        )
        self.register_buffer("tensor_scale", like.new_empty(()) if format.kind == "nvfp4" else None)

    @property
    def weight(self) -> Tensor:
        return self.dequantised() if self.tensor_scale is None else self.dequantised() * self.tensor_scale

    def dequantised(self) -> Tensor:
        """Without the scale of the whole tensor, which `rescaled` applies to a product."""
        codes = self.codes
        if codes.dtype is torch.uint8:
            codes = torch.stack([codes & 15, codes >> 4], -1).flatten(-2)
        numbers = (_e2m1(codes) if self.kind in ("mxfp4", "nvfp4") else codes).to(self.dtype)
        if self.zero_points is not None:
            numbers = numbers - self._spread(self.zero_points, numbers)
        elif self.kind == "int4":
            numbers = numbers - 8
        return numbers * self._spread(self.scales, numbers)

    def _spread(self, values: Tensor, numbers: Tensor) -> Tensor:
        outputs, inputs = numbers.shape[-2:]
        values = values.to(self.dtype)
        values = values.repeat_interleave(self.rows, -2)[..., :outputs, :] if self.rows > 1 else values
        return values.repeat_interleave(self.group, -1)[..., :inputs] if self.group < inputs else values

    def rescaled(self, product: Tensor) -> Tensor:
        return product if self.tensor_scale is None else product * self.tensor_scale

    def forward(self, x: Tensor) -> Tensor:
        if self.narrows_inputs:
            scale = x.abs().amax(-1, True).float().clamp(min=1e-12) / _LARGEST[self.codes.dtype]
            x = narrowed(x / scale, self.codes.dtype).to(x.dtype) * scale.to(x.dtype)
        product = self.rescaled(functional.linear(x, self.dequantised()))
        return product if self.bias is None else product + self.bias


def _e2m1(codes: Tensor) -> Tensor:
    """Its bits go to their places in an fp16, whose exponent has a bias that is 14 more."""
    wide = codes.short()
    return ((wide & 8) << 12 | (wide & 7) << 9).view(torch.float16).float() * 2**14


def _matrices(model: Any) -> Iterator[tuple[str, nn.Module, str, Tensor, Tensor | None]]:
    """Each with its name, its owner, its name there, and its bias. One that the embeddings share is left out."""
    uses = Counter(id(parameter) for _, parameter in model.named_parameters(remove_duplicate=False))
    for path, owner in list(model.named_modules()):
        for name, child in list(owner.named_children()):
            if type(child) in (nn.Linear, Conv1D) and name != _ABSORBED and uses[id(child.weight)] == 1:
                weight = child.weight.T if isinstance(child, Conv1D) else child.weight
                yield f"{path}.{name}".lstrip("."), owner, name, weight, child.bias
        for name in _EXPERTS_MATRICES if hasattr(owner, "routes") else ():
            if (weight := getattr(owner, name, None)) is not None:
                yield f"{path}.{name}", owner, name, weight.mT if owner.is_transposed else weight, None


def quantise(model: Any, scheme: Scheme) -> list[str]:
    """Replaces the matrices that the scheme names, once the experts are taken over. Returns notes on what it did."""
    formats, stay_wide = dict[str, None](), False
    for path, owner, name, weight, bias in _matrices(model) if scheme.rules else ():
        if format := scheme.format_of(path):
            if format.is_packed and weight.shape[-1] % 2:
                raise Error(f"{path} has {weight.shape[-1]} inputs, and {format.kind} packs them in pairs")
            delattr(owner, name)
            owner.add_module(name, layer := QuantisedLinear(weight, bias, format))
            formats[str(format)] = None
            stay_wide |= format.narrow_activations and not layer.narrows_inputs
    if not formats:
        return ["The quantisation names no matrix of this model, so all keep their type."] if scheme.rules else []
    narrow = sum(x.nbytes for each in model.modules() if isinstance(each, QuantisedLinear) for x in each.buffers())
    whole = sum(x.nbytes for x in (*model.parameters(), *model.buffers()))
    notes = [f"{narrow / whole:.0%} of the weights' bytes are {' or '.join(formats)}.", *scheme.notes]
    if stay_wide:
        notes.append(
            "The checkpoint also quantises activations. Here they keep their type before experts, and before weights "
            "that have groups, blocks or 4 bits, which are widened to it."
        )
    return notes
