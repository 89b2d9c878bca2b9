"""The language's features, on Spike against PyTorch."""

import pytest
import torch
from tile_support import assert_same, bits, normal, on_both_targets, run

import togsim
import togsim_tile as tl


@tl.kernel
def linear(x: tl.Tensor, w: tl.Tensor, bias: tl.Tensor, out: tl.Out, *, block: int = 128):
    for m, n in tl.tiles(out.shape, (block, block)):
        acc = tl.accumulator((m, n), tl.f32)
        for k in tl.tiles(x.shape[1], block):
            acc += x[m, k] @ w[k, n]
        y = acc + bias[n]
        out[m, n] = tl.where(y > 0, y, 0.1 * y)


NARROW = togsim.load_target("small8", {"sa_rows": 4, "sa_cols": 4})


@pytest.mark.parametrize(
    ("target", "sizes", "block", "dtype"),
    [
        ("tpuv3", (150, 200, 70), 64, torch.float32),
        ("tpuv3", (1, 300, 1), 256, torch.bfloat16),
        ("small8", (45, 50, 33), 20, torch.float16),
        (NARROW, (9, 10, 7), 4, torch.float32),
        (NARROW, (9, 10, 1), 4, torch.float32),
        (NARROW, (21, 30, 1), 13, torch.float32),
        (togsim.load_target("small8", {"sa_rows": 7, "sa_cols": 5}), (45, 50, 33), 20, torch.float32),
    ],
)
def test_linear(target, sizes, block, dtype):
    m, k, n = sizes
    x, w, bias, out = normal(m, k, dtype=dtype), normal(n, k, dtype=dtype).T, normal(n), torch.empty(m, n)
    report = run(linear, x, w, bias, out, block=block, target=target)
    assert_same(out, torch.nn.functional.leaky_relu(x.float() @ w.float() + bias, 0.1))
    (kernel,) = report.kernels
    assert (kernel.name, kernel.macs) == ("linear", m * k * n)
    assert kernel.source.startswith("test_language.py:")


def test_a_kernel_that_fits_only_without_double_buffers_still_runs():
    x, w, bias, out = normal(100, 200), normal(200, 130), normal(130), torch.empty(100, 130)
    run(linear, x, w, bias, out, block=112)
    assert_same(out, torch.nn.functional.leaky_relu(x @ w + bias, 0.1))


def test_meta_tensors_give_the_same_cycles_and_a_second_call_compiles_nothing():
    tensors = normal(45, 50), normal(50, 33), normal(33), torch.empty(45, 33)
    cycles = run(linear, *tensors, block=16).cycles
    with togsim.Simulator("small8", mode="timing") as sim:
        sim.call(linear, *(tensor.to("meta") for tensor in tensors), block=16)
    assert (sim.report.cycles, sim.report.kernels_compiled) == (cycles, 0)


@on_both_targets
def test_padding_reaches_no_reduction_and_no_product(target):
    @tl.kernel
    def padded(x: tl.Tensor, w: tl.Tensor, sums: tl.Out, tops: tl.Out, total: tl.Out, product: tl.Out):
        everything = tl.accumulator(())
        for m in tl.tiles(x.shape[0], 16):
            row, top, acc = tl.accumulator(m), tl.accumulator(m, init=-1e30), tl.accumulator((m, w.shape[1]))
            for k in tl.tiles(x.shape[1], 12):
                row += (x[m, k] + 1).sum(1)
                top[...] = tl.maximum(top, (-abs(x[m, k]) - 1).max(1))
                everything += tl.exp(x[m, k]).sum()
                acc += (1 / x[m, k]) @ tl.exp(w[k])
            sums[m], tops[m], product[m] = row, top, acc
        total[()] = everything

    x, w = normal(21, 29), normal(29, 5)
    outs = torch.empty(21), torch.empty(21), torch.empty(()), torch.empty(21, 5)
    run(padded, x, w, *outs, target=target)
    for got, want in zip(outs, [(x + 1).sum(1), (-x.abs() - 1).amax(1), x.exp().sum(), (1 / x) @ w.exp()], strict=True):
        assert_same(got, want)


@on_both_targets
def test_transposes_and_broadcasts_of_computed_tiles(target):
    @tl.kernel
    def turned(x: tl.Tensor, y: tl.Tensor, gram: tl.Out, outer: tl.Out, flipped: tl.Out):
        for b, m in tl.tiles(x.shape[:2], (2, 16)):
            p = x[b, m] @ y[:, :]
            gram[b] += p.T @ (p * 2)
            flipped[b, :, m] = p.T + 1
            outer[b, m] = p.sum(2, keepdim=True) * y[:, :].sum(0) + (p @ y[0]).min(0)[:, None]

    x, y = normal(3, 21, 11), normal(11, 11)
    gram, outer, flipped = torch.ones(3, 11, 11), torch.empty(3, 21, 11), torch.empty(3, 11, 21)
    run(turned, x, y, gram, outer, flipped, target=target)
    p = x @ y
    least = torch.cat([(part @ y[0]).amin(0).expand(len(part), 21) for part in p.split(2)])
    assert_same(gram, 1 + 2 * p.mT @ p)
    assert_same(flipped, p.mT + 1)
    assert_same(outer, p.sum(2, keepdim=True) * y.sum(0) + least[..., None])


