"""Cuts a graph at its control flow, and at the ops that have no lowering. The NPU runs all the rest."""

import operator
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import torch
from attrs import field, frozen
from torch._ops import OpOverload
from torch.fx import GraphModule, Node, map_arg
from torch.utils._pytree import tree_leaves, tree_map_only

from togsim_frontend.capture.complex_numbers import run_on_real_pairs
from togsim_frontend.captured_graph import CapturedGraph, GraphRunner
from togsim_frontend.importer import import_graph
from togsim_frontend.origins import NoLoweringError, origin_of
from togsim_frontend.record import record_graph
from togsim_frontend.tensors import TensorType
from togsim_target import Error

_CONTROL = (torch.ops.higher_order.cond, torch.ops.higher_order.while_loop)


@frozen(eq=False)
class _Piece:
    """A graph for the NPU, which takes the values of the whole graph's `inputs` and gives those of `outputs`."""

    graph: CapturedGraph
    inputs: Sequence[Node]
    outputs: Sequence[Node]


@frozen(eq=False)
class Split:
    """`parts` are pieces for the NPU, and nodes for the host, in order."""

    module: GraphModule
    parts: Sequence[_Piece | Node]
    _branches: dict[GraphModule, CapturedGraph] = field(factory=dict)

    @property
    def decisions(self) -> list[str]:
        """The lines at which the host reads a predicate, and chooses what to launch next."""
        return [origin_of([part]).source for part in self.parts if isinstance(part, Node) and part.target in _CONTROL]

    @property
    def host_ops(self) -> list[str]:
        origins = (origin_of([part]) for part in self.parts if isinstance(part, Node) and part.target not in _CONTROL)
        return [f"aten.{origin.ops[0]} at {origin.source or 'the model'}" for origin in origins]

    def run(self, arguments: Sequence[Any], runner: GraphRunner) -> list[Any]:
        """The graph's outputs. A host op on a meta tensor gives meta tensors."""
        graph = self.module.graph
        values = dict(zip(graph.find_nodes(op="placeholder"), arguments, strict=True))

        def value(node: Node) -> Any:
            if node in values:
                return values[node]
            return operator.attrgetter(str(node.target))(self.module) if node.op == "get_attr" else evaluate(node)

        def evaluate(node: Node) -> Any:
            assert callable(node.target)
            args, kwargs = map_arg((node.args, node.kwargs), value)
            try:
                return node.target(*args, **kwargs)
            except (RuntimeError, IndexError, ValueError) as error:
                origin = origin_of([node])
                raise Error(f"{origin.source or 'the model'}: {origin.ops[0]} failed on the host: {error}") from error

        for part in self.parts:
            if isinstance(part, _Piece):
                results = runner(part.graph, [_as_traced(value(node), node) for node in part.inputs])
                values |= {node: _as_traced(result, node) for node, result in zip(part.outputs, results, strict=True)}
            elif part.target in _CONTROL:
                values[part] = self._control(part, map_arg(part.args, value), runner)
            elif any(getattr(leaf, "is_meta", False) for leaf in tree_leaves(map_arg(part.all_input_nodes, value))):
                values[part] = tree_map_only(torch.Tensor, lambda x: TensorType.of(x).empty("meta"), part.meta["val"])
            else:
                values[part] = _as_traced(evaluate(part), part)
        return list(map_arg(graph.output_node().args[0], value))  # type: ignore[arg-type]

    def _control(self, node: Node, arguments: Any, runner: GraphRunner) -> Sequence[Any]:
        def call(module: GraphModule, operands: Sequence[Any]) -> Sequence[Any]:
            pairs = zip(operands, module.graph.find_nodes(op="placeholder"), strict=True)
            graph = self._branches.setdefault(module, CapturedGraph(module))
            return run_on_real_pairs(graph, [_as_traced(*pair, is_input=True) for pair in pairs], runner)

        def holds(predicate: Any) -> bool:
            if getattr(predicate, "is_meta", False):
                origin = origin_of([node])
                raise Error(
                    f"{origin.source or 'the model'}: {origin.ops[0]} depends on a value, and it has none: it comes "
                    "from a meta tensor, or from a sweep's capture. Use real inputs, and togsim.run or a Simulator"
                )
            return bool(predicate)

        if node.target is torch.ops.higher_order.cond:
            predicate, if_true, if_false, operands = arguments
            return call(if_true if holds(predicate) else if_false, operands)
        carried: Sequence[Any]
        condition, body, carried, others = arguments
        while holds(call(condition, [*carried, *others])[0]):
            carried = call(body, [*carried, *others])
        return carried


