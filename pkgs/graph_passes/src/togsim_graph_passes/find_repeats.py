"""The pass that rolls identical layers and time steps into repeats."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import groupby

from attrs import evolve, frozen

from togsim_graph_ir import Buffer, Graph, Group, Iteration, Operand, Repeat, Step, find_runs
from togsim_graph_passes.base import GraphPass

_LEAST_ITERATIONS = 3


@frozen
class FindRepeats(GraphPass):
    """Afterwards a block of groups that recurs at least three times, on other buffers or slices, is one repeat.

    It runs after fusion, and each iteration keeps its own buffers, so it changes no kernel and no cycle count.
    """

    name = "find_repeats"

    def rewrite(self, graph: Graph) -> Graph:
        kinds = [_kind(step, graph) if isinstance(step, Group) else index for index, step in enumerate(graph.steps)]
        steps: list[Step] = []
        for run in find_runs(kinds, _LEAST_ITERATIONS):
            covered = graph.steps[run.start : run.start + run.length * run.repeats]
            if run.repeats == 1:
                steps += covered
                continue
            groups = [step for step in covered if isinstance(step, Group)]
            blocks = (groups[start : start + run.length] for start in range(0, len(groups), run.length))
            for _, alike in groupby(blocks, _wiring):
                steps += _rolled(list(alike), graph)
        return evolve(graph, steps=tuple(steps))


def _kind(group: Group, graph: Graph) -> Hashable:
    """All that a group's kernel and its key in a mapping file depend on."""
    buffers = tuple((_unplaced(name, graph), name in graph.computed) for name in group.buffers)
    return group.canonical, len(group.nodes), buffers, group.spad_bytes, group.origin.ops, group.origin.source


def _unplaced(name: str, graph: Graph) -> Buffer:
    return evolve(graph.buffers[name], address=None)


def _arguments(block: Sequence[Group]) -> Iterator[Operand]:
    return (argument for group in block for argument in group.arguments)


def _modules(block: Sequence[Group]) -> Iterator[str]:
    return (group.origin.module for group in block)


def _distinct[T](items: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))


def _wiring(block: Sequence[Group]) -> list[int]:
    """Which of the block's arguments are the same, and which of its modules."""
    numbers: dict[object, int] = {}
    return [numbers.setdefault(each, len(numbers)) for each in (*_arguments(block), *_modules(block))]


def _rolled(blocks: Sequence[Sequence[Group]], graph: Graph) -> Sequence[Step]:
    if len(blocks) < _LEAST_ITERATIONS:
        return [group for block in blocks for group in block]
    first = blocks[0]
    inputs = {argument: f"in{number}" for number, argument in enumerate(_distinct(_arguments(first)))}
    region = Graph(
        buffers={name: _unplaced(argument.buffer, graph) for argument, name in inputs.items()},
        inputs=tuple(inputs.values()),
        steps=tuple(
            group.relocated({each.buffer: Operand(inputs[each]) for each in group.arguments}) for group in first
        ),
        carried=frozenset(name for argument, name in inputs.items() if argument.buffer in graph.computed),
    )

    def iteration(block: Sequence[Group]) -> Iteration:
        pairs = zip(_distinct(_arguments(block)), inputs, strict=True)
        arguments = tuple(Operand(own.buffer, own.offset - original.offset) for own, original in pairs)
        return Iteration(arguments, _distinct(_modules(block)))

    return [Repeat(region, tuple(map(iteration, blocks)), _distinct(_modules(first)), first[0].origin)]
