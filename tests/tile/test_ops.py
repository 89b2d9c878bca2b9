"""`togsim_tile.ops`, each where tile instruction sets have gone wrong. `run` checks that no input changes."""

import numpy as np
import torch
from tile_support import assert_same, bits, normal, on_both_targets, run

import togsim_tile as tl
from togsim_tile import ops


def check_elementwise(target, *cases, block=(4, 48)):
    """Each case is a function of tiles, its tensors, and what it should give. They all share one kernel."""

    @tl.kernel
    def elementwise(*tensors: tl.Out):
        given = iter(tensors)
        for function, inputs, _ in cases:
            *sources, out = (next(given) for _ in range(len(inputs) + 1))
            for at in tl.tiles(out.shape, block):
                results = function(*(source[at[-len(source.shape) :]] for source in sources))
                out[at] = results

    outs = [torch.zeros_like(want) for *_, want in cases]
    run(
        elementwise,
        *(x for case, out in zip(cases, outs, strict=True) for x in (*map(torch.clone, case[1]), out)),
        target=target,
    )
    for number, (got, (*_, want)) in enumerate(zip(outs, cases, strict=True)):
        assert_same(got, want, f"case {number}", sums=False)


@on_both_targets
def test_gemv_takes_any_sizes_and_accumulates_over_chunks(target):
    @tl.kernel
    def vectors(x: tl.Tensor, w: tl.Tensor, bias: tl.Tensor, out: tl.Out):
        for n in tl.tiles(w.shape[1], 50):
            out[0, n] = ops.gemv(x[:], w[:, n])
            out[1:2, n] = ops.gemv_bias(x[None], w[:, n], bias[n])
            acc = tl.accumulator((1, n), init=bias[n])
            for k in tl.tiles(x.shape[0], 37):
                ops.gemv_acc(acc, x[None, k], w[k, n])
            out[2, n] = acc

    x, w, bias, out = normal(131), normal(131, 77), normal(77), torch.empty(3, 77)
    run(vectors, x, w, bias, out, target=target)
    assert_same(out, torch.stack([x @ w, x @ w + bias, x @ w + bias]))


@on_both_targets
def test_narrow_products_leave_the_rest_of_the_output_alone(target):
    """Each axis has 30 of 64 valid: first in its only tile, and then in the tile after a whole one."""

    @tl.kernel
    def narrow(x: tl.Tensor, w: tl.Tensor, bias: tl.Tensor, out: tl.Out):
        for case, valid in enumerate((30, 94)):
            for m, n in tl.tiles((valid, valid), 64):
                out[case, 0, m, n] = ops.matmul_bias(x[m, :30], w[:30, n], bias[n])
                acc = tl.accumulator((m, n), init=out[case, 1, m, n])
                for k in tl.tiles(valid, 64):
                    acc = ops.matmul_acc(acc, x[m, k], w[k, n])
                out[case, 1, m, n] = acc

    x, w, bias, out = normal(128, 128), normal(128, 128, seed=1), normal(128), normal(2, 2, 128, 128)
    x[94:], x[:, 94:], w[94:], w[:, 94:], bias[94:] = [torch.nan] * 5
    before = out.clone()
    run(narrow, x, w, bias, out, target=target)
    for case, valid in enumerate((30, 94)):
        inside = (case, slice(None), slice(valid), slice(valid))
        with_bias = x[:valid, :30] @ w[:30, :valid] + bias[:valid]
        assert_same(out[inside], torch.stack([with_bias, before[inside][1] + x[:valid, :valid] @ w[:valid, :valid]]))
        before[inside] = out[inside]
    assert torch.equal(out, before)


@on_both_targets
def test_rem_floors_for_every_pair_of_signs_and_is_exact_above_2_to_the_24(target):
    signs = torch.tensor([[1, 1, -1, -1], [1, -1, 1, -1]], dtype=torch.int32)[..., None]
    a = (bits(4, 50, dtype=torch.int32) % 2**30 + 2**24 + 1) * signs[0]
    b = (bits(4, 50, dtype=torch.int32, seed=1) % 2**26 + 1) * signs[1]
    x, y = normal(4, 50).abs() * 9 * signs[0], (normal(4, 50, seed=1).abs() + 0.1) * signs[1]
    floored = (x.double() - (x.double() / y).floor() * y).float()
    check_elementwise(
        target,
        (ops.rem, (a, b), (a.long() - a.long().div(b, rounding_mode="floor") * b).int()),
        (lambda t: ops.rems(t, 2**24 + 3), (a,), a % (2**24 + 3)),
        (lambda t: ops.rems(t, -7), (a,), a % -7),
        (ops.rem, (x, y), floored),
        (lambda t: ops.rems(t, -2.5), (x,), x % -2.5),
    )


