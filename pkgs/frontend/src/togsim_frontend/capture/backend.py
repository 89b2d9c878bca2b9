"""The Dynamo backend: hands each forward, backward or inference graph, with static shapes, to a runner."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from attrs import define, field
from torch._dynamo import config as dynamo_config
from torch._dynamo.backends.registry import register_backend
from torch._dynamo.exc import ShortenTraceback, TensorifyScalarRestartAnalysis
from torch.utils._python_dispatch import _disable_current_modes

from togsim_frontend.capture.calls import replace_calls
from togsim_frontend.capture.dynamic import SymbolicGraph, is_symbolic
from togsim_frontend.capture.scope import NO_SCOPE, note_compiled_frame, scope_is_open
from togsim_frontend.captured_graph import Graph
from togsim_target import Error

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

        from togsim_frontend.capture.decompositions import decomposition_table

        if options:
            raise _Refusal(f"the {self.name} backend takes no {' or '.join(options)}; settings belong to the target")
        if not scope_is_open():
            raise _Refusal(NO_SCOPE)
        note_compiled_frame()
        _move_meta_to_cpu(module)
        try:
            replace_calls(module)
            return aot_autograd(
                fw_compiler=self._defer,
                decompositions=decomposition_table(),
                partition_fn=min_cut_rematerialization_partition,
                keep_inference_input_mutations=True,
            )(module, example_inputs)
        except Exception as error:
            if dynamo_config.assume_static_by_default or not is_symbolic(example_inputs):
                raise
            # dynamic=True clears this setting for the length of one call. Dynamo traces the frame again.
            dynamo_config.assume_static_by_default = True
            raise TensorifyScalarRestartAnalysis(restart_reason="an op needs plain sizes") from error

    def _defer(self, module: torch.fx.GraphModule, example_inputs: Sequence[Any]) -> Callable[[list[Any]], list[Any]]:
        captured = (SymbolicGraph if is_symbolic(example_inputs) else Graph)(module, tuple(example_inputs))

        def call(arguments: list[Any]) -> list[Any]:
            # The runner uses tensors as plain memory, which is no business of a dispatch mode.
            with _disable_current_modes(), torch.no_grad():
                graph = captured if isinstance(captured, Graph) else captured.graph_for(arguments)
                return list(self.runner(graph, arguments))

        call._boxed_call = True  # type: ignore[attr-defined]
        return call


def _move_meta_to_cpu(module: torch.fx.GraphModule) -> None:
    """Afterwards no op makes a meta tensor, on which Inductor would lower nothing."""

    def move(value: Any) -> Any:
        return torch.device("cpu") if isinstance(value, str | torch.device) and str(value) == "meta" else value

    for node in module.graph.nodes:
        node.args, node.kwargs = torch.fx.node.map_aggregate((node.args, node.kwargs), move)
    module.recompile()
