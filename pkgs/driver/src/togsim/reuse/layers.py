"""Captures only the first of many identical layers, and writes out the launches of the others from theirs."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from os.path import commonprefix
from string import digits
from typing import Any

import torch
from attrs import evolve, frozen

from togsim.reuse.periods import Period, Step, numbered, periods
from togsim.reuse.rehearsal import Rehearsal, rehearse
from togsim_frontend.program import Launch, Program, View
from togsim_frontend.torch_private.capture_rehearsal import children_of, truncated
from togsim_frontend.torch_private.graph import blank_like

# Kernels fuse across the ends of layers, so it takes three layers to see two whole repeats.
_REPEATS_KEPT = 3

type _Layout = tuple[torch.dtype, tuple[int, ...]]


@frozen
class Omission:
    """Of a stack's `layers`, only `kept` were captured. The others are `copies` of a block, which has these tensors."""

    layers: int
    kept: int
    copies: int
    tensors: Counter[_Layout]

    def __str__(self) -> str:
        return f"{self.layers - self.kept} of {self.layers} layers were not captured: they repeat the first {self.kept}"


def shorten(
    model: Callable[..., Any], inputs: Sequence[Any], whole: Rehearsal
) -> tuple[torch.nn.Module, Omission] | None:
    """The model's largest stack that can be cut short, having checked that the short model stands for the whole one."""
    stacks = [module for module in whole.modules if isinstance(module, torch.nn.ModuleList | torch.nn.Sequential)]
    for stack in sorted(stacks, key=lambda stack: -sum(1 for _ in stack.parameters())):
        if (cut := _cut(stack, whole)) is None:
            continue
        kept, copies = cut
        with truncated(stack, kept):
            short = rehearse(model, inputs)
        if short is None or not _stretches_to(short.steps, copies, whole.steps):
            continue
        used = {id(tensor) for tensor in short.tensors.values()}
        dropped = [tensor for tensor in whole.tensors.values() if id(tensor) not in used]
        # The copies get blanks for their tensors, so no address may depend on what those hold.
        if any(not x.is_meta and (whole.computes_indices or not x.is_floating_point()) for x in dropped):
            continue
        tensors = Counter({layout: count // copies for layout, count in Counter(map(_layout, dropped)).items()})
        if tensors.total() * copies == len(dropped) > 0:
            return stack, Omission(len(stack), kept, copies, tensors)
    return None


def _layout(tensor: torch.Tensor) -> _Layout:
    return tensor.dtype, tuple(tensor.shape)


def _cut(stack: torch.nn.Module, whole: Rehearsal) -> tuple[int, int] | None:
    """How many layers to keep, and how many more times a block of layers then repeats."""
    layers = [layer for _, layer in children_of(stack) if layer is not None]
    if len(layers) < _REPEATS_KEPT + 2:
        return None
    first: dict[int, int] = {}
    for index, (_, names) in enumerate(whole.steps):
        for name in names:
            if name in whole.tensors:
                first.setdefault(id(whole.tensors[name]), index)
    uses = [[first[id(weight)] for weight in layer.parameters() if id(weight) in first] for layer in layers]
    starts = [(number, min(indices)) for number, indices in enumerate(uses) if indices]
    kinds = [
        (after - number, [kind for kind, _ in whole.steps[start:end]])
        for (number, start), (after, end) in pairwise(starts)
    ]
    cuts = []
    for stride in range(1, len(kinds) // _REPEATS_KEPT + 1):
        odd = max((n + 1 for n in range(len(kinds) - stride) if kinds[n] != kinds[n + stride]), default=0)
        if odd + stride < len(starts):
            head, block = starts[odd][0], starts[odd + stride][0] - starts[odd][0]
            copies = (len(layers) - head) // block - _REPEATS_KEPT
            cuts += [(len(layers) - copies * block, copies)] if copies > 0 and copies * block > 1 else []
    return min(cuts, default=None)


def _stretches_to(short: Sequence[Step], copies: int, whole: Sequence[Step]) -> bool:
    length, rest = divmod(len(whole) - len(short), copies)
    if rest or length <= 0:
        return False
    wanted = numbered(whole)
    for period in periods(short, length):
        places = period.stretched(len(short), copies)
        steps = [(short[at][0], tuple(period.renamed(name, copy) for name in short[at][1])) for at, copy in places]
        if numbered(steps) == wanted:
            return True
    return False


def lengthen(program: Program, arguments: Sequence[Any], omission: Omission) -> tuple[Program, list[Any]] | None:
    """The program and the arguments of the whole model; None if the launches do not repeat as the ops do."""
    given = {name: value for name, value in zip(program.inputs, arguments, strict=True) if name is not None}
    steps = [(_kind(launch, program), launch.arguments) for launch in program.launches]
    for length in range(1, len(steps) // 2 + 1):
        for period in periods(steps, length):
            # A block that is only part of a layer, or that leaves out some of its work, has other tensors.
            tensors = Counter(_layout(given[name]) for name in period.born if name in given)
            if tensors == omission.tensors and _keeps_roles(program, period):
                return _lengthened(program, arguments, period, omission)
    return None


def _kind(launch: Launch, program: Program) -> tuple[object, ...]:
    sizes = [program.buffers[name].size_bytes for name in launch.arguments]
    return launch.mlir, launch.scalars, launch.cores, launch.ops, launch.source, *sizes


def _results(program: Program) -> set[str]:
    return {output.buffer for output in program.outputs if isinstance(output, View)}


def _keeps_roles(program: Program, period: Period) -> bool:
    """A buffer of the last block alone may be a result."""
    inputs, constants, results = set(program.inputs), program.constants, _results(program)
    return all(
        (new in inputs, new in constants) == (old in inputs, old in constants)
        and (new in results or old not in results)
        for new, old in period.born.items()
    )


def _lengthened(
    program: Program, arguments: Sequence[Any], period: Period, omission: Omission
) -> tuple[Program, list[Any]]:
    copies, stack = omission.copies, _path_of_stack(program, period)
    layers_a_copy = (omission.layers - omission.kept) // copies

    def module(path: str, copy: int) -> str:
        pattern = rf"^{re.escape(stack)}(\d+)\b"
        return re.sub(pattern, lambda match: f"{stack}{int(match[1]) + copy * layers_a_copy}", path)

    def versions(name: str) -> list[str]:
        return [period.renamed(name, copy) for copy in range(copies + 1)] if name in period.born else [name]

    launches = [
        _copy(program.launches[index], number, period, copy, module(program.launches[index].module, copy))
        for number, (index, copy) in enumerate(period.stretched(len(program.launches), copies))
    ]
    inputs = list(_spread(program.inputs, period, copies))
    constants = {
        new: list(program.constants.values())[at] for at, _, new in _spread(list(program.constants), period, copies)
    }
    results = _results(program)
    outputs = [
        evolve(view, buffer=new)
        for view in program.outputs
        if isinstance(view, View)
        for new in versions(view.buffer)[0 if period.born.get(view.buffer) in results else -1 :]
    ]
    whole = evolve(
        program,
        buffers={new: evolve(buffer, name=new) for name, buffer in program.buffers.items() for new in versions(name)},
        inputs=tuple(name for _, _, name in inputs),
        constants=constants,
        launches=tuple(launches),
        outputs=tuple(outputs),
    )
    return whole, [blank_like(arguments[at], "meta") if copy else arguments[at] for at, copy, _ in inputs]


def _path_of_stack(program: Program, period: Period) -> str:
    """What comes before a layer's number in the path of a module."""
    for index in range(period.end - period.length, period.end):
        earlier, later = (program.launches[at].module for at in (index - period.length, index))
        if earlier != later:
            return commonprefix([earlier, later]).rstrip(digits)
    return ""


def _spread[Name: (str, str | None)](
    names: Sequence[Name], period: Period, copies: int
) -> Iterator[tuple[int, int, Name]]:
    """The index, copy and name of each buffer, in the order that a whole capture has, and so at the same addresses."""
    born = [index for index, name in enumerate(names) if name in period.born]
    stride = max(len(born), 1)
    anchors = {index % stride: index for index in born}
    places: list[tuple[int, int, int, Name]] = []
    for index, name in enumerate(names):
        if name is not None and name in period.born:
            places += [(index + copy * stride, index, copy, period.renamed(name, copy)) for copy in range(copies + 1)]
        else:
            places.append((index + copies * stride * (index > anchors.get(index % stride, -1)), index, 0, name))
    return (place[1:] for place in sorted(places, key=lambda place: place[:2]))


def _copy(launch: Launch, number: int, period: Period, copy: int, module: str) -> Launch:
    return evolve(
        launch,
        module=module,
        name=re.sub(r"\d+", str(number), launch.name, count=1),
        arguments=tuple(period.renamed(name, copy) for name in launch.arguments),
        written=frozenset(period.renamed(name, copy) for name in launch.written),
        address_sources=frozenset(period.renamed(name, copy) for name in launch.address_sources),
        sources={
            period.renamed(written, copy): frozenset(period.renamed(name, copy) for name in names)
            for written, names in launch.sources.items()
        },
    )
