"""Runs ops that arrive outside a captured graph as graphs of their own."""

import operator
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import torch
from attrs import define, field, frozen
from torch import Tensor
from torch._subclasses.fake_tensor import DataDependentOutputException, DynamicOutputShapeException, FakeTensorMode
from torch._subclasses.fake_tensor import UnsupportedOperatorException as Unsupported
from torch.fx import Graph, GraphModule, Node
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map, tree_map_only, tree_unflatten

from togsim_device import NPU, is_npu, names_npu, on_host, on_npu
from togsim_frontend.capture.backend import Backend
from togsim_frontend.capture.globals import TRACING_LOCK
from togsim_frontend.origins import refusal
from togsim_frontend.tensors import TensorType
from togsim_graph_ir import Origin
from togsim_rules.common import aten
from togsim_rules.optimisers import FUSED_STEPS

_GRAPHS_KEPT = 4096
# A dispatch mode runs with most dispatch keys off, and tracing needs them as they are in plain Python.
_PLAIN_KEYS = torch._C._dispatch_tls_local_include_set(), torch._C._dispatch_tls_local_exclude_set()


def _add(x: Tensor, y: Tensor, *, alpha: Tensor) -> Tensor:
    return x.add_(y * alpha)


def _addcdiv(x: Tensor, y: Tensor, z: Tensor, *, value: Tensor) -> Tensor:
    return x.add_(y * value / z)


def _fused_step(op: Any, *arguments: Any, **options: Any) -> None:
    FUSED_STEPS[op](*arguments, **options)


# An optimiser's rates change at every step. As tensors they are inputs, so that all steps share their kernels.
_WITH_TENSOR_RATES: Mapping[Any, Any] = {
    aten.add_.Tensor: _add,
    aten.addcdiv_.default: _addcdiv,
    aten.mul_.Tensor: aten.mul_.Tensor,
    aten.mul.Tensor: aten.mul.Tensor,
    aten.div_.Tensor: aten.div_.Tensor,
    aten.div.Tensor: aten.div.Tensor,
    aten.mul_.Scalar: aten.mul_.Tensor,
    aten.div_.Scalar: aten.div_.Tensor,
    aten.mul.Scalar: aten.mul.Tensor,
    aten.div.Scalar: aten.div.Tensor,
}


