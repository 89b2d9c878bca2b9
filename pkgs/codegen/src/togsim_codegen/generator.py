"""Chooses a mapping for each group, and writes its kernel."""

import math
from collections.abc import Mapping, Sequence

from attrs import define, field, frozen

from togsim_codegen.addressing import addressing
from togsim_codegen.kernel import KernelText, spaces_of, write_kernel
from togsim_codegen.mapping.keys import keys_of
from togsim_codegen.mapping.profile import profile_pins
from togsim_codegen.planner import Arguments
from togsim_codegen.search import Choice, Pins, admits, best_of, plan_bytes, searches
from togsim_codegen.space import Space
from togsim_graph_ir import (
    Checked,
    Expr,
    Graph,
    Group,
    Kernel,
    KernelMapping,
    Launch,
    Load,
    Operand,
    TemplateResult,
    postorder,
    true,
)
from togsim_target import CompilerTarget, Error


@frozen(eq=False)
class TilingProblem:
    """The mappings of any number of equal groups, with the heuristic's choice among them."""

    arguments: Arguments
    spaces: Sequence[Space]
    heuristic: Choice
    generic: bool


@frozen
class GenericKernel:
    """A kernel that takes its sizes as arguments. `dynamic` numbers the dimensions that vary from call to call."""

    dynamic: frozenset[int]
    mapping: Pins = field(factory=dict)


@frozen
class Decision:
    """A mapping, and who chose it."""

    choice: Choice
    chosen_by: str


def _sources(group: Group, roots: Sequence[Expr]) -> frozenset[str]:
    """The buffers on which the expressions depend."""
    nodes = postorder(roots)
    if any(isinstance(node, TemplateResult) for node in nodes):
        return frozenset(group.reads)
    return frozenset(node.buffer for node in nodes if isinstance(node, Load))


def _offsets(group: Group, graph: Graph) -> list[Expr]:
    """The expressions that its offset tiles hold."""
    accesses = [(load.buffer, load.index, load.guard) for load in group.loads]
    accesses += [(store.buffer, store.index, true()) for store in group.stores]
    walks = (addressing(index, guard, graph.buffers[name].elements) for name, index, guard in accesses)
    return [walk.offsets for walk in walks if walk.offsets is not None]


def _arguments(group: Group, graph: Graph) -> Arguments:
    buffers = (graph.buffers[name] for name in group.buffers)
    return {f"arg{number}": (buffer.dtype, buffer.elements) for number, buffer in enumerate(buffers)}


