"""Watches for tensor work outside the captured graphs, which would run on the host and cost no cycles."""

import sysconfig
import traceback
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch
from torch._dynamo import eval_frame
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from togsim_target import Error

aten = torch.ops.aten

HOST_OPS_HINT = (
    "--allow-host-ops, or allow_host_ops=True, runs it on the host for no cycles and lists it in the report."
)

# These allocate or relabel memory, and touch no element.
_FREE = {
    aten.empty,
    aten.empty_like,
    aten.empty_strided,
    aten.new_empty,
    aten.new_empty_strided,
    aten._unsafe_view,
    aten.is_same_size,
    aten._has_same_storage_numel,
}
_READS = {aten._local_scalar_dense, aten.item, aten.is_nonzero}


class _Watch(TorchDispatchMode):  # type: ignore[no-untyped-call]
    """Sees the ops that a graph break or a skipped frame leaves to eager PyTorch, before each runs."""

    def __init__(self, see: Callable[[Any, Sequence[Any]], bool]) -> None:
        """`see` says whether the op is a model's work that is left to the host."""
        super().__init__()  # type: ignore[no-untyped-call]
        self._see = see

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Without this, Dynamo compiles nothing while the mode is on."""
        return True

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if self._see(func, args) and any(getattr(leaf, "is_meta", False) for leaf in tree_leaves((args, kwargs))):
            return _without_values(func, args, kwargs)
        return func(*args, **kwargs)


def _without_values(func: Any, args: Any, kwargs: Any) -> Any:
    """An op on what a mode without values left blank, beside real tensors such as weights."""
    blank_args, blank_kwargs = tree_map_only(torch.Tensor, lambda tensor: tensor.to("meta"), (args, kwargs))
    try:
        result = func(*blank_args, **blank_kwargs)
    except (NotImplementedError, RuntimeError) as error:
        if not {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output} & set(func.tags):
            raise
        raise Error(
            f"{user_line()}: the shape that {func.overloadpacket} gives depends on values, and this mode computes "
            "none. Use mode 'both' with real inputs"
        ) from error
    return args[0] if result is blank_args[0] else result


def watching_a_call(record: Callable[[str], None] | None) -> AbstractContextManager[Any]:
    """Within it, `record` is told of all tensor work outside a captured graph. Without it, such work is an Error."""

    def see(func: Any, args: Sequence[Any]) -> bool:
        op = func.overloadpacket
        if (op in _READS or op is aten._to_copy) and args[0].is_meta and (record is None or op in _READS):
            raise Error(
                f"{user_line()}: Python reads a tensor's value here, and this mode computes none. "
                "Use mode 'both' with real inputs"
            )
        from_python = op is aten.lift_fresh and args[0].dim() > 0
        if not (from_python or _computes(func)):
            return False
        if record is not None:
            record(f"{'Python or NumPy data' if from_python else op} at {user_line()}")
            return True
        if from_python:
            raise Error(
                f"{user_line()}: a tensor is made of Python or NumPy data outside the captured graph, so the work "
                f"behind it would cost no cycles. Compute it with PyTorch ops, or pass it in.\n  {HOST_OPS_HINT}"
            )
        raise Error(
            f"{user_line()}: {op} would run on the host and cost no cycles, because Dynamo cannot capture it here.\n"
            "  Rewrite the code around it without a graph break; TORCH_LOGS=graph_breaks shows each reason.\n"
            f"  {HOST_OPS_HINT}"
        )

    return _Watch(see)


def recording_host_ops(backend: object, record: Callable[[str], None]) -> AbstractContextManager[Any]:
    """Within it, `record` is told of the tensor work that a function compiled for `backend` does outside its graphs."""

    def see(func: Any, args: Sequence[Any]) -> bool:
        if seen := _computes(func) and _running_backend() is backend:
            record(f"{func.overloadpacket} at {user_line()}")
        return seen

    return _Watch(see)


def _computes(func: Any) -> bool:
    return not (func.overloadpacket in _FREE | _READS or func.is_view or torch.Tag.inplace_view in func.tags)


def _running_backend() -> object:
    """The backend of the innermost compiled function on the stack. Dynamo tells a backend nothing of a call."""
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_name == "compile_wrapper" and frame.f_globals is vars(eval_frame):
            return getattr(eval_frame.innermost_backend(frame.f_locals["callback"]), "compiler_fn", None)
    return None


def user_line(error: BaseException | None = None) -> str:
    """The innermost `file:line` outside PyTorch and togsim, of an error or else of the current call."""
    frames = traceback.extract_stack()
    if error is not None:
        frames += traceback.extract_tb(error.__traceback__)
        frames += getattr(error, "real_stack", None) or []
    for frame in reversed(frames):
        path = Path(frame.filename)
        ours = any(parent.name.partition("_")[0] == "togsim" for parent in path.parents[:3]) and _in_package(path)
        standard = path.is_relative_to(sysconfig.get_path("stdlib")) and "site-packages" not in path.parts
        generated = frame.filename.startswith("<") and frame.filename not in ("<string>", "<stdin>")
        if not (ours or standard or generated or path.is_relative_to(Path(torch.__file__).parent)):
            return f"{path.name}:{frame.lineno}"
    return "the model"


def _in_package(path: Path) -> bool:
    """Tells togsim's modules from a user's script in a folder that happens to have the same name."""
    return path.with_name("__init__.py").exists()
