"""From a call of a model to the graph IR, with no simulator."""

import pytest
import torch

from togsim_frontend import (
    Backend,
    NoLoweringError,
    call_captured,
    capture_scope,
    compiled_model,
    import_graph,
    record_graph,
)
from togsim_graph_ir import Repeat, parse_graph


def records(model, *inputs):
    found = []

    def runner(graph, arguments):
        found.append(record_graph(graph))
        return graph.module(*arguments)

    with capture_scope(keep_graphs=False, allow_host_ops=False):
        call_captured(compiled_model(model, Backend("recorder", runner), ("model.py", 1)), inputs)
    return found


def test_a_linear_layer_is_a_matmul_with_its_module():
    (record,) = records(torch.nn.Sequential(torch.nn.Linear(16, 8)), torch.ones(4, 16))
    (group,) = parse_graph(import_graph(record)).steps
    assert (group.template.macs, group.origin.ops, group.origin.module) == (4 * 16 * 8, ("addmm",), "0")


def test_a_record_holds_the_constants_and_not_the_inputs_values():
    def scaled(scales):
        return lambda x: x * torch.tensor(scales)

    ones = records(scaled([1.0] * 20), torch.ones(20))
    assert ones == records(scaled([1.0] * 20), torch.zeros(20))
    assert ones != records(scaled([1.0] * 19 + [2.0]), torch.ones(20))


def test_a_marked_layer_is_lowered_once():
    layer = torch.compiler.nested_compile_region(lambda x, w: (x @ w).relu())
    (record,) = records(lambda x, a, b: layer(layer(x, a), b), *(torch.ones(8, 8) for _ in range(3)))
    graph = parse_graph(import_graph(record))
    assert len(graph.regions) == 1
    assert sum(len(step.iterations) for step in graph.steps if isinstance(step, Repeat)) == 2


def test_an_op_with_no_lowering_is_refused_by_name():
    (record,) = records(lambda x: torch.linalg.cholesky_ex(x)[0], torch.eye(3))
    with pytest.raises(NoLoweringError, match=r"test_import.py:\d+: linalg_cholesky_ex cannot run on the NPU"):
        import_graph(record)
