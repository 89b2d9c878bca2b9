"""Cores share the outer loops of a kernel only where no trip depends on another."""

import pytest
import torch
from tile_support import normal, run

import togsim
import togsim_tile as tl


@tl.kernel
def gemm(x: tl.Tensor, w: tl.Tensor, out: tl.Out, *, block: int = 16) -> None:
    for m, n in tl.tiles(out.shape, (block, block)):
        acc = tl.accumulator((m, n), tl.f32)
        for k in tl.tiles(x.shape[1], block):
            acc += x[m, k] @ w[k, n]
        out[m, n] = acc


@tl.kernel
def adds_in_dram(x: tl.Tensor, w: tl.Tensor, out: tl.Out) -> None:
    for m, k in tl.tiles(x.shape, (16, 16)):
        out[m, :] = out[m, :] + x[m, k] @ w[k, :]


@tl.kernel
def carries(x: tl.Tensor, w: tl.Tensor, out: tl.Out) -> None:
    total = tl.accumulator((1, out.shape[1]))
    for m in tl.tiles(x.shape[0], 16):
        total += (x[m, :] @ w[:, :]).sum(0, keepdim=True)
        out[m, :] = out[m, :] + total


@tl.kernel
def reads_the_first_row(x: tl.Tensor, w: tl.Tensor, out: tl.Out) -> None:
    for m in tl.tiles(x.shape[0], 16):
        out[m, :] = x[m, :] @ w[:, :] + out[0:1, :]


@pytest.mark.parametrize(("kernel", "cores"), [(gemm, 3), (adds_in_dram, 3), (carries, 1), (reads_the_first_row, 1)])
def test_independent_trips_are_shared(kernel, cores):
    target = togsim.load_target("small8", {"num_cores": 4})
    report = run(kernel, normal(41, 35), normal(35, 23), normal(41, 23), target=target)
    assert report.kernels[0].mapping["parameters"]["CORES"] == cores


def test_two_cores_nearly_halve_a_gemm():
    def cycles(cores):
        tensors = [torch.empty(256, 256, device="meta") for _ in range(3)]
        return togsim.run(gemm, *tensors, target=togsim.load_target("small8", {"num_cores": cores}), mode="timing")

    assert cycles(1).report.cycles > 1.7 * cycles(2).report.cycles
