"""The layers of a SCALE-Sim topology as a model, and their rows of results."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from togsim_command.topology_file import DTYPES, Convolution, Gemm, Layer
from togsim_executor import require_memory
from togsim_report import Report, Timing, Utilisation, cell_cycles


class _Layer(nn.Module):
    def __init__(self, layer: Layer, weights: Tensor) -> None:
        super().__init__()
        self.weights = nn.Parameter(weights, requires_grad=False)
        self.stride = layer.stride if isinstance(layer, Convolution) else None
        self.groups = layer.channels if isinstance(layer, Convolution) and layer.is_depthwise else 1

    def forward(self, x: Tensor) -> Tensor:
        if self.stride is None:
            return x @ self.weights
        return functional.conv2d(x, self.weights, stride=self.stride, groups=self.groups)


class Layers(nn.Module):
    """Each layer has an input of its own, and is a graph of its own."""

    def __init__(self, layers: dict[str, nn.Module]) -> None:
        super().__init__()
        # A layer may have any name, also that of a module's method.
        self._modules.update(layers)

    @torch.compiler.disable(recursive=False)  # type: ignore[no-untyped-call, untyped-decorator]
    def forward(self, *inputs: Tensor) -> list[Tensor]:
        outputs = []
        for layer, x in zip(self.children(), inputs, strict=True):
            outputs.append(layer(x))
        return outputs


def _shapes(layer: Layer) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Of its input and its weights. Those of a convolution have their channels last, as SCALE-Sim's do."""
    if isinstance(layer, Gemm):
        return (layer.m, layer.k), (layer.k, layer.n)
    groups = layer.channels if layer.is_depthwise else 1
    filters = (groups * layer.filters, layer.filter_height, layer.filter_width, layer.channels // groups)
    return (1, layer.height, layer.width, layer.channels), filters


def topology_model(layers: Sequence[Layer], type_name: str, with_values: bool) -> tuple[Layers, tuple[Tensor, ...]]:
    dtype: torch.dtype = getattr(torch, DTYPES[type_name])
    if with_values:
        elements = sum(math.prod(shape) for layer in layers for shape in _shapes(layer))
        require_memory(elements * dtype.itemsize, "the layers' values")
    generator = torch.Generator().manual_seed(0)

    def tensor(shape: tuple[int, ...]) -> Tensor:
        x = torch.empty(shape, dtype=dtype, device="cpu" if with_values else "meta")
        if with_values:
            x = x.normal_(generator=generator) if dtype.is_floating_point else x.random_(-3, 4, generator=generator)
        return x.permute(0, 3, 1, 2) if x.ndim == 4 else x

    modules: dict[str, nn.Module] = {layer.name: _Layer(layer, tensor(_shapes(layer)[1])) for layer in layers}
    return Layers(modules), tuple(tensor(_shapes(layer)[0]) for layer in layers)


def layer_rows(layers: Sequence[Layer], report: Report) -> list[dict[str, Any]]:
    rows, subtotals = [], report.by_module
    for layer in layers:
        kernels = [kernel for kernel in report.kernels if kernel.module == layer.name]
        macs = sum(kernel.macs for kernel in kernels)
        row: dict[str, Any] = {"layer": layer.name, "macs": macs}
        if timings := [kernel.timing for kernel in kernels if kernel.timing]:
            total = Timing.total(timings, sum(timing.cycles for timing in timings))
            used = Utilisation.of(total, cell_cycles(kernels, report.target), report.target)
            row |= {
                "cycles": total.cycles,
                "time_ns": total.cycles * 1000 / report.target.core_freq_mhz,
                "energy_j": subtotals[layer.name].energy_j,
                "dram_read_bytes": total.read_bytes,
                "dram_write_bytes": total.write_bytes,
                "array_utilisation": used.array,
                "dram_utilisation": used.dram,
            }
        rows.append(row)
    return rows
