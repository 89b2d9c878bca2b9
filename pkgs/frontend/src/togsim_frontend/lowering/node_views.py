"""Where in DRAM the values of a graph's nodes end up, for checking each kernel."""

from collections.abc import Sequence
from typing import Any

import torch
from torch._inductor import ir

from togsim_graph_ir import View
from togsim_frontend.lowering.inductor import lowered
from togsim_frontend.lowering.reader import Reader
from togsim_target import Target

# What a script needs before it can call the ops of a captured graph.
GRAPH_IMPORTS = "import torch._inductor.inductor_prims"


def node_views(module: torch.fx.GraphModule, example_inputs: Sequence[Any], target: Target) -> dict[str, View]:
    """By node name, for those that have a buffer before fusion. Buffers are named as `compile_graph` names them."""
    views = {}
    with lowered(module, example_inputs) as graph:
        reader = Reader(graph, target)
        for node, result in graph.env.items():
            stored = result.data if isinstance(result, ir.TensorBox) else None
            stored = stored.data if isinstance(stored, ir.StorageBox) else stored
            computes = node.op == "call_function" and not getattr(node.target, "is_view", False)
            if computes and isinstance(stored, ir.Buffer | ir.ReinterpretView):
                view = reader.output(stored)
                assert isinstance(view, View)
                views[node.name] = view
    return views
