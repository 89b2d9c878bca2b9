"""Captures a call once, without values, as a recording that can be timed on any target."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from attrs import define, evolve, field

from togsim.backend import BACKEND, running_graphs
from togsim.importing import import_or_split, imported_size_classes
from togsim.session import Session
from togsim.tensors import Allocations, draw_random_key
from togsim.tile_op import linked, linked_classes
from togsim.tile_program import TileCall
from togsim_executor import Allocation, CallSite, ClassEnds, Mode, RecordedBinding, RecordedCall, Recording
from togsim_frontend import (
    CallSites,
    CapturedGraph,
    GraphRunner,
    Split,
    Watch,
    call_captured,
    compiled_model,
    has_integers,
    is_training_step,
    mark_varying,
)
from togsim_graph_ir import Graph, View, parse_graph
from togsim_target import Target, load_target
from togsim_tile.host import Kernel
from togsim_toolchain import Cache


def record_call(
    model: Callable[..., Any], inputs: Sequence[Any], place: tuple[str, int], allow_host_ops: bool
) -> Callable[[Target], Recording]:
    """Captures `model(*inputs)` as if at the file and line `place`, and gives its recording for any target.

    That is one and the same recording, unless hand-written kernels have to be compiled for the target. A training step
    on real tensors is also computed, once, since it leaves gradients and an optimiser's state that Python can read.
    """
    if isinstance(model, Kernel):
        return _kernel_recordings(TileCall.of(model, inputs, {}))
    trains = is_training_step(model, inputs)
    recorder = _Recorder(allow_host_ops, computer=_computer() if trains else None)
    watch = recorder.watch
    with running_graphs(recorder.execute, keep_graphs=False, allow_host_ops=allow_host_ops), watch.watching():
        call_captured(compiled_model(model, BACKEND, place), inputs, trains)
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


class InferenceCapture:
    """Records one call after another of a model without hand-written kernels. The calls share their traces.

    A size that is marked with `vary` is traced once for all its values, and each call still gets static kernels.
    """

    def __init__(self, model: Callable[..., Any], place: tuple[str, int], allow_host_ops: bool) -> None:
        self._model, self._compiled = model, compiled_model(model, BACKEND, place)
        self._recorder = _Recorder(allow_host_ops, keeps_values=True)

    @staticmethod
    def vary(tensor: torch.Tensor, axis: int) -> None:
        mark_varying(tensor, axis)

    def record(self, inputs: Sequence[Any], state: Mapping[str, torch.Tensor]) -> Recording:
        """`state` names the tensors that the model keeps beside its parameters and buffers."""
        recorder = self._recorder
        recorder.forget_calls()
        with (
            running_graphs(
                recorder.execute, keep_graphs=True, allow_host_ops=recorder.allow_host_ops, specialises=True
            ),
            recorder.watch.watching(),
        ):
            call_captured(self._compiled, inputs)
        return evolve(recorder.recording(self._model, inputs, state), host_reads=tuple(recorder.watch.reads))


def _computer() -> GraphRunner:
    """No point's DRAM is as large as this target's."""
    return Session(load_target("tpuv3", {"dram_rows": 1 << 24}), Mode.FUNCTIONAL).execute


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
    """It `keeps_values` once a graph has an integer tensor, since addresses may then depend on any input.

    A `computer` gives the values of those calls whose inputs have values.
    """

    allow_host_ops: bool
    keeps_values: bool = False
    computer: GraphRunner | None = None
    host_ops: list[str] = field(factory=list)
    watch: Watch = field(init=False)
    _sites: CallSites = field(factory=CallSites)
    _calls: list[RecordedCall] = field(factory=list)
    _allocations: Allocations = field(factory=Allocations)
    _cache: Cache = field(factory=Cache.from_environment)
    _imported: dict[CapturedGraph, tuple[str, Graph] | Split] = field(factory=dict)
    _written: set[Allocation] = field(factory=set)
    _numbers: dict[Allocation, int] = field(factory=dict)

    def __attrs_post_init__(self) -> None:
        self.watch = Watch(BACKEND, self.allow_host_ops, self.host_ops, self.is_stale)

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
        lacks_values = any(isinstance(x, torch.Tensor) and (x.is_meta or self.is_stale(x)) for x in arguments)
        computes = self.computer is not None and not lacks_values and None not in imported[1].constants.values()
        compute = partial(self.computer, graph, arguments) if computes and self.computer else None
        classes = tuple(imported_size_classes(graph, self._cache))
        return self.note(*imported, arguments, classes, compute, computes and has_integers(graph))

    def note(
        self,
        text: str,
        graph: Graph,
        arguments: Sequence[Any],
        classes: tuple[ClassEnds, ...] = (),
        compute: Callable[[], Sequence[Any]] | None = None,
        has_indices: bool = False,
    ) -> list[Any]:
        self.watch.before_call(arguments)
        bindings, outputs = self._allocations.bind(graph, arguments, with_values=False)
        contents = {
            name: x.data[: graph.buffers[name].size_bytes] for name, x in bindings.items() if x.data is not None
        }
        if compute is not None:
            # The step goes on to change its tensors, and this call's inputs are all that its addresses depend on.
            contents = {name: data.copy() for name, data in contents.items() if has_indices}
        allocations = {name: each.allocation for name, each in bindings.items()}
        if compute is None:
            key = draw_random_key(graph)
            self._written.update(each for name, each in allocations.items() if name in graph.written)
        else:
            with torch.random.fork_rng(devices=[]):
                key = draw_random_key(graph)
            outputs = list(compute())
            results = zip(graph.outputs, outputs, strict=True)
            allocations |= {view.buffer: self._allocations.of(x) for view, x in results if isinstance(view, View)}
        recorded = {
            name: RecordedBinding(
                self._number(allocations[name]), each.offset_bytes, contents.get(name), is_current=compute is not None
            )
            for name, each in bindings.items()
        }
        updated = [x for name, x in zip(graph.inputs, arguments, strict=True) if name in graph.written]
        site = CallSite(*self._sites.of(arguments, outputs, updated))
        self._calls.append(RecordedCall(text, recorded, key, classes, site))
        self.watch.after_call([*outputs, *updated])
        return outputs

    def forget_calls(self) -> None:
        for each in (self._calls, self._written, self._numbers, self.host_ops, self.watch.reads):
            each.clear()

    def recording(
        self, model: object, inputs: Sequence[Any], state: Mapping[str, torch.Tensor] | None = None
    ) -> Recording:
        named = self._allocations.named(model, inputs) | {k: self._allocations.of(x) for k, x in (state or {}).items()}
        names = {name: self._number(each) for name, each in named.items()}
        calls = (x if self.keeps_values or _is_computed(x) else _without_values(x) for x in self._calls)
        return Recording(tuple(calls), tuple(self.host_ops), names)

    def _number(self, allocation: Allocation) -> int:
        return self._numbers.setdefault(allocation, len(self._numbers))


def _is_computed(call: RecordedCall) -> bool:
    return any(each.is_current for each in call.bindings.values())


def _without_values(call: RecordedCall) -> RecordedCall:
    return evolve(call, bindings={name: evolve(each, data=None) for name, each in call.bindings.items()}, random_key=0)
