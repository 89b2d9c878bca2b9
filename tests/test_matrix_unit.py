"""Narrow types, the arrays' rates, output-stationary arrays and 2:4 sparsity. long/test_matrix_unit.py has more."""

import math

import pytest
import torch
from quantised import CASES, E4M3, E5M2, E8M0, int8, pruned
from support import check, normal
from torch import nn

import togsim
import togsim_tile as tl

RATES = {"int4": 4, "int8": 2, "fp8": 2, "mxfp4": 4}
FAST = togsim.load_target("small32", {"sa_macs_per_cell": RATES, "sa_sparsity": "2:4"})
FOLDING = togsim.load_target(FAST, {"sa_dataflow": "output_stationary", "sa_rows": 12, "sa_cols": 20})
# These have the same cases in the long test, on more targets.
QUICK = (
    *("asymmetric_on_both_sides", "fp8_by_blocks", "scaled_mm_by_rows", "int4_in_groups", "gptq_words", "int4_by_int4"),
    *("mxfp4_by_table", "mxfp4", "mxfp8", "fp8_keys_and_values", "int8_convolution", "sparse_floats", "sparse_int8"),
)


@pytest.mark.parametrize("name", QUICK)
def test_quantised_operands_reach_the_arrays_as_they_are(name):
    report = check(*CASES[name](13, 128, 45), target=(FAST, FOLDING)[QUICK.index(name) % 2])
    assert not any("kernel of their own" in note for note in report.notes)
    if name in ("mxfp4", "mxfp8", "int4_by_int4"):
        assert [list(kernel.array_macs) for kernel in report.kernels] == [[name.split("_")[0]]]


def test_conversions_have_the_bits_of_pytorch():
    halves = torch.arange(1 << 16, dtype=torch.int32) << 16
    numbers = torch.cat([halves, halves + 1, halves - 1]).view(torch.float32)

    def convert(numbers, codes):
        narrowed = (numbers.to(dtype).view(torch.uint8) for dtype in (E4M3, E5M2, E8M0))
        return (
            *narrowed,
            *(codes.view(dtype).float() for dtype in (E4M3, E5M2, E8M0)),
            codes.view(E5M2).flip(0).view(torch.uint8),
        )

    inputs = numbers, torch.arange(256, dtype=torch.uint8)
    *got, moved = togsim.run(convert, *inputs, target="small32", mode="functional").outputs
    want = [numbers.to(dtype).view(torch.uint8) for dtype in (E4M3, E5M2, E8M0)]
    want += [inputs[1].view(dtype).float() for dtype in (E4M3, E5M2, E8M0)]
    torch.testing.assert_close([*got, moved], [*want, inputs[1].flip(0)], rtol=0, atol=0, equal_nan=True)


def timed(function, *shapes, dtype=torch.int8, target=FAST):
    operands = (torch.empty(shape, dtype=dtype, device="meta") for shape in shapes)
    return togsim.run(function, *operands, target=target, mode="timing").report


def test_cycles_peaks_and_energy_follow_the_type():
    shapes = (256, 256), (256, 256)
    wide, narrow = timed(torch.mm, *shapes, dtype=torch.bfloat16), timed(torch._int_mm, *shapes)
    sparse = timed(togsim.SparseLinear(torch.empty(256, 256, dtype=torch.int8, device="meta")), shapes[0])
    busy = [report.total.array_busy_cycles for report in (wide, narrow, sparse)]
    assert busy == [256**3 // 32**2 // rate for rate in (1, 2, 4)]
    for report in (wide, narrow, sparse):
        assert report.utilisation.array == report.utilisation.array_occupancy
    assert narrow.to_dict()["kernels"][0]["peak_macs_per_cycle"] == 2 * FAST.peak_macs_per_cycle
    assert sparse.energy.dynamic["array"] < narrow.energy.dynamic["array"] < wide.energy.dynamic["array"]


@pytest.mark.parametrize(
    ("name", "rates", "note"),
    [
        ("int8_by_int8", {"int8": 0}, "no int8 (sa_macs_per_cell), so it is widened to bf16"),
        ("fp8_keys_and_values", {"fp32": 0}, "no fp32 (sa_macs_per_cell), so the vector unit multiplies it"),
        ("nvfp4", {"nvfp4": 0}, "cannot multiply nvfp4"),
        ("sparse_floats", {}, "take no 2:4 sparse weights"),
    ],
)
def test_what_the_arrays_lack_is_noted(name, rates, note):
    report = check(*CASES[name](3, 32, 9), target=togsim.load_target("small32", {"sa_macs_per_cell": rates}))
    assert any(note in each for each in report.notes)


def test_an_output_stationary_array_is_busy_for_the_formula_of_the_docs():
    m, k, n = 36, 96, 50
    report = timed(torch.mm, (m, k), (k, n), dtype=torch.float32, target=FOLDING)
    assert report.total.array_busy_cycles == math.ceil(m / 12) * math.ceil(n / 20) * (k + 12 + 20 - 2)


def test_weights_that_break_the_pattern_are_refused():
    model = nn.Sequential(nn.Linear(16, 8), nn.ReLU(), nn.Linear(8, 4))
    model[0].weight.data = pruned(8, 16, torch.float32)
    with pytest.raises(togsim.Error, match=r"2\.weight is not 2:4 sparse: 8 of its groups .* first at \[0, 0:4\]"):
        togsim.mark_sparse(model)
    assert type(model[0]) is nn.Linear
    want = model(x := normal(3, 16))
    torch.testing.assert_close(togsim.mark_sparse(model, ["0"])(x), want)


@pytest.mark.parametrize("target", [FAST, FOLDING], ids=["weights", "outputs"])
def test_a_tile_kernel_multiplies_bytes(target):
    @tl.kernel
    def multiply(x: tl.Tensor, w: tl.Tensor, out: tl.Out):
        out[:, :] = x[:, :].astype(tl.e4m3) @ w[:, :].astype(tl.e5m2)

    x, w, out = normal(19, 64).round(), int8(64, 20) // 16, torch.empty(19, 20)
    with togsim.Simulator(target) as simulator:
        simulator.call(multiply, x, w, out)
    assert torch.equal(out, x @ w.float()) and list(simulator.report.kernels[0].array_macs) == ["fp8"]
