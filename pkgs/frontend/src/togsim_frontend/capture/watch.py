"""Decides, for each op outside the captured graphs, whether it is the NPU's work or the host's."""

import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

import torch
from attrs import define, field
from torch import Tensor
from torch._dynamo import eval_frame
from torch._ops import HigherOrderOperator
from torch.optim import optimizer
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes, _get_current_dispatch_mode
from torch.utils._pytree import tree_leaves, tree_map_only

from togsim_device import is_npu, on_host
from togsim_frontend.capture.backend import Backend
from togsim_frontend.capture.eager import EagerOps, is_device_op, run_on_host
from togsim_frontend.capture.globals import on_host_read
from togsim_frontend.capture.user_code import user_line
from togsim_frontend.origins import HOST_OPS_HINT, NoLoweringError, refusal
from togsim_graph_ir import Origin
from togsim_rules.common import aten
from togsim_rules.optimisers import FUSED_STEPS
from togsim_target import Error

# These allocate or relabel memory, and touch no element.
_FREE = {
    *(aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty, aten.new_empty_strided, aten._unsafe_view),
    *(aten.is_same_size, aten._has_same_storage_numel, aten.set_, aten.resize_),
}
_READS = {aten._local_scalar_dense, aten.item, aten.is_nonzero, aten.equal, aten.allclose}
# Beside a backward graph, autograd adds up the gradients of a tensor with several users, and lays them out as traced.
_AROUND_BACKWARD = {aten.add, aten.add_, aten.copy_, aten.clone}
_DATA_DEPENDENT = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output}


