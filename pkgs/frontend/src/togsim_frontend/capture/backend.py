"""The Dynamo backend: hands each forward, backward or inference graph, with static shapes, to a runner."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from attrs import define, field
from torch._dynamo.backends.registry import register_backend
from torch._dynamo.exc import ShortenTraceback
from torch._guards import TracingContext
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils.checkpoint import CheckpointPolicy

from togsim_device import on_host, on_npu
from togsim_frontend.capture.call_sites import note_owners
from togsim_frontend.capture.calls import replace_calls
from togsim_frontend.capture.complex_numbers import run_on_real_pairs
from togsim_frontend.capture.device_graphs import compile_for_device, uses_npu
from togsim_frontend.capture.dynamic import SymbolicGraph, is_symbolic
from togsim_frontend.capture.int4_weights import int4_arguments, packed, take_packed_weights
from togsim_frontend.capture.scope import NO_SCOPE, current_scope
from togsim_frontend.captured_graph import CapturedGraph, GraphRunner
from togsim_frontend.regions import inline_regions, keep_origins_in_regions
from togsim_target import Error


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
    """Captures without a target: `runner` gets the graph and its arguments at every call, and may lower it then.

    Work on the `npu` device needs no open scope: it is done within `ambient`, which opens one if there is none.
    """

    name: str
    runner: GraphRunner = field(repr=False)
    ambient: Callable[[], AbstractContextManager[object]] = field(default=nullcontext, repr=False)
    # Finishes the deferred ops, whose results have no memory of their own until then.
    before_device_call: Callable[[], None] = field(default=lambda: None, repr=False)

    def register(self) -> None:
        register_backend(self, name=self.name)

    def __call__(self, module: torch.fx.GraphModule, example_inputs: Sequence[Any], **options: object) -> Any:
        if options:
            raise _Refusal(f"the {self.name} backend takes no {' or '.join(options)}; settings belong to the target")
        with self.ambient() if uses_npu(module, example_inputs) else nullcontext():
            return self._capture(module, example_inputs)

    def _capture(self, module: torch.fx.GraphModule, example_inputs: Sequence[Any]) -> Any:
        if (scope := current_scope()) is None:
            raise _Refusal(NO_SCOPE)
        scope.note_compiled_frame()
        note_owners(module, example_inputs)
        # A backward pass takes values from within a region, and the host's ops cut one into pieces.
        inline_regions(module, every=_trains(example_inputs) or scope.allow_host_ops or is_symbolic(example_inputs))
        return self.compile(module, example_inputs, scope.is_whole_model(module))

    def compile(self, module: torch.fx.GraphModule, example_inputs: Sequence[Any], is_whole_model: bool = False) -> Any:
        """A function that does what the module does, by handing graphs of ATen ops to the runner."""
        on_device = uses_npu(module, example_inputs)
        defer = partial(self._defer, is_whole_model, on_device, int4_arguments(example_inputs))
        trace = partial(self._trace, module, example_inputs, defer)
        return compile_for_device(module, example_inputs, trace) if on_device else trace()

    def _trace(self, module: torch.fx.GraphModule, example_inputs: Sequence[Any], defer: Callable[..., Any]) -> Any:
        # These take seconds to import, which `import togsim` should not.
        from torch._dynamo.backends.common import aot_autograd

        from togsim_frontend.capture.decompositions import decomposition_table

        for part in module.modules():
            if isinstance(part, torch.fx.GraphModule):
                _move_meta_to_cpu(part)
        replace_calls(module)
        keep_origins_in_regions(module)
        return aot_autograd(
            fw_compiler=partial(defer, False),
            inference_compiler=partial(defer, True),
            decompositions=decomposition_table(_trains(example_inputs)),
            partition_fn=_partition,
            keep_inference_input_mutations=True,
        )(module, example_inputs)

    def _defer(
        self,
        is_whole_model: bool,
        on_device: bool,
        int4: frozenset[int],
        infers: bool,
        module: torch.fx.GraphModule,
        example_inputs: Sequence[Any],
    ) -> Callable[[list[Any]], list[Any]]:
        halved = take_packed_weights(module, int4) if infers else {}
        example_inputs = [halved.get(number, each) for number, each in enumerate(example_inputs)]
        captured: SymbolicGraph | CapturedGraph
        order: Sequence[int] = range(len(example_inputs))
        scope = current_scope()
        if is_symbolic(example_inputs) and not (scope and scope.specialises):
            captured = SymbolicGraph(module, tuple(example_inputs))
        else:
            order, static = (_order_inputs_by_use(module), set(_static_inputs())) if infers else (order, set())
            weights = tuple(place for place, number in enumerate(order) if number in static)
            captured = CapturedGraph(module, is_whole_model=is_whole_model, weights=weights)
            if is_symbolic(example_inputs):
                captured = SymbolicGraph(module, (), static=captured)

        def call(given: list[Any]) -> list[Any]:
            # The runner uses tensors as plain memory, which is no business of a dispatch mode.
            with _disable_current_modes(), torch.no_grad():
                arguments = [packed(given[number]) if number in halved else given[number] for number in order]
                graph = captured if isinstance(captured, CapturedGraph) else captured.graph_for(arguments)
                # Autograd copies a gradient that anything else refers to, so each result is an object of its own.
                return [
                    x.detach() if isinstance(x, torch.Tensor) else x
                    for x in run_on_real_pairs(graph, arguments, self.runner)
                ]

        def call_on_device(arguments: list[Any]) -> list[Any]:
            with self.ambient():
                self.before_device_call()
                return list(map(on_npu, call(list(map(on_host, arguments)))))

        chosen: Callable[[list[Any]], list[Any]] = call_on_device if on_device else call
        vars(chosen)["_boxed_call"] = True
        return chosen


def _trains(inputs: Sequence[Any]) -> bool:
    return torch.is_grad_enabled() and any(getattr(each, "requires_grad", False) for each in inputs)


def _order_inputs_by_use(module: torch.fx.GraphModule) -> list[int]:
    """Returns the number that each input had before.

    The inputs' order decides their addresses. Dynamo's follows how the Python is written, so a module and its exported
    program would take different cycles.
    """
    inputs = {node: number for number, node in enumerate(module.graph.find_nodes(op="placeholder"))}
    used = (each for node in module.graph.nodes for each in node.all_input_nodes if each in inputs)
    ordered = list(dict.fromkeys((*used, *inputs)))
    for earlier, later in pairwise(ordered):
        earlier.append(later)
    module.recompile()
    return [inputs[node] for node in ordered]


def _static_inputs() -> tuple[int, ...]:
    context = TracingContext.try_get()
    return tuple(context.fw_metadata.static_input_indices) if context and context.fw_metadata else ()


def _partition(joint: torch.fx.GraphModule, *arguments: Any, **options: Any) -> Any:
    """Activation checkpointing keeps random numbers, since the backward pass would draw them from another key."""
    from torch._functorch.partitioners import min_cut_rematerialization_partition

    for node in joint.graph.nodes:
        if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()) and "recompute" in node.meta:
            node.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    return min_cut_rematerialization_partition(joint, *arguments, **options)


def _move_meta_to_cpu(module: torch.fx.GraphModule) -> None:
    """Afterwards no op makes a meta tensor, on which Inductor would lower nothing."""

    def move(value: Any) -> Any:
        return torch.device("cpu") if isinstance(value, str | torch.device) and str(value) == "meta" else value

    for node in module.graph.nodes:
        node.args, node.kwargs = torch.fx.node.map_aggregate((node.args, node.kwargs), move)
    module.recompile()
