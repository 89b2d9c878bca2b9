"""From the record of a captured graph to the graph IR. Inductor is imported only once there is a graph to lower."""

from togsim_frontend.record import GraphRecord
from togsim_graph_ir import View, print_graph

# What a script needs before it can call the ops of a captured graph.
GRAPH_IMPORTS = "import torch._inductor.inductor_prims"


def import_graph(record: GraphRecord) -> str:
    """The text of the graph IR, which is the same for every target."""
    from togsim_frontend.lowering.reader import read_graph

    return print_graph(read_graph(record))


def node_views(record: GraphRecord) -> dict[str, View]:
    """Where in the imported graph's buffers each node's value lies, by the names of those nodes that are stored."""
    from togsim_frontend.lowering.reader import read_node_views

    return read_node_views(record)
