"""Turns groups into launches."""

import math
from collections.abc import Mapping, Sequence

from attrs import define, field, frozen

from togsim_frontend.codegen.addressing import addressing
from togsim_frontend.codegen.kernel import KernelText, plan_kernel, write_kernel
from togsim_frontend.codegen.planner import Arguments
from togsim_frontend.codegen.search import Choice, plan_bytes
from togsim_frontend.loops.algebra import true
from togsim_frontend.loops.expr import Checked, Expr, Given, Load, postorder
from togsim_frontend.loops.group import Group
from togsim_frontend.program import Buffer, Launch
from togsim_frontend.torch_private.recorder import dtype_of
from togsim_target import Error, Target


@frozen
class _Planned:
    """`names` are the buffers that the kernel's `arguments` stand for."""

    choice: Choice
    arguments: Arguments
    names: tuple[str, ...]


def _sources(group: Group, offsets: Sequence[Expr]) -> frozenset[str]:
    checks = [node for node in group.nodes if isinstance(node, Checked)]
    nodes = postorder([*offsets, *checks] if offsets else [])
    if any(isinstance(node, Given) for node in nodes):
        return frozenset(group.reads)
    return frozenset(node.buffer for node in nodes if isinstance(node, Load))


@define
class Kernels:
    """Equal work is planned once, and written once for each source line."""

    buffers: Mapping[str, Buffer]
    target: Target
    _choices: dict[object, Choice] = field(factory=dict)
    _texts: dict[tuple[Choice, str], KernelText] = field(factory=dict)

    def _planned(self, group: Group) -> _Planned:
        anonymous, names = group.anonymous()
        arguments = {
            new: (dtype_of(self.buffers[old].dtype, group.origin), self.buffers[old].elements)
            for old, new in names.items()
        }
        key = anonymous, tuple(arguments.values())
        if key not in self._choices:
            self._choices[key] = plan_kernel(anonymous, arguments, self.target)
        return _Planned(self._choices[key], arguments, tuple(names))

    def estimate(self, group: Group) -> float:
        """Cycles, roughly; infinite if no tiling fits."""
        return self.target.kernel_launch_cycles + self._planned(group).choice.cycles

    def _offsets(self, group: Group) -> list[Expr]:
        accesses = [(load.buffer, load.index, load.guard) for load in group.loads]
        accesses += [(store.buffer, store.index, true()) for store in group.stores]
        walks = (addressing(index, guard, self.buffers[name].elements) for name, index, guard in accesses)
        return [walk.offsets for walk in walks if walk.offsets is not None]

    def launch(self, number: int, group: Group) -> Launch:
        planned, ops, source = self._planned(group), group.origin.ops, group.origin.source
        choice = planned.choice
        if math.isinf(choice.cycles):
            raise Error(
                f"{source}: the smallest tiles for {', '.join(ops)} need {plan_bytes(choice.plan, self.target)} bytes "
                f"with the stack, and target {self.target.name} has {self.target.spad_bytes} bytes of scratchpad. "
                "Raise vpu_spad_size_kb_per_lane."
            )
        if (choice, source) not in self._texts:
            self._texts[choice, source] = write_kernel(choice.plan, planned.arguments, self.target, source)
        text = self._texts[choice, source]
        offsets = self._offsets(group)
        return Launch(
            name=f"k{number}_{ops[0].strip('_') if ops else 'copy'}",
            mlir=text.mlir,
            located_mlir=text.located_mlir,
            arguments=planned.names,
            written=frozenset(group.writes),
            ops=ops,
            source=source,
            macs=group.template.macs if group.template else 0,
            checks=text.checks,
            gathers=bool(offsets),
            address_sources=_sources(group, offsets),
        )
