"""Turns groups into launches."""

import math
from collections.abc import Collection, Mapping, Sequence

from attrs import define, evolve, field, frozen

from togsim_frontend.codegen.addressing import addressing
from togsim_frontend.codegen.kernel import KernelText, spaces_of, write_kernel
from togsim_frontend.codegen.planner import Arguments
from togsim_frontend.codegen.search import Choice, Pins, admits, best_of, plan_bytes, searches
from togsim_frontend.codegen.space import Space
from togsim_frontend.loops.algebra import true
from togsim_frontend.loops.expr import Checked, Expr, Given, Load, postorder
from togsim_frontend.loops.group import Group
from togsim_frontend.mapping.generic import Lineage
from togsim_frontend.mapping.keys import keys_of
from togsim_frontend.mapping.xla import profile_pins
from togsim_frontend.program import Buffer, Launch
from togsim_frontend.torch_private.recorder import dtype_of
from togsim_target import Error, Target


@frozen(eq=False)
class Job:
    """The work of any number of equal groups, with the heuristic's choice for it."""

    arguments: Arguments
    spaces: Sequence[Space]
    keys: Sequence[str]
    heuristic: Choice
    generic: bool


def _sources(group: Group, roots: Sequence[Expr]) -> frozenset[str]:
    """The buffers on which the expressions depend."""
    nodes = postorder(roots)
    if any(isinstance(node, Given) for node in nodes):
        return frozenset(group.reads)
    return frozenset(node.buffer for node in nodes if isinstance(node, Load))


@define
class Kernels:
    """Equal work is planned once, and written once for each source line. The graph writes the `computed` buffers."""

    buffers: Mapping[str, Buffer]
    target: Target
    pinned: Mapping[str, Pins]
    computed: Collection[str]
    lineages: dict[Group, Lineage] = field(factory=dict)
    _jobs: dict[object, Job] = field(factory=dict)
    _external: dict[Job, Choice] = field(factory=dict)
    _texts: dict[tuple[Choice, str], KernelText] = field(factory=dict)

    def job(self, group: Group) -> Job:
        lineage = self.lineages.get(group)
        anonymous, names = group.anonymous(lineage.dynamic if lineage else ())
        arguments = {
            new: (dtype_of(self.buffers[old].dtype, group.origin), self.buffers[old].elements)
            for old, new in names.items()
        }
        generic = lineage is not None and lineage.generic
        pins = lineage.mapping if lineage and generic else profile_pins(group, self.computed, self.target)
        key = anonymous, tuple(arguments.values()), tuple(pins.items()), generic
        if key not in self._jobs:
            spaces = spaces_of(anonymous, arguments, self.target)
            choice = best_of(searches(spaces, pins if admits(spaces, pins, self.target) else {}, self.target))
            if pins and math.isinf(choice.cycles):
                choice = best_of(searches(spaces, {}, self.target))
            self._jobs[key] = Job(arguments, spaces, keys_of(anonymous, arguments), choice, generic)
        return self._jobs[key]

    def estimate(self, group: Group) -> float:
        """Cycles, roughly; infinite if no tiling fits. Pins do not count, so that they never change what is fused."""
        return self.target.kernel_launch_cycles + self.job(group).heuristic.cycles

    def pinned_as(self, job: Job) -> str | None:
        return next((key for key in job.keys if key in self.pinned), None)

    def _pinned_choice(self, job: Job, key: str, place: str) -> Choice:
        if job not in self._external:
            place += f": the mapping {key} in {self.target.codegen_external_mapping_file}"
            try:
                choice = best_of(searches(job.spaces, self.pinned[key], self.target))
            except Error as error:
                raise Error(f"{place} does not suit this kernel: {error}") from None
            if math.isinf(choice.cycles):
                largest = max(choice.plan.buffers, key=lambda buffer: buffer.size_bytes)
                raise Error(
                    f"{place} needs {self._shortage(choice)} The largest tile is {largest.layout.name}, of "
                    f"{largest.size_bytes} bytes. Use smaller tiles, or BUFFERS 1."
                )
            self._external[job] = choice
        return self._external[job]

    def _shortage(self, choice: Choice) -> str:
        needed, target = plan_bytes(choice.plan, self.target), self.target
        return f"{needed} bytes with the stack, and target {target.name} has {target.spad_bytes} bytes of scratchpad."

    def _untuned(self, group: Group, job: Job) -> tuple[Choice, str]:
        source, ops = group.origin.source, ", ".join(group.origin.ops)
        if (key := self.pinned_as(job)) is not None:
            return self._pinned_choice(job, key, source), "external"
        if group.template and self.target.codegen_mapping_strategy == "external":
            raise Error(
                f"{source}: {self.target.codegen_external_mapping_file} has no mapping for {ops}. Add one named "
                f"{' or '.join(job.keys[1:])}, or set codegen_mapping_strategy to external-then-heuristic."
            )
        if math.isinf(job.heuristic.cycles):
            raise Error(
                f"{source}: the smallest tiles for {ops} need {self._shortage(job.heuristic)} "
                "Raise vpu_spad_size_kb_per_lane."
            )
        return job.heuristic, "heuristic"

    def _offsets(self, group: Group) -> list[Expr]:
        accesses = [(load.buffer, load.index, load.guard) for load in group.loads]
        accesses += [(store.buffer, store.index, true()) for store in group.stores]
        walks = (addressing(index, guard, self.buffers[name].elements) for name, index, guard in accesses)
        return [walk.offsets for walk in walks if walk.offsets is not None]

    def launch(self, number: int, group: Group, tuned: tuple[Choice, str] | None = None) -> Launch:
        """`tuned` is a choice to use, and who made it."""
        if group.prebuilt is not None:
            return evolve(group.prebuilt, name=f"k{number}_{group.prebuilt.name}")
        job, ops, source = self.job(group), group.origin.ops, group.origin.source
        choice, chosen_by = tuned or self._untuned(group, job)
        if (choice, source) not in self._texts:
            self._texts[choice, source] = write_kernel(choice.plan, job.arguments, self.target, source, job.generic)
        text = self._texts[choice, source]
        offsets, checks = self._offsets(group), [node for node in group.nodes if isinstance(node, Checked)]
        stored = {name: [store for store in group.stores if store.buffer == name] for name in group.writes}
        return Launch(
            name=f"k{number}_{ops[0].strip('_') if ops else 'copy'}",
            mlir=text.mlir,
            located_mlir=text.located_mlir,
            arguments=group.buffers,
            written=frozenset(group.writes),
            ops=ops,
            source=source,
            macs=group.template.macs if group.template else 0,
            checks=text.checks,
            gathers=bool(offsets),
            address_sources=_sources(group, [*offsets, *checks]),
            sources={
                name: _sources(group, [root for store in stores for root in (store.index, store.value)])
                for name, stores in stored.items()
            },
            module=group.origin.module,
            scalars=text.scalars,
            cores=choice.plan.pipeline.cores,
            mapping={"key": job.keys[0], "chosen_by": chosen_by, "parameters": dict(choice.mapping)},
        )
