"""The PyTorch program that each kind of measured row stands for. Its parameters are the row's columns."""

import inspect
from collections.abc import Callable, Collection, Mapping
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from togsim_validation.attention import Case, decoder_attention, decoder_layer, encoder_attention, written_out


def _images(*shape: int) -> Tensor:
    return torch.empty(shape, memory_format=torch.channels_last)


class _EncoderBlock(nn.Module):
    def __init__(self, heads: int, head_dim: int, hidden: int, ffn: int) -> None:
        super().__init__()
        self.heads = heads
        self.projections = nn.ModuleList(nn.Linear(hidden, heads * head_dim) for _ in range(3))
        self.output = nn.Linear(heads * head_dim, hidden)
        self.feed_forward = nn.Sequential(nn.Linear(hidden, ffn), nn.ReLU(), nn.Linear(ffn, hidden))
        self.norms = nn.ModuleList(nn.LayerNorm(hidden) for _ in range(2))

    def forward(self, x: Tensor) -> Any:
        attended = written_out(*(each(x).unflatten(-1, (self.heads, -1)).transpose(1, 2) for each in self.projections))
        x = self.norms[0](x + self.output(attended.transpose(1, 2).flatten(2)))
        return self.norms[1](x + self.feed_forward(x))


def _gemm(m: int, k: int, n: int) -> Case:
    return torch.mm, (torch.empty(m, k), torch.empty(k, n))


def _conv(batch: int, h: int, w: int, c_in: int, c_out: int, kernel: int, stride: int = 1, pad: int = 0) -> Case:
    def convolve(x: Tensor, weights: Tensor) -> Tensor:
        return functional.conv2d(x, weights, stride=stride, padding=pad)

    return convolve, (_images(batch, c_in, h, w), _images(c_out, c_in, kernel, kernel))


def _conv_by_outputs(
    batch: int, c_in: int, c_out: int, out_p: int, out_q: int, kernel_r: int, kernel_s: int, stride: int = 1
) -> Case:
    """Without padding. The weights have their output channels last, as Gemmini's do."""
    sizes = ((outputs - 1) * stride + taps for outputs, taps in ((out_p, kernel_r), (out_q, kernel_s)))
    weights = torch.empty(kernel_r, kernel_s, c_in, c_out).permute(3, 2, 0, 1)
    return lambda x, w: functional.conv2d(x, w, stride=stride), (_images(batch, c_in, *sizes), weights)


def _gemm_by_outputs(c_in: int, c_out: int, out_p: int, out_q: int = 1, batch: int = 1) -> Case:
    return _gemm(batch * out_p * out_q, c_in, c_out)


def _layernorm(rows: int, cols: int) -> Case:
    return nn.LayerNorm(cols), (torch.empty(rows, cols),)


def _softmax(rows: int, cols: int) -> Case:
    return nn.Softmax(-1), (torch.empty(rows, cols),)


def _attention(heads: int, seq: int, head_dim: int, batch: int = 1) -> Case:
    return written_out, tuple(torch.empty(batch * heads, seq, head_dim) for _ in range(3))


def _encoder_block(heads: int, seq: int, head_dim: int, hidden: int, ffn: int, batch: int = 1) -> Case:
    return _EncoderBlock(heads, head_dim, hidden, ffn), (torch.empty(batch, seq, hidden),)


def _resnet(name: str) -> Callable[..., Case]:
    def make(h: int, w: int, batch: int = 1) -> Case:
        model = import_module("torchvision.models").get_model(name).eval()
        return model.to(memory_format=torch.channels_last), (_images(batch, 3, h, w),)

    return make


def _ffn_gated(tokens: int, hidden: int, intermediate: int) -> Case:
    def gated(x: Tensor, gate_and_up: Tensor, down: Tensor) -> Tensor:
        gate, up = (x @ gate_and_up).chunk(2, -1)
        return (functional.silu(gate) * up) @ down

    shapes = (tokens, hidden), (hidden, 2 * intermediate), (intermediate, hidden)
    return gated, tuple(map(torch.empty, shapes))


def _ffn_erf(tokens: int, hidden: int, intermediate: int) -> Case:
    def biased(x: Tensor, up: Tensor, up_bias: Tensor, down: Tensor, down_bias: Tensor) -> Tensor:
        return torch.addmm(down_bias, functional.gelu(torch.addmm(up_bias, x, up)), down)

    shapes = (tokens, hidden), (hidden, intermediate), (intermediate,), (intermediate, hidden), (hidden,)
    return biased, tuple(map(torch.empty, shapes))


PROGRAMS: Mapping[str, Callable[..., Case]] = {
    "gemm": _gemm,
    "conv": _conv,
    "layernorm": _layernorm,
    "softmax": _softmax,
    "attention": _attention,
    "encoder_block": _encoder_block,
    "attn_enc": encoder_attention,
    "attn_dec": decoder_attention,
    "decoder_layer": decoder_layer,
    "ffn_gated": _ffn_gated,
    "ffn_erf": _ffn_erf,
    **{f"resnet{layers}": _resnet(f"resnet{layers}") for layers in (18, 34, 50, 101, 152)},
}


# A table may give these by the sizes of their outputs, as Timeloop does. It then has this column.
_BY_OUTPUTS: Mapping[str, Callable[..., Case]] = {"gemm": _gemm_by_outputs, "conv": _conv_by_outputs}
_OUTPUT_COLUMN = "out_p"


def _program(op: str, given: Collection[str]) -> Callable[..., Case]:
    return _BY_OUTPUTS[op] if _OUTPUT_COLUMN in given and op in _BY_OUTPUTS else PROGRAMS[op]


def columns_of(op: str, given: Collection[str]) -> dict[str, bool]:
    """The columns that the op reads in a row that has the `given` ones, and whether each is required."""
    parameters = inspect.signature(_program(op, given)).parameters
    return {name: each.default is each.empty for name, each in parameters.items()}


def build(op: str, sizes: Mapping[str, int], dtype: torch.dtype) -> Case:
    """On the meta device."""
    with torch.device("meta"):
        model, inputs = _program(op, sizes)(**sizes)
    return model.to(dtype) if isinstance(model, nn.Module) else model, tuple(each.to(dtype) for each in inputs)
