"""Chooses a mapping for each group, and writes its kernel."""

import math
from collections.abc import Mapping, Sequence

from attrs import define, field, frozen

from togsim_codegen.addressing import addressing
from togsim_codegen.kernel import KernelText, spaces_of, write_kernel
from togsim_codegen.launch_estimate import estimate_of
from togsim_codegen.mapping.keys import in_context, keys_of
from togsim_codegen.mapping.profile import profile_pins
from togsim_codegen.search import Choice, Pins, admits, best_of, searches
from togsim_codegen.space import Space
from togsim_codegen.templates.digit_loads import digit_walks
from togsim_codegen.templates.routing import even_routing
from togsim_graph_ir import (
    Checked,
    Contraction,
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
from togsim_loops.arguments import Argument, Arguments
from togsim_target import CompilerTarget, Error


@frozen(eq=False)
class TilingProblem:
    """The mappings of any number of equal groups, with the heuristic's choice among those that fit `spad_bytes`."""

    arguments: Arguments
    spaces: Sequence[Space]
    heuristic: Choice
    generic: bool
    spad_bytes: int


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
    accesses = [(load.buffer, load.index, load.guard) for load in group.loads if load not in digit_walks(group)]
    accesses += [(store.buffer, store.index, true()) for store in group.stores]
    walks = (addressing(index, guard, graph.buffers[name].elements) for name, index, guard in accesses)
    return [walk.offsets for walk in walks if walk.offsets is not None]


def _is_an_operand(name: str, group: Group) -> bool:
    """Whether the group uses the buffer as one operand of its matmul, and in no other way."""
    work = group.template
    operands = work.operands if isinstance(work, Contraction) and not work.routing else ()
    return [each.buffer for each in operands].count(name) == 1 and all(load.buffer != name for load in group.loads)


@frozen(eq=False)
class _Memo:
    """Each entry follows from its key and the target, so all of a process's graphs share them.

    Only `problems` depend on the scratchpad's size, which is in their keys.
    """

    spaces: dict[object, Sequence[Space]] = field(factory=dict)
    least: dict[object, int] = field(factory=dict)
    problems: dict[object, TilingProblem] = field(factory=dict)
    texts: dict[tuple[Choice, str], KernelText] = field(factory=dict)


# Beyond so many kinds of group and tiling problems, the next generator starts with an empty memo.
_MOST_REMEMBERED = 4000
_latest: dict[tuple[CompilerTarget, str], _Memo] = {}


def _memo_for(target: CompilerTarget) -> _Memo:
    """Only the latest target's is kept. Its name counts, since messages give it."""
    key = target.with_largest_scratchpad, target.name
    memo = _latest.get(key)
    if memo is None or len(memo.spaces) + len(memo.problems) > _MOST_REMEMBERED:
        _latest.clear()
        memo = _latest[key] = _Memo()
    return memo


@define
class KernelGenerator:
    """Searches once for equal groups, and writes their kernel once for each source line.

    It is also the graph passes' `Estimator`. `pinned` is the user's mapping file. The groups in `generic` belong to a
    graph with dynamic shapes, whose kernels `ignore_spaces` so that they are the same at every size.
    """

    target: CompilerTarget
    pinned: Mapping[str, Pins] = field(factory=dict)
    generic: dict[Group, GenericKernel] = field(factory=dict)
    ignore_spaces: bool = False
    _memo: _Memo = field(init=False)
    _external: dict[tuple[TilingProblem, str], Choice] = field(factory=dict)

    def __attrs_post_init__(self) -> None:
        self._memo = _memo_for(self.target)

    def cycles(self, group: Group, graph: Graph, spad_bytes: int) -> float:
        """The user's pins do not count here, so that they never change what is fused."""
        return self.target.kernel_launch_cycles + self._problem(group, graph, spad_bytes).heuristic.cycles

    def least_bytes(self, group: Group, graph: Graph) -> int:
        target = self.target
        if self.ignore_spaces:
            return self._problem(group, graph, target.spad_bytes).heuristic.size_bytes
        key, spaces = self._spaces_of(group, graph)
        if key not in self._memo.least:
            self._memo.least[key] = min(
                search.least_bytes() for search in searches(spaces, {}, target, target.spad_bytes)
            )
        return self._memo.least[key]

    def pinned_bytes(self, group: Group, graph: Graph, spad_bytes: int) -> int:
        if (key := self._pin(group, graph, spad_bytes)) is None:
            is_pinned = profile_pins(group, graph.computed, self.target)
            whole = self._problem(group, graph, self.target.spad_bytes).heuristic if is_pinned else None
            return whole.size_bytes if whole else 0
        problem = self._problem(group, graph, spad_bytes)
        return self._pinned_choice(problem, key, group.origin.source).size_bytes

    def is_pinned(self, group: Group, graph: Graph) -> bool:
        return bool(self.pinned) and any(key in self.pinned for key in self._keys(group, graph))

    def is_mapped(self, group: Group, graph: Graph) -> bool:
        """Whether the user's file has a mapping for this group's kernel."""
        return self._pin(group, graph, self._budget(group)) is not None

    def problem(self, group: Group, graph: Graph) -> TilingProblem:
        return self._problem(group, graph, self._budget(group))

    def launch(self, group: Group, graph: Graph, decision: Decision | None = None) -> Launch:
        """Without a `decision`, the mapping is the user's if there is one, and otherwise the heuristic's."""
        problem, target, ops, source = self.problem(group, graph), self.target, group.origin.ops, group.origin.source
        decision = decision or self._decide(group, graph, problem)
        choice, pipeline = decision.choice, decision.choice.plan.pipeline
        if (choice, source) not in self._memo.texts:
            self._memo.texts[choice, source] = write_kernel(
                choice.plan, problem.arguments, target.with_largest_scratchpad, source, problem.generic
            )
        text = self._memo.texts[choice, source]
        offsets, checks = _offsets(group, graph), [node for node in group.nodes if isinstance(node, Checked)]
        stored = {name: [store for store in group.stores if store.buffer == name] for name in group.writes}
        names = dict(zip(problem.arguments, group.buffers, strict=True))
        assumed = even_routing(group.template) if isinstance(group.template, Contraction) else {}
        key = in_context(self._keys(group, graph)[0], problem.arguments, self._budget(group))
        return Launch(
            name=ops[0].strip("_") if ops else "copy",
            kernel=Kernel(text.mlir, text.located_mlir, text.checks, choice.size_bytes),
            arguments=tuple(map(Operand, group.buffers)) if group in self.generic else group.arguments,
            writes=group.writes,
            origin=group.origin,
            scalars=text.scalars,
            cores=pipeline.cores,
            macs=(group.template.macs if group.template else 0) + group.origin.vector_macs,
            gathers=bool(offsets or assumed),
            address_sources=_sources(group, [*offsets, *checks]).union(assumed),
            assumed=assumed,
            sources={
                name: _sources(group, [root for store in stores for root in (store.index, store.value)])
                for name, stores in stored.items()
            },
            packed={names[move.buffer.name]: move.packing for move in pipeline.prefetched if move.packing},
            mapping=KernelMapping(key, decision.chosen_by, dict(choice.mapping)),
            estimate=estimate_of(group, graph, pipeline, target),
        )

    def _budget(self, group: Group) -> int:
        return group.spad_bytes or self.target.spad_bytes

    def _arguments(self, group: Group, graph: Graph) -> Arguments:
        arguments, sees_spaces = {}, not self.ignore_spaces
        for number, name in enumerate(group.buffers):
            each, own = graph.buffers[name], f"arg{number}"
            packs = (
                each.packable
                and sees_spaces
                and self.target.optimizes("weight_packing")
                and _is_an_operand(name, group)
            )
            arguments[own] = Argument(own, each.dtype, each.elements, each.on_chip and sees_spaces, packs)
        return arguments

    def _keys(self, group: Group, graph: Graph) -> list[str]:
        return keys_of(group.numbered(), self._arguments(group, graph))

    def _pin(self, group: Group, graph: Graph, spad_bytes: int) -> str | None:
        """The most particular key in the user's file. The kernel's entry for another context is the last resort."""
        if not self.pinned:
            return None
        keys = self._keys(group, graph)
        elsewhere = (key for key in self.pinned if key.startswith(f"{keys[0]}@"))
        ranked = (in_context(keys[0], self._arguments(group, graph), spad_bytes), *keys, *elsewhere)
        return next((key for key in ranked if key in self.pinned), None)

    def _spaces_of(self, group: Group, graph: Graph) -> tuple[object, Sequence[Space]]:
        kernel, arguments = self.generic.get(group), self._arguments(group, graph)
        canonical = group.numbered(kernel.dynamic) if kernel else group.canonical
        key = canonical, tuple(arguments.values()), kernel is not None
        if key not in self._memo.spaces:
            self._memo.spaces[key] = spaces_of(
                canonical, arguments, self.target.with_largest_scratchpad, kernel is not None
            )
        return key, self._memo.spaces[key]

    def _problem(self, group: Group, graph: Graph, spad_bytes: int) -> TilingProblem:
        """Under a budget, the choice is the one made without it if that fits, so that like groups share a kernel."""
        kernel, target, (identity, spaces) = self.generic.get(group), self.target, self._spaces_of(group, graph)
        pins = kernel.mapping if kernel else profile_pins(group, graph.computed, target)
        key = identity, tuple(pins.items()), spad_bytes, target.spad_bytes
        if key not in self._memo.problems:
            choice = (
                self._problem(group, graph, target.spad_bytes).heuristic if spad_bytes < target.spad_bytes else None
            )
            if choice is None or choice.size_bytes > spad_bytes:
                choice = best_of(searches(spaces, pins if admits(spaces, pins, target) else {}, target, spad_bytes))
            if pins and math.isinf(choice.cycles):
                choice = best_of(searches(spaces, {}, target, spad_bytes))
            self._memo.problems[key] = TilingProblem(
                self._arguments(group, graph), spaces, choice, bool(kernel), spad_bytes
            )
        return self._memo.problems[key]

    def _decide(self, group: Group, graph: Graph, problem: TilingProblem) -> Decision:
        source, ops = group.origin.source, ", ".join(group.origin.ops)
        if (key := self._pin(group, graph, problem.spad_bytes)) is not None:
            return Decision(self._pinned_choice(problem, key, source), "external")
        if group.template and self.target.codegen_mapping_strategy == "external":
            raise Error(
                f"{source}: {self.target.codegen_external_mapping_file} has no mapping for {ops}. Add one named "
                f"{' or '.join(self._keys(group, graph)[1:])}, or set codegen_mapping_strategy to "
                "external-then-heuristic."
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
        needed, target = choice.size_bytes, self.target
        return f"{needed} bytes with the stack, and target {target.name} has {target.spad_bytes} bytes of scratchpad."
