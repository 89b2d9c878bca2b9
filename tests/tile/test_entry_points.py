"""A kernel inside a compiled model, as the model of the command line, and in the examples."""

import json
import re
import runpy
from pathlib import Path

import pytest
import torch
from tile_support import assert_same, normal, run

import togsim
import togsim_tile as tl
from examples import tile_flash_attention, tile_gemm
from togsim_command.compile import main


@tl.kernel
def scale_and_count(x: tl.Tensor, y: tl.Tensor, out: tl.Out, totals: tl.Out, *, factor: float = 1.0):
    for m in tl.tiles(x.shape[0], 16):
        product = x[m] @ y[m].T @ x[m]
        out[:, m] = product.T * factor
        totals[m] += product.sum(1)


def test_a_kernel_runs_inside_a_compiled_model():
    op = togsim.custom_op(scale_and_count, factor=0.5)

    def model(x, totals):
        hidden, out = x.relu(), x.new_empty(9, 16)
        op(hidden[2:, :9], hidden[:16, 9:], out, totals)
        return out @ x[:16]

    x, totals, eager_totals = normal(18, 18), torch.ones(16), torch.ones(16)
    result = togsim.run(model, x, totals, target="small8")
    product = x.relu()[2:, :9] @ x.relu()[:16, 9:].T @ x.relu()[2:, :9]
    for got, got_totals in ((result.outputs, totals), (model(x, eager_totals), eager_totals)):
        assert_same(got, product.T * 0.5 @ x[:16])
        assert_same(got_totals, 1 + product.sum(1))
    (ours,) = (kernel for kernel in result.report.kernels if kernel.ops == ("scale_and_count",))
    assert ours.macs == 2 * 16 * 16 * 9 and ours.timing.cycles > 0 and not result.report.host_ops


def test_an_operator_with_a_blank_output_is_one_launch_that_no_cache_confuses_with_another():
    x, reports = normal(40, 40), []
    for depth in (8, 16):
        op = togsim.custom_op(tile_gemm.gemm, depth=depth)

        def model(x, op=op):
            op(x, x, out := torch.empty_like(x))
            return out

        reports.append(togsim.run(model, x, target="small8", mode="timing").report)
        assert [kernel.name for kernel in reports[-1].kernels] == ["k0_gemm"]
    assert reports[0].cycles != reports[1].cycles


def test_kernels_and_compiled_functions_share_a_timeline():
    x, out = normal(40, 40), torch.empty(40, 40)
    with togsim.Simulator("small8") as sim:
        sim.call(tile_gemm.gemm, x, x, out, depth=8)
        result = torch.compile(lambda t: t + 1, backend="togsim")(out)
    assert_same(result, x @ x + 1)
    first, second = sim.report.kernels
    assert second.timing.start_cycle == first.timing.cycles and not sim.report.host_ops


def test_the_command_line_checks_a_kernel(capfd):
    assert main([tile_gemm.__file__, "--json"]) == 0
    output = capfd.readouterr()
    assert "passed: matches the tile interpreter" in output.err
    assert json.loads(output.out)["macs"] == 1024**3


@pytest.mark.xfail(
    reason="only the template overlaps its first loads and last stores", raises=AssertionError, strict=True
)
def test_the_gemm_is_within_a_tenth_of_the_template():
    by_hand = togsim.run(tile_gemm.model, *tile_gemm.inputs, mode="timing").report
    assert by_hand.cycles <= 1.1 * togsim.run(torch.mm, *tile_gemm.inputs[:2], mode="timing").report.cycles


@pytest.mark.parametrize(("target", "causal"), [("tpuv3", True), ("small8", False)])
def test_flash_attention(target, causal):
    q, k, v, out = normal(2, 70, 24), normal(2, 70, 24, seed=1), normal(2, 70, 20), torch.empty(2, 70, 20)
    run(tile_flash_attention.flash_attention, q, k, v, out, causal=causal, queries=48, keys=32, target=target)
    assert_same(out, torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal))


def test_the_tutorial(tmp_path):
    page = (Path(__file__).parents[2] / "docs/tile_language.md").read_text()
    (script := tmp_path / "tutorial.py").write_text("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)))
    assert runpy.run_path(str(script))["result"].report.cycles > 0