def test_a_tile_keeps_the_value_that_its_accumulator_had():
    @tl.kernel
    def history(x: tl.Tensor, before: tl.Out, after: tl.Out):
        acc = tl.accumulator((8, 8), init=x[0])
        first = acc + 0
        for step in tl.tiles(x.shape[0], 1):
            old = acc * 1
            acc += acc @ acc
            acc[...] = acc.T - x[step]
            before[step], after[step] = old + first, acc

    x, before, after = normal(3, 8, 8) / 4, torch.empty(3, 8, 8), torch.empty(3, 8, 8)
    run(history, x, before, after)
    acc = x[0]
    for step in range(3):
        assert_same(before[step], acc + x[0])
        acc = (acc + acc @ acc).T - x[step]
        assert_same(after[step], acc)


def test_slices_shifts_nested_spans_and_positions():
    @tl.kernel
    def stencil(x: tl.Tensor, out: tl.Out, places: tl.Out, picked: tl.Out):
        for outer in tl.tiles(out.shape[0], 512):
            for i in tl.tiles(outer, 128):
                out[i] = x[0, i] - x[-1, i + 2]
                places[i + 1] = tl.iota(i + 1) + tl.full(i, 7)
        picked[...] = x[::-1, 3:20:4] + tl.iota((2, 5), axis=0, dtype=torch.float32)

    x, out, places, picked = normal(2, 702), torch.empty(700), torch.zeros(702, dtype=torch.int64), torch.empty(2, 5)
    run(stencil, x, out, places, picked)
    assert_same(out, x[0, :-2] - x[1, 2:])
    assert places.tolist() == [0, *range(8, 708), 0]
    assert_same(picked, x.flip(0)[:, 3:20:4] + torch.arange(2)[:, None])


@tl.kernel
def indexed(table: tl.Tensor, rows: tl.Tensor, taken: tl.Out, pairs: tl.Out, sums: tl.Out, placed: tl.Out):
    for m in tl.tiles(rows.shape[0], 16):
        row = rows[m]
        pairs[m] = table[row, tl.iota(m) % table.shape[1]]
        for n in tl.tiles(table.shape[1], 12):
            taken[m, n] = table[row, n]
            sums[row, n] += taken[m, n] * 2
            placed[n, rows.shape[0] - 1 - tl.iota(m)] = taken[m, n].T


def _indexed_outputs():
    return torch.empty(37, 29), torch.empty(37), torch.ones(9, 29), torch.empty(29, 37)


@on_both_targets
def test_gathers_and_scatters(target):
    table, rows, outs = normal(9, 29), bits(37, dtype=torch.int64) % 18 - 9, _indexed_outputs()
    run(indexed, table, rows, *outs, target=target)
    sums = torch.ones(9, 29).index_put((rows,), table[rows] * 2, accumulate=True)
    expected = table[rows], table[rows, torch.arange(37) % 29], sums, table[rows].flip(0).T
    for got, want in zip(outs, expected, strict=True):
        assert_same(got, want)


def test_an_index_out_of_range_is_trapped_at_its_line():
    rows = torch.zeros(37, dtype=torch.int64).index_fill(0, torch.tensor(36), 9)
    with pytest.raises(togsim.Error, match=r"test_language.py:\d+: index 9 is out of range .* `table` of size 9"):
        run(indexed, normal(9, 29), rows, *_indexed_outputs())


def test_types_promote_as_in_pytorch():
    def mixed(small, wide, half):
        return small + wide, small * 0.5, half * wide, small / 3, (small > 0) + small, wide - 2 * (half < 0.1)

    @tl.kernel
    def promoted(small: tl.Tensor, wide: tl.Tensor, half: tl.Tensor, product: tl.Out, *outs: tl.Out):
        product[:] = small[:] @ small[:].T
        for out, value in zip(outs, mixed(small[:], wide[:], half[:]), strict=True):
            assert value.dtype is out.dtype
            out[:] = value

    inputs = bits(5, 19, dtype=torch.int8), bits(5, 19, dtype=torch.int16), normal(5, 19, dtype=torch.bfloat16)
    expected = [inputs[0].int() @ inputs[0].int().T, *mixed(*inputs)]
    expected[-1] = expected[-1].to(torch.int32)
    outs = [torch.empty_like(each) for each in expected]
    run(promoted, *inputs, *outs)
    for got, want in zip(outs, expected, strict=True):
        assert_same(got, want)


def test_a_long_unrolled_chain_and_an_empty_tensor():
    @tl.kernel
    def chain(x: tl.Tensor, out: tl.Out):
        for i in tl.tiles(x.shape[0], 64):
            y = x[i]
            for _ in range(400):
                y = (y + 1) ^ 5
            out[i] = y

    x, out = bits(70, dtype=torch.int32), torch.empty(70, dtype=torch.int32)
    assert run(chain, x, out).cycles > run(chain, x[:0], out[:0]).cycles
