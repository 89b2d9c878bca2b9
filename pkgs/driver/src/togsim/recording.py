"""Captures a call once, without values, as a recording that can be timed on any target."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from attrs import define, evolve, field

from togsim.backend import BACKEND, running_graphs
from togsim.importing import import_or_split, imported_size_classes
from togsim.tensors import Allocations, draw_random_key
from togsim.tile_op import linked, linked_classes
from togsim.tile_program import TileCall
from togsim_executor import Allocation, ClassEnds, RecordedBinding, RecordedCall, Recording
from togsim_frontend import CapturedGraph, Split, Watch, call_captured, compiled_model, has_integers
from togsim_graph_ir import Graph, parse_graph
from togsim_target import Target
from togsim_tile.host import Kernel
from togsim_toolchain import Cache


def record_call(
    model: Callable[..., Any], inputs: Sequence[Any], place: tuple[str, int], allow_host_ops: bool
) -> Callable[[Target], Recording]:
    """Captures `model(*inputs)` as if at the file and line `place`, and gives its recording for any target.

    That is one and the same recording, unless hand-written kernels have to be compiled for the target.
    """
    if isinstance(model, Kernel):
        return _kernel_recordings(TileCall.of(model, inputs, {}))
    recorder = _Recorder(allow_host_ops)
    watch = Watch(BACKEND, allow_host_ops, recorder.host_ops, recorder.is_stale)
    with running_graphs(recorder.execute, keep_graphs=False, allow_host_ops=allow_host_ops), watch.watching():
        call_captured(compiled_model(model, BACKEND, place), inputs)
    recording = evolve(recorder.recording(model, inputs), host_reads=tuple(watch.reads))

    def for_target(target: Target) -> Recording:
        texts = {text: linked(text, target) for text in {call.graph for call in recording.calls}}
        if all(before is after for before, after in texts.items()):
            return recording
        calls = (
            evolve(call, graph=texts[call.graph], size_classes=tuple(linked_classes(call.size_classes, target)))
            for call in recording.calls
        )
        return evolve(recording, calls=tuple(calls))

    return for_target


def _kernel_recordings(call: TileCall) -> Callable[[Target], Recording]:
    def for_target(target: Target) -> Recording:
        text = call.text(target)
        graph = parse_graph(text)
        recorder = _Recorder(allow_host_ops=False, keeps_values=any(each.gathers for each in graph.launches))
        recorder.note(text, graph, call.tensors)
        return recorder.recording(None, call.tensors)

    return for_target


@define
class _Recorder:
    """It `keeps_values` once a graph has an integer tensor, since addresses may then depend on any input."""

    allow_host_ops: bool
    keeps_values: bool = False
    host_ops: list[str] = field(factory=list)
    _calls: list[RecordedCall] = field(factory=list)
    _allocations: Allocations = field(factory=Allocations)
    _cache: Cache = field(factory=Cache.from_environment)
    _imported: dict[CapturedGraph, tuple[str, Graph] | Split] = field(factory=dict)
    _written: set[Allocation] = field(factory=set)
    _numbers: dict[Allocation, int] = field(factory=dict)

    def is_stale(self, tensor: torch.Tensor) -> bool:
        return not tensor.is_meta and self._allocations.of(tensor) in self._written

    def execute(self, graph: CapturedGraph, arguments: Sequence[Any]) -> list[Any]:
        if graph not in self._imported:
            text = import_or_split(graph, self._cache, self.allow_host_ops)
            self._imported[graph] = text if isinstance(text, Split) else (text, parse_graph(text))
            self.keeps_values |= has_integers(graph)
        if isinstance(imported := self._imported[graph], Split):
            self.host_ops += imported.host_ops
            return imported.run(arguments, self.execute)
        return self.note(*imported, arguments, tuple(imported_size_classes(graph, self._cache)))

    def note(self, text: str, graph: Graph, arguments: Sequence[Any], classes: tuple[ClassEnds, ...] = ()) -> list[Any]:
        bindings, outputs = self._allocations.bind(graph, arguments, with_values=False)
        self._written.update(each.allocation for name, each in bindings.items() if name in graph.written)
        recorded = {
            name: RecordedBinding(
                self._number(each.allocation),
                each.offset_bytes,
                None if each.data is None else each.data[: graph.buffers[name].size_bytes],
            )
            for name, each in bindings.items()
        }
        self._calls.append(RecordedCall(text, recorded, draw_random_key(graph), classes))
        return outputs

    def recording(self, model: object, inputs: Sequence[Any]) -> Recording:
        names = {name: self._number(each) for name, each in self._allocations.named(model, inputs).items()}
        calls = self._calls if self.keeps_values else map(_without_values, self._calls)
        return Recording(tuple(calls), tuple(self.host_ops), names)

    def _number(self, allocation: Allocation) -> int:
        return self._numbers.setdefault(allocation, len(self._numbers))


def _without_values(call: RecordedCall) -> RecordedCall:
    return evolve(call, bindings={name: evolve(each, data=None) for name, each in call.bindings.items()}, random_key=0)