def split_for_host(graph: CapturedGraph, tries_each_op: bool) -> Split | None:
    """Cuts at control flow, and if it `tries_each_op`, at those that fail. None if there is nothing to cut at."""
    calls = [node for node in graph.module.graph.nodes if node.op == "call_function"]
    verdicts: dict[str, bool] = {}
    on_host = {node for node in calls if node.target in _CONTROL}
    for node in calls if tries_each_op else ():
        if node.target not in (operator.getitem, *_CONTROL):
            signature = repr(
                (node.target, map_arg((node.args, node.kwargs), lambda arg: _describe(arg.meta.get("val"))))
            )
            if signature not in verdicts:
                verdicts[signature] = _lowers_alone(graph.module, node)
            if not verdicts[signature]:
                on_host.add(node)
    if not on_host:
        return None
    # A view is made again wherever it is used, so no piece is handed two names for the same memory.
    views = {node for node in calls if _is_view(_producer(node)) and _producer(node) not in on_host}
    placed = [node for node in calls if node in on_host or not (node in views or _producer(node) in on_host)]
    parts: list[_Piece | Node] = []
    for is_host, run in groupby(placed, key=on_host.__contains__):
        nodes = list(run)
        parts += nodes if is_host else [_piece(graph.module, nodes, views)]
    return Split(graph.module, parts)


def _producer(node: Node) -> Node:
    return node.all_input_nodes[0] if node.target is operator.getitem else node


def _is_view(node: Node) -> bool:
    return isinstance(node.target, OpOverload) and node.target.is_view


def _describe(value: Any) -> Any:
    return tree_map_only(torch.Tensor, lambda x: str((x.dtype, x.shape, x.stride())), value)


def _lowers_alone(module: GraphModule, node: Node) -> bool:
    piece = _piece(module, [node, *(user for user in node.users if user.target is operator.getitem)], set())
    try:
        import_graph(record_graph(piece.graph))
    except NoLoweringError:
        return False
    return True


def _piece(module: GraphModule, nodes: Sequence[Node], views: set[Node]) -> _Piece:
    members, graph = set(nodes), torch.fx.Graph()
    copies: dict[Node, Node] = {}
    inputs: list[Node] = []

    def copy(node: Node) -> Node:
        if node not in copies:
            if node in members or node in views or node.op == "get_attr":
                copies[node] = graph.node_copy(node, copy)
            else:
                with graph.inserting_after(copies[inputs[-1]]) if inputs else graph.inserting_before():
                    copies[node] = graph.placeholder(node.name)
                copies[node].meta["val"] = _whole(node.meta["val"])
                inputs.append(node)
        return copies[node]

    def escapes(node: Node) -> bool:
        return any(user not in members and (user not in views or escapes(user)) for user in node.users)

    for node in nodes:
        copy(node)
    outputs = [node for node in nodes if escapes(node)]
    graph.output(tuple(copies[node] for node in outputs))
    return _Piece(CapturedGraph(GraphModule(module, graph)), inputs, outputs)


def _whole(value: Any) -> Any:
    """A fake tensor of the same layout that starts its storage, as the buffer of an input does."""
    if not isinstance(value, torch.Tensor) or not value.storage_offset():
        return value
    with value.fake_mode:  # type: ignore[attr-defined]
        return value.new_empty_strided(value.shape, value.stride())


def _as_traced(value: Any, node: Node, is_input: bool = False) -> Any:
    """Later views and kernels count on the strides that a result had when it was traced."""
    traced: Any = node.meta.get("val")
    if (
        not isinstance(value, torch.Tensor)
        or not (is_input or node.op == "call_function")
        or value.stride() == traced.stride()
    ):
        return value
    relaid = torch.empty_strided(traced.shape, traced.stride(), dtype=traced.dtype, device=value.device)
    once = tuple(slice(1) if stride == 0 else slice(None) for stride in traced.stride())
    relaid[once] = value[once]
    return relaid
