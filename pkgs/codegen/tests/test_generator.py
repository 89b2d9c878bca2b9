"""The tile search, and the kernels that it leads to."""

import math

import pytest

from togsim_codegen import GenerateKernels, KernelGenerator
from togsim_graph_ir import Buffer, Graph, View, matmul
from togsim_ir import mlir_context, parse
from togsim_target import DType, Error, load_target

TARGET = load_target("small8")


def gemms(m, k, n, count=1):
    """Of successive slices of one tensor by the same weights."""
    sizes = {"x": count * m * k, "w": k * n, "y": count * m * n}
    steps = [
        group
        for number in range(count)
        for group in matmul(
            View("y", DType.F32, (m, n), (n, 1), number * m * n),
            View("x", DType.F32, (m, k), (k, 1), number * m * k),
            View("w", DType.F32, (k, n), (n, 1)),
        )
    ]
    buffers = {name: Buffer(DType.F32, size) for name, size in sizes.items()}
    return Graph(buffers=buffers, inputs=tuple(buffers), steps=tuple(steps))


def launches(graph, pins=None):
    return GenerateKernels(KernelGenerator(TARGET, pins or {})).run(graph).launches


def test_work_on_other_slices_shares_a_kernel():
    first, second = launches(gemms(20, 30, 40, count=2))
    assert first.kernel.mlir == second.kernel.mlir
    assert [argument.offset for argument in second.arguments] == [600, 0, 800]
    with mlir_context():
        parse(first.kernel.mlir, TARGET)


def test_pinning_a_mapping_gives_the_same_kernel():
    (chosen,) = launches(gemms(300, 200, 100))
    (pinned,) = launches(gemms(300, 200, 100), {chosen.mapping.key: chosen.mapping.parameters})
    assert (pinned.kernel.mlir, pinned.mapping.chosen_by) == (chosen.kernel.mlir, "external")


def test_a_pin_that_does_not_fit_is_refused():
    with pytest.raises(Error, match="Use smaller tiles"):
        launches(gemms(512, 512, 512), {"512_512_512": {"TILE_M": 512, "TILE_N": 512, "TILE_K": 512}})


def test_the_estimate_keeps_to_its_scratchpad_budget():
    graph, generator = gemms(512, 512, 512), KernelGenerator(TARGET)
    budgets = TARGET.spad_bytes, TARGET.stack_bytes + 32768, TARGET.stack_bytes
    whole, little, none = (generator.cycles(graph.steps[0], graph, budget) for budget in budgets)
    assert whole < little < none == math.inf
