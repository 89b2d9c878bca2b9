"""A call of a model as plain data, which any process can time on any design."""

from collections import defaultdict
from collections.abc import Mapping
from weakref import WeakKeyDictionary

from attrs import field, frozen

from togsim_executor.call_site import CallSite
from togsim_executor.compiler import ClassEnds
from togsim_executor.design import Design
from togsim_executor.memory import Allocation, Binding, Bytes
from togsim_executor.mode import Mode
from togsim_executor.program import Program
from togsim_executor.simulation import Programs, Simulation
from togsim_report import Report


@frozen(eq=False)
class RecordedBinding:
    """A `Binding` whose allocation is a number. Its data `is_current` if it holds what earlier calls wrote."""

    allocation: int
    offset_bytes: int
    data: Bytes | None
    is_current: bool = False


@frozen(eq=False)
class RecordedCall:
    """One run of a graph, which is given as its imported text."""

    graph: str
    bindings: Mapping[str, RecordedBinding]
    random_key: int = 0
    size_classes: tuple[ClassEnds, ...] = ()
    site: CallSite = field(factory=CallSite)


@frozen(eq=False)
class Recording:
    """The graphs that a model runs, in order. `names` has the allocation of each of the model's named tensors."""

    calls: tuple[RecordedCall, ...]
    host_ops: tuple[str, ...] = ()
    names: Mapping[str, int] = field(factory=dict)
    host_reads: tuple[str, ...] = ()


_programs: WeakKeyDictionary[Recording, Programs] = WeakKeyDictionary()


def time_recording(recording: Recording, design: Design, keeps_programs: bool = False) -> Report:
    """If it `keeps_programs`, another design that compiles alike finds them for as long as the recording lives."""
    simulation = Simulation(
        design, Mode.TIMING, programs=_programs.setdefault(recording, {}) if keeps_programs else None
    )
    allocations: defaultdict[int, Allocation] = defaultdict(Allocation)
    simulation.host_ops += recording.host_ops
    simulation.host_reads |= dict.fromkeys(recording.host_reads)
    simulation.residents.offer({name: allocations[number] for name, number in recording.names.items()})
    simulation.residents.require_matches()
    programs: dict[str, Program] = {}
    last_use = {each.allocation: call for call in recording.calls for each in call.bindings.values()}
    for call in recording.calls:
        if call.graph not in programs:
            programs[call.graph] = simulation.load(call.graph, call.size_classes)
        bindings = {
            name: Binding(allocations[each.allocation], each.offset_bytes, each.data)
            for name, each in call.bindings.items()
        }
        simulation.runner.uncomputed -= {allocations[x.allocation] for x in call.bindings.values() if x.is_current}
        program = simulation.suited(programs[call.graph], bindings)
        simulation.runner.run(program, bindings, call.random_key, site=call.site)
        for number in {each.allocation for each in call.bindings.values()}.difference(recording.names.values()):
            if last_use[number] is call:
                del allocations[number]
    return simulation.report()