@define
class KernelGenerator:
    """Searches once for equal groups, and writes their kernel once for each source line.

    It is also the graph passes' `Estimator`. `pinned` is the user's mapping file. The groups in `generic` belong to a
    graph with dynamic shapes.
    """

    target: CompilerTarget
    pinned: Mapping[str, Pins] = field(factory=dict)
    generic: dict[Group, GenericKernel] = field(factory=dict)
    _problems: dict[object, TilingProblem] = field(factory=dict)
    _external: dict[tuple[TilingProblem, str], Choice] = field(factory=dict)
    _texts: dict[tuple[Choice, str], KernelText] = field(factory=dict)

    def cycles(self, group: Group, graph: Graph, spad_bytes: int) -> float:
        """The user's pins do not count here, so that they never change what is fused."""
        return self.target.kernel_launch_cycles + self._problem(group, graph, spad_bytes).heuristic.cycles

    def is_pinned(self, group: Group, graph: Graph) -> bool:
        return bool(self.pinned) and any(key in self.pinned for key in self._keys(group, graph))

    def problem(self, group: Group, graph: Graph) -> TilingProblem:
        return self._problem(group, graph, self.target.spad_bytes)

    def launch(self, group: Group, graph: Graph, decision: Decision | None = None) -> Launch:
        """Without a `decision`, the mapping is the user's if there is one, and otherwise the heuristic's."""
        problem, keys, (ops, source) = (
            self.problem(group, graph),
            self._keys(group, graph),
            (group.origin.ops, group.origin.source),
        )
        decision = decision or self._decide(group, problem, keys)
        choice = decision.choice
        if (choice, source) not in self._texts:
            self._texts[choice, source] = write_kernel(
                choice.plan, problem.arguments, self.target, source, problem.generic
            )
        text = self._texts[choice, source]
        offsets, checks = _offsets(group, graph), [node for node in group.nodes if isinstance(node, Checked)]
        stored = {name: [store for store in group.stores if store.buffer == name] for name in group.writes}
        return Launch(
            name=ops[0].strip("_") if ops else "copy",
            kernel=Kernel(text.mlir, text.located_mlir, text.checks),
            arguments=tuple(map(Operand, group.buffers)) if group in self.generic else group.arguments,
            writes=group.writes,
            origin=group.origin,
            scalars=text.scalars,
            cores=choice.plan.pipeline.cores,
            macs=(group.template.macs if group.template else 0) + group.origin.vector_macs,
            gathers=bool(offsets),
            address_sources=_sources(group, [*offsets, *checks]),
            sources={
                name: _sources(group, [root for store in stores for root in (store.index, store.value)])
                for name, stores in stored.items()
            },
            mapping=KernelMapping(keys[0], decision.chosen_by, dict(choice.mapping)),
        )

    def _keys(self, group: Group, graph: Graph) -> list[str]:
        return keys_of(group.numbered(), _arguments(group, graph))

    def _problem(self, group: Group, graph: Graph, spad_bytes: int) -> TilingProblem:
        kernel, target, arguments = self.generic.get(group), self.target, _arguments(group, graph)
        canonical = group.numbered(kernel.dynamic) if kernel else group.canonical
        pins, generic = kernel.mapping if kernel else profile_pins(group, graph.computed, target), kernel is not None
        key = canonical, tuple(arguments.values()), tuple(pins.items()), generic, spad_bytes
        if key not in self._problems:
            spaces = spaces_of(canonical, arguments, target)
            choice = best_of(searches(spaces, pins if admits(spaces, pins, target) else {}, target, spad_bytes))
            if pins and math.isinf(choice.cycles):
                choice = best_of(searches(spaces, {}, target, spad_bytes))
            self._problems[key] = TilingProblem(arguments, spaces, choice, generic)
        return self._problems[key]

    def _decide(self, group: Group, problem: TilingProblem, keys: Sequence[str]) -> Decision:
        source, ops = group.origin.source, ", ".join(group.origin.ops)
        if (key := next((key for key in keys if key in self.pinned), None)) is not None:
            return Decision(self._pinned_choice(problem, key, source), "external")
        if group.template and self.target.codegen_mapping_strategy == "external":
            raise Error(
                f"{source}: {self.target.codegen_external_mapping_file} has no mapping for {ops}. Add one named "
                f"{' or '.join(keys[1:])}, or set codegen_mapping_strategy to external-then-heuristic."
            )
        if math.isinf(problem.heuristic.cycles):
            raise Error(
                f"{source}: the smallest tiles for {ops} need {self._shortage(problem.heuristic)} "
                "Raise vpu_spad_size_kb_per_lane."
            )
        return Decision(problem.heuristic, "heuristic")

    def _pinned_choice(self, problem: TilingProblem, key: str, place: str) -> Choice:
        if (problem, key) not in self._external:
            place += f": the mapping {key} in {self.target.codegen_external_mapping_file}"
            try:
                choice = best_of(searches(problem.spaces, self.pinned[key], self.target, self.target.spad_bytes))
            except Error as error:
                raise Error(f"{place} does not suit this kernel: {error}") from None
            if math.isinf(choice.cycles):
                largest = max(choice.plan.buffers, key=lambda buffer: buffer.size_bytes)
                raise Error(
                    f"{place} needs {self._shortage(choice)} The largest tile is {largest.layout.name}, of "
                    f"{largest.size_bytes} bytes. Use smaller tiles, or BUFFERS 1."
                )
            self._external[problem, key] = choice
        return self._external[problem, key]

    def _shortage(self, choice: Choice) -> str:
        needed, target = plan_bytes(choice.plan, self.target), self.target
        return f"{needed} bytes with the stack, and target {target.name} has {target.spad_bytes} bytes of scratchpad."
