"""From the record of a captured graph to the graph IR. Inductor is imported only once there is a graph to lower."""

import sys

from attrs import evolve

from togsim_frontend.capture.globals import TRACING_LOCK
from togsim_frontend.record import GraphRecord
from togsim_graph_ir import View, print_graph

# What a script needs before it can call the ops of a captured graph.
GRAPH_IMPORTS = "import torch._inductor.inductor_prims"


def import_graph(record: GraphRecord) -> str:
    """The text of the graph IR, which is the same for every target."""
    from togsim_frontend.lowering.reader import read_graph

    with TRACING_LOCK:
        graph = read_graph(record)
    weights = {graph.inputs[number] for number in record.weights} - graph.written
    buffers = {name: evolve(buffer, packable=name in weights) for name, buffer in graph.buffers.items()}
    return print_graph(evolve(graph, buffers=buffers))


def has_foreign_lowerings(record: GraphRecord) -> bool:
    """Whether someone has given Inductor a lowering of their own for one of its ops. No key covers such code."""
    lowerings = getattr(sys.modules.get("torch._inductor.lowering"), "lowerings", {})
    foreign = {str(op) for op, lowering in lowerings.items() if not lowering.__module__.startswith("torch.")}
    return any(node.target in foreign for node in record.nodes) or any(
        map(has_foreign_lowerings, record.regions.values())
    )


def node_views(record: GraphRecord) -> dict[str, View]:
    """Where in the imported graph's buffers each node's value lies, by the names of those nodes that are stored."""
    from togsim_frontend.lowering.reader import read_node_views

    with TRACING_LOCK:
        return read_node_views(record)