class _Mode(TorchDispatchMode):  # type: ignore[no-untyped-call]
    supports_higher_order_operators = True

    def __init__(self, handle: Callable[[Any, Any, dict[str, Any]], Any]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._handle = handle

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Without this, Dynamo compiles nothing while the mode is on."""
        return True

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.is_inference_mode_enabled() and not isinstance(func, HigherOrderOperator):
            # Only in this mode do composite ops, such as a reshape that may copy, arrive whole.
            with self:
                if (result := func.decompose(*args, **kwargs or {})) is not NotImplemented:
                    return result
        return self._handle(func, args, kwargs or {})


def _tensors(nest: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(nest) if isinstance(leaf, Tensor) and leaf.layout is torch.strided]


_watch: ContextVar["Watch"] = ContextVar("watch")


def current_watch() -> "Watch":
    return _watch.get()


@define(eq=False)
class Watch:
    """Sends to the NPU a model's eager ops and their gradients, gradient accumulation, and an optimiser's step.
    Every op of the `npu` device is the NPU's.

    `host_ops` gets the host's work that the NPU's depends on, and `reads` the lines at which a model gives Python a
    tensor's values. `is_stale` says whether a tensor lacks an update that a call without values left out.
    """

    backend: Backend
    allow_host_ops: bool
    host_ops: list[str]
    is_stale: Callable[[Tensor], bool] = lambda _: False
    reads: dict[str, None] = field(factory=dict)
    # The bytes that the host has copied to and from the `npu` device.
    transferred_bytes: int = 0
    _eager: EagerOps = field(init=False)
    # For each storage that comes from the NPU's results, the host's ops on the way.
    _behind: WeakKeyDictionary[Any, dict[str, None]] = field(factory=WeakKeyDictionary)
    _used: WeakKeyDictionary[Any, None] = field(factory=WeakKeyDictionary)
    # The sequence numbers of autograd's nodes for ops that ran on the NPU.
    _npu_nodes: set[int] = field(factory=set)
    _has_exported: bool = False

    def __attrs_post_init__(self) -> None:
        self._eager = EagerOps(self.backend)

    @contextmanager
    def watching(self) -> Iterator[None]:
        token = on_host_read.set(self._export)
        try:
            with self.taking_device_ops():
                try:
                    with _Mode(self._handle):
                        yield
                finally:
                    self._eager.flush()
        finally:
            on_host_read.reset(token)

    @contextmanager
    def taking_device_ops(self) -> Iterator[None]:
        token = _watch.set(self)
        try:
            yield
        finally:
            _watch.reset(token)

    def flush(self) -> None:
        self._eager.flush()

    def transfer(self, destination: Tensor | None, source: Tensor) -> None:
        """The host is about to copy a tensor to or from the `npu` device; or, with no destination, to read it."""
        if any(map(self._eager.is_pending, _tensors((destination, source)))):
            self._eager.flush()
        self._require_values(filter(self.is_stale, [on_host(source)]))
        self.transferred_bytes += (source if destination is None else destination).nbytes
        if is_npu(source):
            self.reads[user_line()] = None
            self.after_call([destination])
        elif ops := self._behind.get(source.untyped_storage()):
            self._behind[on_host(destination).untyped_storage()] = ops

    def paused(self) -> AbstractContextManager[None]:
        """For togsim's own use of tensors as plain memory."""
        paused: AbstractContextManager[None] = _disable_current_modes()
        return paused

    def before_call(self, arguments: Sequence[Any]) -> None:
        """The NPU is about to take these."""
        self._eager.flush()
        for storage in (tensor.untyped_storage() for tensor in _tensors(arguments)):
            self._used[storage] = None
            if ops := self._behind.get(storage):
                self.host_ops += ops
                self._behind[storage] = {}

    def after_call(self, results: Sequence[Any]) -> None:
        """The NPU has written these."""
        self._behind.update({tensor.untyped_storage(): {} for tensor in _tensors(results)})

    def _handle(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if isinstance(func, HigherOrderOperator):
            if self._is_in_model():
                raise refusal(Origin((func.name(),), user_line()), "it is a higher-order op outside a captured graph")  # type: ignore[no-untyped-call]
            return func(*args, **kwargs)
        op, tensors = func.overloadpacket, _tensors((args, kwargs))
        if is_device_op(tensors, kwargs):
            return func(*args, **kwargs)
        computes = func.namespace != "profiler" and not (op in _FREE | _READS or _only_relabels(func))
        if computes and self._is_the_npus(func, tensors):
            return self.on_npu(func, args, kwargs)
        # An optimiser's step ends with an op of the profiler.
        if func.namespace == "profiler" or any(map(self._eager.is_pending, tensors)):
            self._eager.flush()
        if op in _READS:
            self._read(tensors)
        elif op is aten.lift_fresh and args[0].dim() and self._has_exported and self._is_in_model():
            self._round_trip()
        return self._on_host(func, args, kwargs) if computes else func(*args, **kwargs)

    def _is_the_npus(self, func: Any, tensors: Sequence[Tensor]) -> bool:
        if (node := torch._C._current_autograd_node()) is not None:
            if (leaf := getattr(node, "variable", None)) is not None:
                return leaf.untyped_storage() in self._used
            is_glue = node.name() == "CompiledFunctionBackward" and func.overloadpacket in _AROUND_BACKWARD
            if is_glue or node._sequence_nr() in self._npu_nodes:
                return True
        if self._is_in_step():
            # The count of steps is the host's, as it is beside a GPU, unless a fused step has made it on the NPU.
            return not tensors or any(x.dim() or self._has_reached_npu(x) for x in tensors)
        return self._is_in_model()

    def _has_reached_npu(self, tensor: Tensor) -> bool:
        return tensor.untyped_storage() in self._used or tensor.untyped_storage() in self._behind

    def on_npu(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if torch.is_grad_enabled():
            self._npu_nodes.add(torch._C._autograd._get_sequence_nr() - 1)
        fuses = torch.Tag.pointwise in func.tags or func.overloadpacket in (aten.zeros_like, aten.copy_, *FUSED_STEPS)
        defers = (fuses or func.__name__.startswith("_foreach")) and not torch.is_grad_enabled() and self._is_in_step()
        try:
            return (self._eager.defer if defers else self._eager.run)(func, args, kwargs, user_line())
        except NoLoweringError as error:
            if not self.allow_host_ops:
                raise Error(f"{error}\n  {HOST_OPS_HINT}") from error
        self._eager.flush()
        self.host_ops.append(f"{func.overloadpacket} at {user_line()}")
        if not is_device_op(tensors := _tensors((args, kwargs)), kwargs):
            return self._on_host(func, args, kwargs)
        self._require_values(filter(self.is_stale, map(on_host, tensors)))
        return run_on_host(func, args, kwargs)

    def _on_host(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        tensors = _tensors((args, kwargs))
        self._require_values(filter(self.is_stale, tensors))
        earlier = [self._behind[x.untyped_storage()] for x in tensors if x.untyped_storage() in self._behind]
        is_blank = any(tensor.is_meta for tensor in tensors)
        result = _without_values(func, args, kwargs) if is_blank else func(*args, **kwargs)
        if earlier:
            # The seed of backward() is no work, though what it is the gradient of may be.
            own = [] if func.overloadpacket is aten.ones_like else [f"{func.overloadpacket} at {user_line()}"]
            ops = dict.fromkeys([*(op for each in earlier for op in each), *own])
            written = _tensors(args[0] if result is None else result)
            self._behind.update({tensor.untyped_storage(): ops for tensor in written})
        return result

    def _read(self, tensors: Sequence[Tensor]) -> None:
        self._require_values(x for x in tensors if x.is_meta or self.is_stale(x))
        if self._is_in_model() and not self._is_in_step():
            self.reads[user_line()] = None

    def _export(self, tensor: Tensor) -> None:
        """Printing a tensor turns the dispatch modes off, and is no work of the model's."""
        if _get_current_dispatch_mode() is not None and not torch.compiler.is_compiling() and not is_npu(tensor):
            self._eager.flush()
            self._read(_tensors(tensor))
            self._has_exported |= self._is_in_model()

    def _round_trip(self) -> None:
        if not self.allow_host_ops:
            raise Error(
                f"{user_line()}: a tensor is made of Python or NumPy data after the model has read a tensor's values, "
                f"so the work between would cost no cycles. Compute it with PyTorch ops.\n  {HOST_OPS_HINT}"
            )
        self.host_ops.append(f"Python or NumPy data at {user_line()}")

    def _require_values(self, lacking: Iterable[Tensor]) -> None:
        for _ in lacking:
            raise Error(
                f"{user_line()}: Python reads a tensor's value here, and it has none: it comes from a meta tensor, or "
                "from a sweep's capture. Use real inputs, and togsim.run or a Simulator"
            )

    def _is_in_model(self) -> bool:
        """Whether a function that was compiled for togsim is running. Dynamo tells a backend nothing of a call."""
        for frame, _ in traceback.walk_stack(None):
            if frame.f_code.co_name == "compile_wrapper" and frame.f_globals is vars(eval_frame):
                backend = eval_frame.innermost_backend(frame.f_locals["callback"])
                if getattr(backend, "compiler_fn", None) is self.backend:
                    return True
        return False

    def _is_in_step(self) -> bool:
        """Whether an optimiser is updating parameters that the NPU has used."""
        for frame, _ in traceback.walk_stack(None):
            if frame.f_code.co_name == "wrapper" and frame.f_globals is vars(optimizer):
                groups = getattr(frame.f_locals.get("self"), "param_groups", ())
                parameters = (x for group in groups for x in _tensors(group["params"]))
                if any(is_npu(x) or x.untyped_storage() in self._used for x in parameters):
                    return True
        return False


def _only_relabels(func: Any) -> bool:
    return bool(func.is_view) or torch.Tag.inplace_view in func.tags


def _without_values(func: Any, args: Any, kwargs: Any) -> Any:
    """An op on tensors that have no values, beside real ones such as labels."""
    blank_args, blank_kwargs = tree_map_only(Tensor, lambda tensor: tensor.to("meta"), (args, kwargs))
    if func._schema.is_mutable and not all(x.is_meta for x in _tensors(args[0])):
        raise Error(f"{user_line()}: {func.overloadpacket} writes a meta tensor, which has no values, to a real one")
    try:
        return func(*blank_args, **blank_kwargs)
    except (NotImplementedError, RuntimeError) as error:
        if not _DATA_DEPENDENT & set(func.tags):
            raise
        raise Error(
            f"{user_line()}: the shape that {func.overloadpacket} gives depends on values, and meta tensors have none"
        ) from error
