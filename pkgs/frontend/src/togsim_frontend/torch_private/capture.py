"""The Dynamo backend: hands each forward, backward or inference graph, with static shapes, to a runner."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from attrs import define, field
from torch._dynamo import config as dynamo_config
from torch._dynamo.backends.registry import register_backend
from torch._dynamo.exc import ShortenTraceback, TensorifyScalarRestartAnalysis
from torch.utils._python_dispatch import _disable_current_modes

from togsim_frontend.torch_private.calls import replace_calls
from togsim_frontend.torch_private.capture_scope import NO_SCOPE, note_compiled_frame, scope_is_open
from togsim_target import Error


@define(eq=False)
class Graph:
    """One captured graph, on fake CPU tensors. It is compared by identity, so it can key a weak dictionary."""

    module: torch.fx.GraphModule
    example_inputs: Sequence[Any]

    def blank_outputs(self) -> list[Any]:
        """What the graph returns, as meta tensors."""
        traced: Any = torch.fx.map_arg(self.module.graph.output_node().args[0], lambda node: node.meta["val"])
        return [blank_like(value, "meta") if isinstance(value, torch.Tensor) else value for value in traced]


def blank_like(traced: torch.Tensor, device: str) -> torch.Tensor:
    """A tensor of the same layout with every bit set, which no one will take for a computed value."""
    blank = torch.empty_strided(traced.shape, traced.stride(), dtype=traced.dtype, device=device)
    if not blank.is_meta:
        blank.untyped_storage().fill_(0xFF)
    return blank


Runner = Callable[[Graph, Sequence[Any]], Sequence[Any]]


class _Refusal(Error, ShortenTraceback):
    """Dynamo wraps whatever a backend raises in an exception of its own, unless it is a ShortenTraceback."""

    def __init__(self, message: str) -> None:
        ShortenTraceback.__init__(self, message, first_useful_frame=None)
        self._message = message

    def __str__(self) -> str:
        """Without the advice on debugging PyTorch that Dynamo appends."""
        return self._message


@define(eq=False, slots=False)
class Backend:
    """Captures without a target: `runner` gets the graph and its arguments at every call, and may lower it then."""

    name: str
    runner: Runner = field(repr=False)

    def register(self) -> None:
        register_backend(self, name=self.name)

    def __call__(self, module: torch.fx.GraphModule, example_inputs: Sequence[Any], **options: object) -> Any:
        # These take seconds to import, which a call that is found in the cache never needs to spend.
        from torch._dynamo.backends.common import aot_autograd
        from torch._functorch.partitioners import min_cut_rematerialization_partition

        from togsim_frontend.torch_private.decompositions import decomposition_table

        if options:
            raise _Refusal(f"the {self.name} backend takes no {' or '.join(options)}; settings belong to the target")
        if not scope_is_open():
            raise _Refusal(NO_SCOPE)
        _require_static_shapes(example_inputs)
        note_compiled_frame()
        _move_meta_to_cpu(module)
        replace_calls(module)
        return aot_autograd(
            fw_compiler=self._defer,
            decompositions=decomposition_table(),
            partition_fn=min_cut_rematerialization_partition,
            keep_inference_input_mutations=True,
        )(module, example_inputs)

    def _defer(self, module: torch.fx.GraphModule, example_inputs: Sequence[Any]) -> Callable[[list[Any]], list[Any]]:
        graph = Graph(module, tuple(example_inputs))

        def call(arguments: list[Any]) -> list[Any]:
            # The runner uses tensors as plain memory, which is no business of a dispatch mode.
            with _disable_current_modes(), torch.no_grad():
                return list(self.runner(graph, arguments))

        call._boxed_call = True  # type: ignore[attr-defined]
        return call


def _require_static_shapes(example_inputs: Sequence[Any]) -> None:
    if not any(isinstance(value, torch.SymInt) for value in example_inputs):
        return
    if dynamo_config.assume_static_by_default:
        raise _Refusal("kernels have static shapes: remove mark_dynamic, and each shape is compiled when it is met")
    # This is dynamic=True, which clears the setting for the length of one call. Dynamo traces the frame again.
    dynamo_config.assume_static_by_default = True
    raise TensorifyScalarRestartAnalysis(restart_reason="togsim specialises every shape")


def _move_meta_to_cpu(module: torch.fx.GraphModule) -> None:
    """Afterwards no op makes a meta tensor, on which Inductor would lower nothing."""

    def move(value: Any) -> Any:
        return torch.device("cpu") if isinstance(value, str | torch.device) and str(value) == "meta" else value

    for node in module.graph.nodes:
        node.args, node.kwargs = torch.fx.node.map_aggregate((node.args, node.kwargs), move)
    module.recompile()