@on_both_targets
def test_bitwise_ops_and_shifts_in_every_width(target):
    dtypes = [getattr(torch, f"{sign}int{width}") for width in (8, 16, 32, 64) for sign in ("", "u")]
    scalars = [torch.iinfo(dtype).max - 0x5A for dtype in dtypes]

    @tl.kernel
    def bitwise(*tensors: tl.Out):
        for m, n in tl.tiles((3, 70), (3, 48)):
            for tensor, scalar in zip(tensors, scalars, strict=True):
                a, b, count = (tensor[row, m, n] for row in range(3))
                results = (
                    ops.and_(a, b),
                    ops.or_(a, b),
                    ops.xor(a, b),
                    ops.not_(a),
                    ops.shl(a, count),
                    ops.shr(a, count),
                )
                for row, result in enumerate((*results, *(op(a, scalar) for op in (ops.ands, ops.ors, ops.xors))), 3):
                    tensor[row, m, n] = result

    tensors = [bits(12, 3, 70, dtype=dtype) for dtype in dtypes]
    for tensor in tensors:
        tensor[2] = torch.arange(210).view(3, 70) % (8 * tensor.itemsize)
    # Python's integers have no width, so they shift arithmetically just where the value is negative.
    operands = [tensor[:3].numpy().astype(object) for tensor in tensors]
    run(bitwise, *tensors, target=target)
    for tensor, (a, b, count), scalar in zip(tensors, operands, scalars, strict=True):
        want = np.stack(
            [a, b, count, a & b, a | b, a ^ b, ~a, a << count, a >> count, a & scalar, a | scalar, a ^ scalar]
        )
        assert not ((tensor.numpy().astype(object) - want) % 256**tensor.itemsize).any(), tensor.dtype


@on_both_targets
def test_sin_and_cos_are_right_in_every_column(target):
    angles = [normal(*shape) * 10 for shape in ((8, 128), (3, 129), (1, 1000))]
    cases = [(ours, (x,), theirs(x)) for x in angles for ours, theirs in ((ops.sin, torch.sin), (ops.cos, torch.cos))]
    check_elementwise(target, *cases, block=(8, 1000))


@on_both_targets
def test_formulas_and_selection_on_ragged_extents(target):
    a, b, c, row = normal(7, 61), normal(7, 61, seed=1), normal(7, 61, seed=2), normal(61)
    mask = normal(7, 61, seed=3) > 0
    check_elementwise(
        target,
        (ops.prelu, (a, b), torch.where(a > 0, a, a * b)),
        (ops.prelu, (a, row), torch.nn.functional.prelu(a, row)),
        (lambda x: ops.prelu(x, 0.25), (a,), torch.nn.functional.leaky_relu(a, 0.25)),
        (ops.addc, (a, b, c), a + b + c),
        (ops.subc, (a, b, c), a - b + c),
        (lambda x, z: ops.subsc(x, 1.5, z), (a, c), a - 1.5 + c),
        (ops.sel, (mask, a, b), torch.where(mask, a, b)),
        (lambda m, x: ops.sels(m, x, -3.0), (mask, a), torch.where(mask, a, -3.0)),
    )


@on_both_targets
def test_sums_and_expands_keep_to_the_valid_extent(target):
    @tl.kernel
    def sums(x: tl.Tensor, rows: tl.Out, columns: tl.Out, counts: tl.Out, filled: tl.Out):
        for m, n in tl.tiles(x.shape, (4, 48)):
            tile = x[m, n]
            rows[m, 0] += ops.row_sum(tile, keepdim=False)
            rows[m, 1:2] += ops.row_sum(tile)
            rows[m, 2] += ops.sum(tile, 1)
            columns[0, n] += ops.col_sum(tile, keepdim=False)
            columns[1:2, n] += ops.col_sum(tile)
            columns[2:3, n] += ops.sum(tile, 0, keepdim=True)
            counts[()] += ops.expands(tile, 2.0).sum()
            filled[m, n] = ops.expands(tile, 2.0)

    x, outs = normal(7, 61), (torch.zeros(7, 3), torch.zeros(3, 61), torch.zeros(()), torch.zeros(8, 96))
    run(sums, x, *outs, target=target)
    filled = torch.nn.functional.pad(torch.full((7, 61), 2.0), (0, 35, 0, 1))
    for got, want in zip(
        outs, (x.sum(1, True).expand(7, 3), x.sum(0).expand(3, 61), filled.sum(), filled), strict=True
    ):
        assert_same(got, want)
