"""Writes a part of a graph as a model file, with its inputs in a file beside it."""

import io
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from textwrap import indent

import torch
from torch.fx import Node

from togsim_frontend import GRAPH_IMPORTS
from togsim_toolchain import write_file

_FILE = """\
# {command}
from math import inf, nan
from pathlib import Path

import torch
{imports}
from torch import device
{prologue}

class Model(torch.nn.Module):
{forward}


model = Model()
inputs = torch.load(Path(__file__).with_suffix(".pt"))
"""


def _part(outputs: Sequence[Node], known: Collection[Node]) -> tuple[torch.fx.Graph, list[Node]]:
    """The ops from known nodes to the outputs, and those known nodes."""
    needed, nodes = set(outputs), list(outputs[0].graph.nodes)
    for node in reversed(nodes):
        if node in needed and node not in known:
            needed.update(node.all_input_nodes)
    inputs, graph = [node for node in nodes if node in needed and node in known], torch.fx.Graph()
    copies = {node: graph.placeholder(node.name) for node in inputs}
    for node in nodes:
        if node in needed and node not in known:
            copies[node] = graph.node_copy(node, copies.__getitem__)
    graph.output(tuple(copies[node] for node in outputs))
    return graph, inputs


def save_reproducer(
    path: Path, command: str, outputs: Sequence[Node], known: Mapping[Node, torch.Tensor], model_file: Path
) -> None:
    graph, inputs = _part(outputs, known)
    torch.save(tuple(known[node].clone() for node in inputs), tensors := io.BytesIO())
    write_file(path.with_suffix(".pt"), tensors.getvalue())
    # An operator that is not PyTorch's exists only once the model's own file has run.
    foreign = any(getattr(node.target, "namespace", "aten") not in ("aten", "prims") for node in graph.nodes)
    text = _FILE.format(
        command=" ".join(command.splitlines()),
        imports=GRAPH_IMPORTS,
        prologue=f"import runpy\n\nrunpy.run_path({str(model_file.absolute())!r})\n" if foreign else "",
        forward=indent(graph.python_code("self").src.strip(), "    "),
    )
    write_file(path, text)
