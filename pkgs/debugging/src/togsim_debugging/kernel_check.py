"""Compares each kernel with PyTorch, on the inputs that it really had."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from attrs import define, evolve, field, frozen
from numpy.typing import NDArray
from torch.fx import Node

from togsim import Inspector, TileCall
from togsim_debugging.comparison import Tolerance, difference
from togsim_debugging.finding import Finding
from togsim_debugging.replay import Replay
from togsim_debugging.reproducer import save_reproducer
from togsim_executor import Program
from togsim_frontend import CapturedGraph, node_views, record_graph, torch_dtype
from togsim_graph_ir import Buffer, Graph, View
from togsim_spike import Region
from togsim_target import DType

# These are tighter than a whole model's, since no error is inherited.
_TOLERANCES = {torch.float64: 1e-9, torch.float32: 1e-4, torch.float16: 5e-3, torch.bfloat16: 3e-2}


@frozen
class _Mismatch:
    launch: int
    node: Node | None
    complaint: str


@define
class _Memory:
    """What a call wrote. Where several launches write one buffer, `changed_by` has the last for each byte."""

    graph: Graph
    contents: dict[str, NDArray[np.uint8]] = field(factory=dict)
    last_writer: dict[str, int] = field(factory=dict)
    changed_by: dict[str, NDArray[np.int32]] = field(factory=dict)
    judged: set[str] = field(factory=set)

    def tensor(self, view: View) -> torch.Tensor:
        flat = torch.from_numpy(self.contents[view.buffer]).view(torch_dtype(view.dtype))
        return flat.as_strided(view.sizes, view.strides, view.offset)

    def mismatch(self, view: View, want: torch.Tensor, types: set[torch.dtype], node: Node | None) -> list[_Mismatch]:
        self.judged.add(view.buffer)
        got, tolerance = self.tensor(view), max(_TOLERANCES.get(dtype, 0) for dtype in {*types, want.dtype})
        if not (found := difference(got, want, Tolerance(tolerance, tolerance))):
            return []
        wrong, at = found.wrong, found.first
        byte = (view.offset + sum(i * stride for i, stride in zip(at, view.strides, strict=True))) * view.dtype.bytes
        changed = self.changed_by.get(view.buffer)
        launch = -1 if changed is None else int(changed[byte : byte + view.dtype.bytes].max())
        complaint = (
            f"is the first that is wrong: {int(wrong.sum()):,} of the {want.numel():,} elements of its "
            f"{list(want.shape)} {str(want.dtype).removeprefix('torch.')} result differ. The first is at {list(at)}: "
            f"it is {got[at].item()}, and should be {want[at].item()}."
        )
        return [_Mismatch(launch if launch >= 0 else self.last_writer[view.buffer], node, complaint)]

    def unseen_before(self, index: int) -> list[str]:
        """The launches that reach this one only through buffers for which PyTorch has no value."""
        wanted = set(self.graph.launches[index].reads) - self.judged
        names: list[str] = []
        for launch in reversed(self.graph.launches[:index]):
            if wanted.intersection(launch.writes):
                names.insert(0, launch.name)
                wanted |= set(launch.reads) - self.judged
        return names


def _as_imported(data: NDArray[np.uint8], buffer: Buffer) -> NDArray[np.uint8]:
    """A copy, since the scratchpad is reused, in the layout for which the frontend made its views."""
    outer, inner = buffer.swapped or (1, 1)
    return data.reshape(-1, inner, outer, buffer.dtype.bytes).swapaxes(1, 2).flatten()


class KernelCheck(Inspector):
    """Raises a Finding for the first wrong kernel, having saved `reproducer`, a model file for `command`."""

    def __init__(self, model_file: Path, reproducer: Path, command: str) -> None:
        self.compared = 0
        self._model_file, self._reproducer, self._command = model_file, reproducer, command
        self._memory: _Memory | None = None
        self._writers: Counter[str] = Counter()

    @contextmanager
    def launch(self, program: Program, index: int, regions: Mapping[str, Region]) -> Iterator[None]:
        def contents(name: str) -> NDArray[np.uint8]:
            return _as_imported(regions[name].data, program.graph.buffers[name])

        before = {name: contents(name) for name, each in regions.items() if each.writable and self._writers[name] > 1}
        yield
        written = {name: contents(name) for name, each in regions.items() if each.writable}
        assert self._memory is not None
        self._memory.contents |= written
        self._memory.last_writer |= dict.fromkeys(written, index)
        for name, old in before.items():
            self._memory.changed_by.setdefault(name, np.full(old.size, -1, np.int32))[old != written[name]] = index

    @contextmanager
    def call(self, work: CapturedGraph | TileCall, program: Program, arguments: Sequence[Any]) -> Iterator[None]:
        graph = program.graph
        self._memory = memory = _Memory(graph)
        self._writers = Counter(name for launch in graph.launches for name in launch.writes)
        given = [each.detach() if isinstance(each, torch.Tensor) else each for each in arguments]
        # One copy for a reproducer, and one for PyTorch to update.
        initial, final = (
            [deepcopy(each) if name in self._writers else each for name, each in zip(graph.inputs, given, strict=True)]
            for _ in range(2)
        )
        yield
        mismatches: list[_Mismatch]
        views: dict[Node, View]
        known: dict[Node, torch.Tensor]
        if isinstance(work, TileCall):
            evolve(work, tensors=tuple(final)).interpret()
            mismatches, views, known = [], {}, {}
        else:
            mismatches, views, known = self._replay(work, memory, initial, final)
        for name, want in zip(graph.inputs, final, strict=True):
            if name in memory.contents:
                mismatches += memory.mismatch(
                    View(name, DType(str(want.dtype).removeprefix("torch.")), tuple(want.shape), want.stride()),
                    want,
                    set(),
                    None,
                )
        self.compared += sum(not memory.judged.isdisjoint(launch.writes) for launch in graph.launches)
        if mismatches:
            first = min(mismatches, key=attrgetter("launch"))
            raise self._finding(first, memory, views, known)

    def _replay(
        self, graph: CapturedGraph, memory: _Memory, initial: Sequence[Any], final: Sequence[Any]
    ) -> tuple[list[_Mismatch], dict[Node, View], dict[Node, torch.Tensor]]:
        """Also gives where each node's value is, and the values that a reproducer can start from."""
        named = node_views(record_graph(graph))
        own = memory.contents.keys() - set(memory.graph.inputs)
        nodes = list(graph.module.graph.nodes)
        views = {node: named[node.name] for node in nodes if node.name in named and named[node.name].buffer in own}
        mismatches: list[_Mismatch] = []
        replay = Replay(
            graph.module,
            {node.name: memory.tensor(view) for node, view in views.items()},
            lambda node, want, types: mismatches.extend(memory.mismatch(views[node], want, types, node)),
        )
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            replay.run(*final)
        inputs = dict(zip((node for node in nodes if node.op == "placeholder"), initial, strict=True))
        constants = {node: attrgetter(str(node.target))(graph.module) for node in nodes if node.op == "get_attr"}
        return mismatches, views, inputs | constants | replay.taken

    def _finding(
        self, first: _Mismatch, memory: _Memory, views: Mapping[Node, View], known: Mapping[Node, torch.Tensor]
    ) -> Finding:
        launch, lines = memory.graph.launches[first.launch], [first.complaint]
        if unseen := memory.unseen_before(first.launch):
            lines.append(f"The fault may also be in {', '.join(unseen)}, whose results have no counterpart in PyTorch.")
        # All that it writes, so that the same ops fuse again. An input is written by the node that copies to it.
        updates = [node for each in known for node in each.users if node.target is torch.ops.aten.copy_.default]
        outputs = [node for node, view in views.items() if view.buffer in launch.writes] + updates * (not first.node)
        if outputs:
            starts = {node: value for node, value in known.items() if node not in outputs}
            save_reproducer(self._reproducer, self._command, outputs, starts, self._model_file)
        lines.append(f"To reproduce it alone: {self._command}" if outputs else "It is the model's only kernel.")
        return Finding.of(launch, "\n  ".join(lines))