def _with_tensor_rate(func: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
    first = tree_leaves(args)[0]

    def lifted(rate: float) -> Tensor:
        return torch.tensor(rate, dtype=torch.promote_types(first.dtype, torch.float32), device=on_host(first).device)

    if func.overloadpacket in FUSED_STEPS:
        return func, args, kwargs | {"lr": tree_map_only(float, lifted, kwargs["lr"])}
    with_tensor = _WITH_TENSOR_RATES.get(func)
    has_rate = type([*args, *kwargs.values()][-1]) is float and (kwargs or hasattr(with_tensor, "overloadpacket"))
    if (
        with_tensor
        and has_rate
        and first.is_floating_point()
        and all(isinstance(x, Tensor) for x in args[: None if kwargs else -1])
    ):
        return with_tensor, *tree_map_only(float, lifted, (args, kwargs))
    return func, args, kwargs


def _traceable(func: Any, args: Any) -> Any:
    if (op := getattr(func, "overloadpacket", None)) in FUSED_STEPS:
        step = partial(_fused_step, op)
        step.__name__ = func.overloadpacket.__name__  # type: ignore[attr-defined]
        return step
    # This op updates its running statistics, and only its twin's schema says so.
    return aten._native_batch_norm_legit.default if op is aten.native_batch_norm and args[3] is not None else func


@contextmanager
def _as_plain_python() -> Iterator[None]:
    with (
        _disable_current_modes(),
        torch.inference_mode(False),
        torch.no_grad(),
        torch._C._ForceDispatchKeyGuard(*_PLAIN_KEYS),
    ):
        yield


@frozen
class _Slot:
    """A tensor of a batch, by its number."""

    number: int


@frozen
class _Op:
    """`results` has a slot for each new tensor among the leaves of its result."""

    func: Any
    args: Any
    kwargs: Any
    results: tuple[_Slot | None, ...]
    source: str


@define
class _Batch:
    """Ops that will be one graph. It holds the tensors that they create weakly, so that temporaries are not stored.

    On the `npu` device it holds their storages, since nothing tells it of the views that are made of them.
    """

    ops: list[_Op] = field(factory=list)
    inputs: dict[_Slot, Tensor] = field(factory=dict)
    created: dict[_Slot, Callable[[], Tensor | None]] = field(factory=dict)
    slots: weakref.WeakKeyDictionary[Any, dict[TensorType, _Slot]] = field(factory=weakref.WeakKeyDictionary)
    is_meta: bool = False

    def slot(self, tensor: Tensor, is_input: bool = True) -> _Slot:
        views, kind = self.slots.setdefault(tensor.untyped_storage(), {}), TensorType.of(tensor)
        if kind not in views:
            views[kind] = slot = _Slot(len(self.inputs) + len(self.created))
            if is_input:
                self.inputs[slot] = tensor.detach()
            else:
                self.created[slot] = _while_stored(tensor) if is_npu(tensor) else weakref.ref(tensor)
        return views[kind]

    def has_other_view_of(self, tensor: Tensor) -> bool:
        return any(kind != TensorType.of(tensor) for kind in self.slots.get(tensor.untyped_storage(), ()))

    def module(self, wanted: Sequence[_Slot]) -> GraphModule:
        graph = Graph()
        nodes: dict[_Slot, Node] = {slot: graph.placeholder(f"input{slot.number}") for slot in self.inputs}
        for op in self.ops:
            args, kwargs = tree_map_only(_Slot, nodes.__getitem__, (op.args, op.kwargs))
            call = graph.call_function(_traceable(op.func, args), args, kwargs)
            file, _, line = op.source.rpartition(":")
            call.meta["stack_trace"] = f'File "{file}", line {line}' if file else ""
            leaves = graph.call_function(_leaves, (call,))
            for place, slot in enumerate(op.results):
                if slot is not None:
                    nodes[slot] = graph.call_function(operator.getitem, (leaves, place))
        graph.output([nodes[slot] for slot in wanted])
        return GraphModule({}, graph)


def _while_stored(tensor: Tensor) -> Callable[[], Tensor | None]:
    itself, reference, kind = weakref.ref(tensor), weakref.ref(tensor.untyped_storage()), TensorType.of(tensor)

    def recall() -> Tensor | None:
        if (storage := reference()) is None or itself() is not None:
            return itself()
        return torch.empty(0, dtype=getattr(torch, kind.dtype), device=NPU).set_(storage, 0, kind.sizes, kind.strides)

    return recall


def _leaves(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple | list) else [result]


@define(eq=False, slots=False)
class EagerOps:
    """Compiles each distinct op once. Ops that are `defer`red run together, and so can fuse, at the next `flush`."""

    backend: Backend
    _batch: _Batch = field(factory=_Batch)
    _compiled: dict[str, Callable[..., Sequence[Tensor]]] = field(factory=dict)

    @cached_property
    def _fake_mode(self) -> FakeTensorMode:
        return FakeTensorMode(allow_fallback_kernels=False)

    def run(self, func: Any, args: Any, kwargs: dict[str, Any], source: str) -> Any:
        self.flush()
        with _as_plain_python():
            result = self._add(func, args, kwargs, source)
            computed = self._run_batch()
            return tree_map_only(Tensor, lambda tensor: computed.get(tensor, tensor), result)

    def defer(self, func: Any, args: Any, kwargs: dict[str, Any], source: str) -> Any:
        """Its results have no contents until the next flush."""
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        if any(map(self._batch.has_other_view_of, tensors)) or self._batch.is_meta != any(x.is_meta for x in tensors):
            self.flush()
        with _as_plain_python():
            return self._add(*_with_tensor_rate(func, args, kwargs), source)

    def is_pending(self, tensor: Tensor) -> bool:
        return tensor.untyped_storage() in self._batch.slots

    def flush(self) -> None:
        if self._batch.ops:
            with _as_plain_python():
                for tensor, result in self._run_batch().items():
                    if is_npu(tensor):
                        on_host(tensor).copy_(on_host(result))
                    else:
                        tensor.set_(result)  # type: ignore[call-overload]

    def _add(self, func: Any, args: Any, kwargs: dict[str, Any], source: str) -> Any:
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        origin = Origin((getattr(func, "overloadpacket", func).__name__,), source)
        if any(tensor.layout is not torch.strided or tensor.is_quantized for tensor in tensors):
            raise refusal(origin, "it has only dense tensors")
        kinds = [TensorType.of(tensor) for tensor in tensors]
        try:
            with TRACING_LOCK, self._fake_mode:
                fakes = {tensor: kind.empty() for tensor, kind in zip(tensors, kinds, strict=True)}
                fake_args, fake_kwargs = tree_map_only(Tensor, fakes.__getitem__, (args, _for_cpu(kwargs)))
                leaves, spec = tree_flatten(_traceable(func, args)(*fake_args, **fake_kwargs))
        except (DataDependentOutputException, DynamicOutputShapeException):
            raise refusal(origin, "the shape of its result depends on a tensor's values") from None
        except Unsupported:
            raise refusal(origin, "togsim has no lowering for it") from None
        batch, given = self._batch, {fake: tensor for tensor, fake in fakes.items()}
        for fake, tensor in given.items():
            # An `out` argument takes the shape of the result.
            if fake.shape != tensor.shape:
                tensor.resize_(fake.shape)
        batch.is_meta = any(tensor.is_meta for tensor in tensors) or str(kwargs.get("device")) == "meta"
        slot_args, slot_kwargs = tree_map_only(Tensor, batch.slot, (args, kwargs))
        new = [isinstance(leaf, Tensor) and leaf not in given for leaf in leaves]
        device = "meta" if batch.is_meta else NPU if is_device_op(tensors, kwargs) else "cpu"
        results = tree_map(lambda x: given.get(x) if x in given else _unwritten(x, device), leaves)
        created = tuple(
            batch.slot(x, is_input=False) if is_new else None for x, is_new in zip(results, new, strict=True)
        )
        batch.ops.append(_Op(func, slot_args, slot_kwargs, created, source))
        return tree_unflatten(results, spec)

    def _run_batch(self) -> dict[Tensor, Tensor]:
        """The result for each created tensor that is still in use."""
        batch, self._batch = self._batch, _Batch()
        live = {slot: tensor for slot, ref in batch.created.items() if (tensor := ref()) is not None}
        inputs, storages = list(batch.inputs.values()), dict[Any, int]()
        sharing = [storages.setdefault(x.untyped_storage(), len(storages)) for x in inputs]
        kinds = [(TensorType.of(x), is_npu(x)) for x in inputs]
        key = repr((batch.ops, list(live), kinds, sharing, torch.get_default_dtype()))
        if key not in self._compiled:
            if len(self._compiled) == _GRAPHS_KEPT:
                del self._compiled[next(iter(self._compiled))]
            with TRACING_LOCK:
                self._compiled[key] = self.backend.compile(batch.module(list(live)), inputs)
        return dict(zip(live.values(), self._compiled[key](*inputs), strict=True))


def is_device_op(tensors: Sequence[Tensor], kwargs: Mapping[str, Any]) -> bool:
    return any(map(is_npu, tensors)) or names_npu(kwargs.get("device"))


def _for_cpu(kwargs: dict[str, Any]) -> dict[str, Any]:
    return kwargs | {"device": torch.device("cpu")} if names_npu(kwargs.get("device")) else kwargs


def run_on_host(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Runs an op of the `npu` device with the CPU's kernel, in the same memory."""
    hosts = {x: on_host(x) for x in tree_leaves((args, kwargs)) if isinstance(x, Tensor)}
    host_args, host_kwargs = tree_map_only(Tensor, hosts.__getitem__, (args, _for_cpu(kwargs)))
    result, given = func(*host_args, **host_kwargs), {host: x for x, host in hosts.items()}
    for host, tensor in given.items():
        if host.shape != tensor.shape:
            tensor.set_(on_npu(host))
    return tree_map_only(Tensor, lambda x: given[x] if x in given else on_npu(x), result)


def _unwritten(leaf: Any, device: str) -> Any:
    return TensorType.of(leaf).empty(device) if isinstance(leaf, Tensor) else leaf
