"""Runs Inductor's lowering, and none of its code generation."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import torch
from torch._inductor import config, ir, lowering
from torch._inductor.exc import LoweringException
from torch._inductor.graph import GraphLowering
from torch._inductor.utils import convert_shape_to_inductor
from torch._inductor.virtualized import V
from torch._subclasses import FakeTensorMode
from torch.utils._ordered_set import OrderedSet

from togsim_frontend.lowering.external import external_lowering
from togsim_frontend.lowering.in_place import update_inputs_in_place
from togsim_frontend.lowering.lowerings import LOWERINGS
from togsim_frontend.lowering.rebuild import call_region, rebuilt
from togsim_frontend.lowering.sinks import separate_sinks
from togsim_frontend.lowering.template_lowerings import TEMPLATE_LOWERINGS
from togsim_frontend.origins import origin_of, refusal
from togsim_frontend.record import GraphRecord
from togsim_target import Error

_SETTINGS = {
    "layout_optimization": False,
    "comprehensive_padding": False,
    "split_reductions": False,
    "online_softmax": False,
    "implicit_fallbacks": False,
    # Despite its name, this holds for every device: a variance is then a mean and a sum.
    "mtia.disable_welford_reduction": True,
}


def _with_traced_strides(result: Any, node: torch.fx.Node) -> Any:
    """Of a view, Inductor keeps only the order of the strides. A backward graph is built for the traced ones."""
    strides = convert_shape_to_inductor(node.meta["val"].stride())
    with ir.IRNode.current_origins(OrderedSet([node])), V.graph.set_current_node(node):
        return ir.ExternKernel.require_exact_strides(result, strides) if node.meta["val"].numel() > 1 else result


class Lowering(GraphLowering):
    """`seeds` are the buffers that hold the keys of random ops."""

    def __init__(self, module: torch.fx.GraphModule, inputs: list[Any], lower_region: Callable[..., Any]) -> None:
        super().__init__(module, example_inputs=inputs, is_inference=True)
        self.seeds: list[str] = []
        self._lower_region = lower_region
        # So that `env` keeps what each node became.
        self.garbage_collect_values = False

    def run_node(self, n: torch.fx.Node) -> Any:
        """Stores what several ops use and several whole tensors make, such as a residual sum.

        Inductor would compute it again for each use until it has five terms, so equal layers would get unequal kernels.
        """
        result = super().run_node(n)
        if isinstance(result, ir.TensorBox) and any(user.op == "output" for user in n.users):
            result = _with_traced_strides(result, n)
        box = result.data if len(n.users) > 1 and isinstance(result, ir.TensorBox) else None
        if isinstance(box, ir.StorageBox) and isinstance(box.data, ir.Pointwise):
            size = self.sizevars.optimization_hint
            reads = {read.name for read in box.data.get_reads()}
            if sum(size(self.get_numel(name)) >= size(box.get_numel()) > 0 for name in reads) > 1:
                box.realize()
        return result

    def call_function(self, target: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if target is call_region:
            # The nodes behind its operands are no origins of its own ops, nor of those that use its results.
            with mock.patch.object(ir.IRNode, "_current_origins", OrderedSet()):
                return self._lower_region(*args)
        packet = getattr(target, "overloadpacket", None)
        own = external_lowering(self.current_node) or LOWERINGS.get(packet) or TEMPLATE_LOWERINGS.get(packet)
        if own and (result := own(*args, **kwargs)) is not NotImplemented:
            return result
        if packet is not None and target not in lowering.lowerings:
            raise refusal(origin_of([self.current_node]), "togsim has no lowering for it")
        try:
            return super().call_function(target, args, kwargs)
        except LoweringException as error:
            # Inductor wraps whatever a lowering raises, and one of its lowerings may call one of ours.
            if isinstance(cause := error.__context__, Error):
                raise cause from None
            if isinstance(cause, NotImplementedError):
                reason = f"Inductor does not lower this use of it ({cause})"
                raise refusal(origin_of([self.current_node]), reason) from error
            raise


@contextmanager
def lowered(record: GraphRecord, lower_region: Callable[..., Any]) -> Iterator[Lowering]:
    """The graph as Inductor's loops, whose bodies can be run only while this is open.

    A graph with dynamic shapes keeps even short reductions as loops, since other calls will have longer ones.
    """
    fake_mode = FakeTensorMode(allow_non_fake_inputs=True)
    module = rebuilt(record, fake_mode)
    separate_sinks(module.graph)
    update_inputs_in_place(module.graph)
    inputs = [node.meta["val"] for node in module.graph.find_nodes(op="placeholder")]
    with ExitStack() as stack:
        stack.enter_context(config.patch(_SETTINGS | ({"unroll_reductions_threshold": 1} if record.dynamic else {})))
        # These two describe the atomic instructions of CPUs and GPUs. The DMA engine adds in every type.
        stack.enter_context(
            mock.patch.object(lowering, "needs_fallback_due_to_atomic_add_limitations", lambda _: False)
        )
        stack.enter_context(
            mock.patch.object(lowering, "use_scatter_fallback", lambda _, reduce, *rest: reduce not in (None, "sum"))
        )
        # Triton has no arithmetic on e8m0 scales.
        stack.enter_context(mock.patch.object(lowering, "unsupported_input_tensor", lambda x, _=None: x.is_complex()))
        # Other lowerings call this one by its name.
        stack.enter_context(mock.patch.object(lowering, "as_strided", LOWERINGS[torch.ops.aten.as_strided]))
        stack.enter_context(V.set_fake_mode(fake_mode))
        graph = Lowering(module, inputs, lower_region)
        stack.enter_context(V.set_graph_handler(graph))
        stack.enter_context(V.set_extern_kernel_nodes([]))
        graph.run(*inputs)
        yield graph
