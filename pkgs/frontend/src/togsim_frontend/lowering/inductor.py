"""Runs Inductor's lowering, and none of its code generation."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import torch
from torch._guards import detect_fake_mode
from torch._inductor import config, ir, lowering
from torch._inductor.graph import GraphLowering
from torch._inductor.utils import convert_shape_to_inductor
from torch._inductor.virtualized import V
from torch._subclasses import FakeTensorMode
from torch.utils._ordered_set import OrderedSet

from togsim_frontend.lowering.in_place import update_inputs_in_place
from togsim_frontend.lowering.lowerings import LOWERINGS
from togsim_frontend.origins import origin_of, refusal
from togsim_frontend.lowering.prebuilt_lowering import prebuilt_lowering
from togsim_frontend.lowering.template_lowerings import TEMPLATE_LOWERINGS
from togsim_target import Error

_SETTINGS = {
    "layout_optimization": False,
    "comprehensive_padding": False,
    "split_reductions": False,
    "online_softmax": False,
    "implicit_fallbacks": True,
    # Despite its name, this holds for every device: a variance is then a mean and a sum.
    "mtia.disable_welford_reduction": True,
}


def _with_traced_strides(result: Any, node: torch.fx.Node) -> Any:
    """Of a view, Inductor keeps only the order of the strides. A backward graph is built for the traced ones."""
    strides = convert_shape_to_inductor(node.meta["val"].stride())
    with ir.IRNode.current_origins(OrderedSet([node])), V.graph.set_current_node(node):
        return ir.ExternKernel.require_exact_strides(result, strides) if node.meta["val"].numel() > 1 else result


class _Lowering(GraphLowering):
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
        packet = getattr(target, "overloadpacket", None)
        own = prebuilt_lowering(self.current_node) or LOWERINGS.get(packet) or TEMPLATE_LOWERINGS.get(packet)
        try:
            result = own(*args, **kwargs) if own else NotImplemented
            return super().call_function(target, args, kwargs) if result is NotImplemented else result
        except Error:
            raise
        except Exception as error:
            reason = str(error).strip().partition("\n")[0]
            raise refusal(origin_of([self.current_node]), f"it has no lowering ({reason})") from error


@contextmanager
def lowered(
    module: torch.fx.GraphModule, example_inputs: Sequence[Any], generic: bool = False
) -> Iterator[GraphLowering]:
    """The graph as Inductor's loops, whose bodies can be run only while this is open.

    A `generic` graph keeps even short reductions as loops, since other calls will have longer ones.
    """
    module = torch.fx.GraphModule(module, copy.deepcopy(module.graph))
    update_inputs_in_place(module.graph)
    fake_mode = detect_fake_mode(example_inputs) or FakeTensorMode(allow_non_fake_inputs=True)
    with ExitStack() as stack:
        stack.enter_context(config.patch(_SETTINGS | ({"unroll_reductions_threshold": 1} if generic else {})))
        # These two describe the atomic instructions of CPUs and GPUs. The DMA engine adds in every type.
        stack.enter_context(
            mock.patch.object(lowering, "needs_fallback_due_to_atomic_add_limitations", lambda _: False)
        )
        stack.enter_context(
            mock.patch.object(lowering, "use_scatter_fallback", lambda _, reduce, *rest: reduce not in (None, "sum"))
        )
        # Other lowerings call this one by its name.
        stack.enter_context(mock.patch.object(lowering, "as_strided", LOWERINGS[torch.ops.aten.as_strided]))
        stack.enter_context(V.set_fake_mode(fake_mode))
        graph = _Lowering(module, example_inputs=example_inputs, is_inference=True)
        # So that `graph.env` keeps what each node became.
        graph.garbage_collect_values = False
        stack.enter_context(V.set_graph_handler(graph))
        stack.enter_context(V.set_extern_kernel_nodes([]))
        graph.run(*example_inputs)
        yield graph
