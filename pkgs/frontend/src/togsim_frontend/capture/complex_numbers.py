"""Rewrites complex arithmetic as real arithmetic, since the NPU has no complex type."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import torch
from attrs import evolve, frozen
from torch import Tensor
from torch._subclasses import FakeTensorMode
from torch.fx import GraphModule, Node
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_leaves, tree_map_only

from togsim_frontend.capture.globals import TRACING_LOCK
from togsim_frontend.captured_graph import CapturedGraph, GraphRunner
from togsim_frontend.tensors import TensorType
from togsim_rules.common import aten, prims


@frozen
class _Complex:
    real: Any
    imag: Any

    @staticmethod
    def of(value: Any) -> "_Complex":
        if isinstance(value, Tensor):
            return _Complex(value, torch.zeros_like(value))
        return _Complex(value.real, value.imag)

    def interleaved(self) -> Tensor:
        return torch.where(torch.arange(2) == 0, self.real[..., None], self.imag[..., None]).contiguous()


def _mul(x: Any, y: Any) -> _Complex:
    a, b = _Complex.of(x), _Complex.of(y)
    return _Complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def _div(x: Any, y: Any) -> _Complex:
    """The divisor is scaled to length 1 first, so that its square cannot overflow."""
    b = _Complex.of(y)
    length = torch.hypot(b.real, b.imag) if isinstance(b.real, Tensor) else abs(y)
    rotated = _mul(x, _Complex(b.real / length, -b.imag / length))
    return _Complex(rotated.real / length, rotated.imag / length)


def _add(combine: Callable[[Any, Any], Any], x: Any, y: Any, *, alpha: complex = 1) -> _Complex:
    a, b = _Complex.of(x), _Complex.of(y) if alpha == 1 else _mul(y, alpha)
    return _Complex(combine(a.real, b.real), combine(a.imag, b.imag))


def _polar(length: Tensor, angle: Tensor) -> _Complex:
    return _Complex(length * angle.cos(), length * angle.sin())


def _converted(x: Any, dtype: torch.dtype) -> Any:
    real, imag = (part.to(dtype.to_real()) for part in (_Complex.of(x).real, _Complex.of(x).imag))
    if dtype is torch.bool:
        return real | imag
    return _Complex(real, imag) if dtype.is_complex else real


def _each_part(op: Any, x: _Complex, *arguments: Any, **options: Any) -> Any:
    real, imag = (op(part, *arguments, **options) for part in (x.real, x.imag))
    return _Complex(real, imag) if isinstance(real, Tensor) else list(map(_Complex, real, imag))


def _cat(tensors: Sequence[Any], dim: int = 0) -> _Complex:
    parts = list(map(_Complex.of, tensors))
    return _Complex(torch.cat([each.real for each in parts], dim), torch.cat([each.imag for each in parts], dim))


_MOVES = "alias clone embedding expand flip gather index permute select slice split split_with_sizes squeeze unsqueeze"
_RULES: Mapping[Any, Callable[..., Any]] = {
    **{getattr(aten, name): partial(_each_part, getattr(aten, name)) for name in (*_MOVES.split(), "neg", "sum")},
    **dict.fromkeys((aten.view, aten._unsafe_view, aten.reshape), partial(_each_part, torch.reshape)),
    **dict.fromkeys((aten._conj, aten._conj_physical, aten.conj_physical), lambda x: _Complex(x.real, -x.imag)),
    aten.view_as_complex: lambda x: _Complex(x[..., 0], x[..., 1]),
    aten.view_as_real: _Complex.interleaved,
    aten.complex: lambda real, imag: _Complex(*torch.broadcast_tensors(real, imag)),  # type: ignore[no-untyped-call]
    aten.polar: _polar,
    aten.add: partial(_add, operator.add),
    aten.sub: partial(_add, operator.sub),
    aten.mul: _mul,
    aten.div: _div,
    aten.exp: lambda x: _polar(x.real.exp(), x.imag),
    aten.abs: lambda x: torch.hypot(x.real, x.imag),
    aten.angle: lambda x: torch.atan2(x.imag, x.real),
    aten.cat: _cat,
    prims.convert_element_type: _converted,
    operator.getitem: operator.getitem,
}
# Inductor's own rules for these would view complex memory as real, or write to it in place.
KEPT_IF_COMPLEX = (aten.add, aten.polar, aten.angle, aten.conj_physical)


def is_complex(value: Any) -> bool:
    return any(isinstance(leaf, Tensor) and leaf.is_complex() for leaf in tree_leaves(value))


def _touches_complex(node: Node) -> bool:
    return node.op == "call_function" and is_complex([each.meta.get("val") for each in (node, *node.all_input_nodes)])


def _op(node: Node) -> Any:
    return getattr(node.target, "overloadpacket", node.target)


class _Rewriter(torch.fx.Interpreter):
    def run_node(self, n: Node) -> Any:
        if _touches_complex(n):
            args, kwargs = self.fetch_args_kwargs_from_env(n)
            with self._set_current_node(n):
                return _RULES[_op(n)](*args, **kwargs)
        value = super().run_node(n)
        if n.op == "output":
            return tree_map_only(_Complex, _Complex.interleaved, value)
        return _RULES[aten.view_as_complex](value) if n.op == "placeholder" and is_complex(n.meta["val"]) else value


def _as_pairs(value: Any) -> Any:
    return torch.view_as_real(value.resolve_conj()) if is_complex(value) else value


def _rewritten(graph: CapturedGraph, arguments: Sequence[Any]) -> CapturedGraph | None:
    """None if it has no complex tensor, or one in an op that has no rule here."""
    from togsim_frontend.capture.decompositions import decomposition_table

    module = graph.module
    nodes = list(filter(_touches_complex, module.graph.nodes))
    constants = [node.meta.get("val") for node in module.graph.nodes if node.op == "get_attr"]
    if not nodes or is_complex(constants) or not all(_op(node) in _RULES for node in nodes):
        return None
    kinds = tree_map_only(Tensor, lambda x: TensorType.of(_as_pairs(x)), list(arguments))
    with TRACING_LOCK, FakeTensorMode(allow_non_fake_inputs=True), torch.fx.traceback.preserve_node_meta():
        inputs = tree_map_only(TensorType, TensorType.empty, kinds)
        real: GraphModule = make_fx(lambda *x: tuple(_Rewriter(module).run(*x)), decomposition_table())(*inputs)
    real.graph.eliminate_dead_code()
    return evolve(graph, module=real, size_classes=None)


_REWRITTEN: WeakKeyDictionary[CapturedGraph, CapturedGraph | None] = WeakKeyDictionary()


def run_on_real_pairs(graph: CapturedGraph, arguments: Sequence[Any], runner: GraphRunner) -> Sequence[Any]:
    """Runs the graph. A complex input or result lies in DRAM as PyTorch has it, as pairs of reals."""
    if graph not in _REWRITTEN:
        _REWRITTEN[graph] = _rewritten(graph, arguments)
    if (real := _REWRITTEN[graph]) is None:
        return runner(graph, arguments)
    traced = torch.fx.map_arg(graph.module.graph.output_node().args[0], lambda node: node.meta["val"])
    results = zip(runner(real, list(map(_as_pairs, arguments))), traced, strict=True)  # type: ignore[arg-type]
    return [torch.view_as_complex(result) if is_complex(like) else result for result, like in results]
