"""The programs that the benchmarks run, all in fp32 with seeded random weights."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from attrs import frozen

from examples import resnet18 as example


@frozen(eq=False)
class Workload:
    name: str
    model: Callable[..., Any]
    inputs: tuple[torch.Tensor, ...]


@cache
def gemm(rows: int, side: int | None = None) -> Workload:
    side = side or rows
    name = f"GEMM {rows}^3" if side == rows else f"GEMM {rows} x {side} x {side}"
    return Workload(name, torch.mm, (torch.randn(rows, side), torch.randn(side, side)))


@cache
def resnet18(batch: int = 1) -> Workload:
    return Workload("ResNet-18", example.model, (torch.randn(batch, 3, 224, 224),))


@cache
def resnet50() -> Workload:
    import torchvision  # type: ignore[import-untyped]

    return Workload("ResNet-50", torchvision.models.resnet50().eval(), (torch.randn(1, 3, 224, 224),))


@cache
def bert_base() -> Workload:
    import transformers

    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model("bert"))  # type: ignore[no-untyped-call]
    return Workload("BERT-base at 128 tokens", model.eval(), (torch.randint(30000, (1, 128)),))


@cache
def convolution(batch: int) -> Workload:
    model = torch.nn.Conv2d(128, 256, 5, padding=2)
    return Workload("5 x 5 convolution", model, (torch.randn(batch, 128, 14, 14),))


def additions() -> Workload:
    """One kernel, in which the host's memory counts for less than the instruction."""

    def accumulate(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        for _ in range(16):
            x = x + y
        return x

    return Workload(
        "16 fused fp32 adds of 4,194,304 elements", accumulate, (torch.randn(1 << 22), torch.randn(1 << 22))
    )
