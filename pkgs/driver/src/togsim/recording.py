"""Captures a call without values and without a target, and lowers that recording for any target."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from attrs import evolve, field, frozen

from togsim.backend import BACKEND, running_graphs
from togsim.cache import Cache
from togsim.fingerprint import program_fingerprint
from togsim.lowering import Lowerer
from togsim.residents import Places, named_tensors, places_of, tensors_at
from togsim.reuse.calls import CachedCall
from togsim.reuse.layers import Omission, lengthen, shorten
from togsim.reuse.rehearsal import Rehearsal, rehearse
from togsim.script import Results, Script
from togsim_graph_ir import Program
from togsim_frontend.lowering.capture_rehearsal import truncated
from togsim_frontend.capture.scope import call_captured
from togsim_frontend.captured_graph import Graph
from togsim_target import Target


@frozen(eq=False)
class Recording:
    """The graphs that a call runs, in order, each with its arguments. With an `omission`, some layers are left out."""

    calls: Sequence[tuple[Graph, Sequence[Any]]]
    host_ops: tuple[str, ...]
    omission: Omission | None = None
    places: Places = field(factory=dict)

    def lower(self, lowerer: Lowerer) -> Script | None:
        """None if the layers that were left out cannot be written out for this target."""
        if self.omission is not None and lowerer.target.l2d_resident:
            return None
        calls: list[tuple[Program, Sequence[Any]]] = []
        host_ops = list(self.host_ops)
        lowered = {}
        of_graphs, of_programs = Results(), Results()

        def add(graph: Graph, arguments: Sequence[Any]) -> list[Any]:
            if graph not in lowered:
                lowered[graph] = lowerer.lower(graph)
            if isinstance(program := lowered[graph], Program):
                calls.append((program, of_programs.refer(arguments)))
                return of_programs.add(graph.blank_outputs())
            host_ops.extend(program.host_ops)
            return program.run(arguments, add, "meta")

        for graph, arguments in self.calls:
            of_graphs.add(add(graph, of_graphs.resolve(arguments)))
        if self.omission is None:
            return Script(calls, tuple(host_ops), places=places_of(tensors_at(self.places, self.calls), calls))
        whole = lengthen(*calls[0], self.omission) if len(calls) == 1 and not host_ops else None
        return whole and Script([whole], reused=(str(self.omission),))


@frozen(eq=False, slots=False)
class Call:
    """`model(*inputs)`, as if at the file and line `place`. Each way of capturing it is done once at most."""

    model: Callable[..., Any]
    inputs: Sequence[Any]
    place: tuple[str, int]
    allow_host_ops: bool

    def script(self, target: Target, cache: Cache, lower: Callable[[Recording], Script | None]) -> Script:
        """From the cache, or else from `lower`, which lowers a recording for the target."""
        entry = None
        if self._rehearsal is not None and self._rehearsal.only_pytorch:
            entry = CachedCall.of(cache, self._rehearsal, self.place, self.allow_host_ops, program_fingerprint(target))
        if script := entry and entry.load():
            return script
        script = lower(self.recording(target.reuse_layers)) or lower(self.recording(False))
        assert script is not None
        if entry is not None:
            entry.store(script)
        return script

    def recording(self, reuse_layers: bool) -> Recording:
        return (reuse_layers and self._short) or self._whole

    @cached_property
    def _rehearsal(self) -> Rehearsal | None:
        return rehearse(self.model, self.inputs)

    @cached_property
    def _short(self) -> Recording | None:
        cut = shorten(self.model, self.inputs, self._rehearsal) if self._rehearsal else None
        if cut is None:
            return None
        stack, omission = cut
        with truncated(stack, omission.kept):
            return evolve(self._record(), omission=omission)

    @cached_property
    def _whole(self) -> Recording:
        return self._record()

    def _record(self) -> Recording:
        calls: list[tuple[Graph, Sequence[Any]]] = []
        host_ops: list[str] = []
        results = Results()

        def note(graph: Graph, arguments: Sequence[Any]) -> list[Any]:
            calls.append((graph, results.refer(arguments)))
            return results.add(graph.blank_outputs())

        with running_graphs(note, keep_graphs=False):
            call_captured(
                self.model, self.inputs, BACKEND, self.place, host_ops.append if self.allow_host_ops else None
            )
        return Recording(calls, tuple(host_ops), places=places_of(named_tensors(self.model, self.inputs), calls))
