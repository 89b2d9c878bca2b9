"""A GEMM in the tile language. Run it with `//tools:compile`, or as a script to compare it with the compiler's own."""

import torch

import togsim
import togsim_tile as tl


@tl.kernel
def gemm(x: tl.Tensor, w: tl.Tensor, out: tl.Out, *, rows: int = 1024, columns: int = 512, depth: int = 256) -> None:
    for m, n in tl.tiles(out.shape, (rows, columns)):
        acc = tl.accumulator((m, n), tl.f32)
        for k in tl.tiles(x.shape[1], depth):
            acc += x[m, k] @ w[k, n]
        out[m, n] = acc


model = gemm
inputs = (torch.randn(1024, 1024), torch.randn(1024, 1024), torch.empty(1024, 1024))

if __name__ == "__main__":
    by_hand = togsim.run(gemm, *inputs).report.cycles
    template = togsim.run(torch.mm, *inputs[:2]).report.cycles
    print(f"by hand: {by_hand:,} cycles; the compiler's template: {template:,} cycles")
