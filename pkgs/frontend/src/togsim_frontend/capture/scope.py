"""The conditions under which Dynamo captures for the NPU, and the isolated capture of one call."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from types import CodeType, FunctionType
from typing import Any

import torch
from attrs import field, frozen
from torch._C._dynamo.eval_frame import reset_code
from torch._dynamo import config as dynamo_config
from torch._dynamo.eval_frame import _debug_get_cache_entry_list
from torch._dynamo.exc import FailOnRecompileLimitHit, TorchDynamoException
from torch._guards import TracingContext
from torch._subclasses.fake_tensor import FakeTensor
from torch.fx.experimental import _config as shape_config

from togsim_device import NAME
from togsim_frontend.capture.device_graphs import traces_npu_as_cpu
from togsim_frontend.capture.globals import TRACING_LOCK, patched_globals
from togsim_frontend.capture.user_code import user_line
from togsim_target import Error

NO_SCOPE = (
    "a function compiled with backend='togsim' was called with no Simulator open. "
    "Call it, and its backward pass, inside `with togsim.Simulator(target):`"
)

# How many variants of one function Dynamo may hold. Left to itself it stops at 8, and then runs the function eagerly.
RECOMPILE_LIMIT = 1024
_ENTRY = "<togsim model>"


@frozen
class Scope:
    """`frames` is the code that Dynamo has compiled within the scope.

    If it `specialises`, a graph with symbolic sizes is lowered for each call as if it had been traced with static ones.
    """

    allow_host_ops: bool
    specialises: bool = False
    frames: list[CodeType] = field(factory=list)

    def note_compiled_frame(self) -> None:
        self.frames.extend((TracingContext.get_traced_code() or [])[:1])

    def is_whole_model(self, module: torch.fx.GraphModule) -> bool:
        """Whether the graph just captured is all of a `compiled_model`, so that no Python code sees its results."""
        code, reason = self.frames[-1], getattr(module, "compile_subgraph_reason", None)
        return code.co_name == _ENTRY and reason is not None and not reason.graph_break


_scope: ContextVar[Scope] = ContextVar("scope")


def current_scope() -> Scope | None:
    return _scope.get(None)


@contextmanager
def capture_scope(
    keep_graphs: bool, allow_host_ops: bool, is_ambient: bool = False, specialises: bool = False
) -> Iterator[None]:
    """Within it shapes are static by default, meta tensors trace as CPU ones, and the recompile limit is an error.

    A scope that `is_ambient` surrounds one piece of the device's work, and what it compiles outlives it.
    """
    _trace_as_cpu()
    scope = Scope(allow_host_ops, specialises)
    token = _scope.set(scope)
    try:
        with (
            # Such a scope discards what it compiled, which another thread might be about to run.
            nullcontext() if keep_graphs else TRACING_LOCK,
            nullcontext() if is_ambient else patched_globals(),
            shape_config.patch(use_duck_shape=False),  # type: ignore[attr-defined]
            dynamo_config.patch(
                allow_rnn=True,
                assume_static_by_default=True,
                automatic_dynamic_shapes=False,
                skip_nnmodule_hook_guards=False,
                specialize_float=True,
                suppress_errors=False,
                recompile_limit=RECOMPILE_LIMIT,
                accumulated_recompile_limit=RECOMPILE_LIMIT,
                fail_on_recompile_limit_hit=True,
            ),
        ):
            yield
    except FailOnRecompileLimitHit as error:
        raise Error(
            f"{user_line(error)}: one function was compiled for {RECOMPILE_LIMIT} different shapes or constants. "
            "Spread them over several Simulators, or use togsim.run, which has no limit"
        ) from error
    finally:
        _scope.reset(token)
        for code in () if is_ambient else scope.frames:
            # Outside the scope, a function with too many variants would be marked to run eagerly for good.
            if not keep_graphs or len(_debug_get_cache_entry_list(code)) >= dynamo_config.recompile_limit:
                reset_code(code)


def compiled_model(model: Callable[..., Any], backend: Callable[..., Any], place: tuple[str, int]) -> Any:
    """A function that calls the model at `place`, a file and a line, which is the source of ops in no user's code."""
    call = lambda *inputs: model(*inputs)  # noqa: E731
    # Dynamo keeps its state on code objects, so with a copy of the code nothing of an earlier call applies.
    code = call.__code__.replace(co_filename=place[0], co_firstlineno=place[1], co_name=_ENTRY)
    entry = FunctionType(code, {"__name__": __name__, "__builtins__": __builtins__}, closure=call.__closure__)
    return torch.compile(entry, backend=backend, isolate_recompiles=True)  # type: ignore[call-overload]


def call_captured(compiled: Callable[..., Any], inputs: Sequence[Any], trains: bool = False) -> Any:
    """Calls a `compiled_model` in an open scope: for inference, unless it `trains`."""
    try:
        with torch.set_grad_enabled(trains), _without_logged_tracebacks():
            return compiled(*inputs)
    except (Error, FailOnRecompileLimitHit):
        raise
    except TorchDynamoException as error:
        reason = str(error).strip().split("\n\n")[0].split("\n  Hint:")[0]
        raise Error(f"{user_line(error)}: PyTorch cannot trace the model: {reason}") from error
    except RuntimeError as error:
        if trains or "does not require grad" not in str(error):
            raise
        raise Error(
            f"{user_line(error)}: the model starts a backward pass that its code did not show, so it ran with "
            "gradients off. Decorate the step with @torch.enable_grad()"
        ) from error


@contextmanager
def _without_logged_tracebacks() -> Iterator[None]:
    """PyTorch logs its own stack for a shape error, which the Error reports anyway, and for some graph breaks."""

    def keep(record: logging.LogRecord) -> bool:
        return not record.exc_info and not record.getMessage().startswith("Backend compiler exception")

    with ExitStack() as stack:
        for logger in map(logging.getLogger, (FakeTensor.__module__, TorchDynamoException.__module__)):
            logger.addFilter(keep)
            stack.callback(logger.removeFilter, keep)
        yield


@cache
def _trace_as_cpu() -> None:
    """Makes the fake tensor of a meta tensor a CPU one whenever a scope is open, wherever the model keeps the tensor.

    On the meta device attention and convolution decompose differently, so the kernels would not be the real ones.
    The `npu` device's tensors become CPU ones only after Dynamo, which has to see where each tensor is.
    """
    normalize = FakeTensor._normalize_fake_device

    def normalize_in_scope(device: torch.device) -> torch.device:
        moves = current_scope() if device.type == "meta" else device.type == NAME and traces_npu_as_cpu.get()
        return torch.device("cpu") if moves else normalize(device)

    FakeTensor._normalize_fake_device = staticmethod(normalize_in_scope)  # type: ignore[method-assign]
