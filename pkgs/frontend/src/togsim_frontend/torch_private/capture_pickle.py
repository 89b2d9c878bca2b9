"""Sends captured graphs to other processes."""

from collections.abc import Sequence
from typing import Any

import torch
from torch._ops import OpOverload
from torch._subclasses import FakeTensorMode
from torch.fx._graph_pickler import GraphPickler, Options
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from togsim_frontend.torch_private.graph import Graph

# The rest of a node's notes refers to the user's classes, which the other process may be unable to import.
_KEPT_NOTES = ("val", "stack_trace", "original_aten")


def is_portable(graph: Graph) -> bool:
    """Whether a process that has only imported PyTorch knows each op."""
    ops = (node.target for node in graph.module.graph.nodes if isinstance(node.target, OpOverload))
    return all(op.namespace in ("aten", "prims") for op in ops)


def dump_graphs(graphs: Sequence[Graph]) -> bytes:
    bare = []
    for graph in graphs:
        nodes = torch.fx.Graph()
        nodes.output(nodes.graph_copy(graph.module.graph, {}))
        bare.append((torch.fx.GraphModule(graph.module, nodes), list(graph.example_inputs)))
    return GraphPickler.dumps(bare, Options(ops_filter=None, node_metadata_key_filter=_KEPT_NOTES.__contains__))


def load_graphs(data: bytes) -> list[Graph]:
    loaded: Any = GraphPickler.loads(data, FakeTensorMode(allow_non_fake_inputs=True, shape_env=ShapeEnv()))
    return [Graph(module, inputs) for module, inputs in loaded]
