"""Makes one graph of a recording's calls, as a CUDA graph does of a stream's launches."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from attrs import evolve

from togsim_executor.recording import RecordedBinding, RecordedCall, Recording
from togsim_graph_ir import Buffer, Graph, Iteration, Operand, Repeat, View, parse_graph, print_graph


def joined(recording: Recording) -> Recording:
    """One call that gives the results of the last, and makes every call's updates.

    Each graph becomes a region, so the program is launched once and weights are prefetched from call to call. A
    recording that cannot be one graph stays as it is: one in which the host computes or reads values, sizes are
    dynamic, a tensor has two types, or a result is a constant.
    """
    graphs = {text: parse_graph(text) for text in {call.graph for call in recording.calls}}
    calls = [(call, graphs[call.graph]) for call in recording.calls]
    buffers = _buffers(calls)
    if buffers is None or len(calls) < 2 or recording.host_ops or recording.host_reads:
        return recording
    inputs, made, regions, steps = dict[str, RecordedBinding](), set[str](), dict[object, Graph](), []
    owners = _owners(recording.names)
    for call, graph in calls:
        where = {name: _operand(each, graph.buffers[name]) for name, each in call.bindings.items()}
        taken = list(filter(None, graph.inputs))
        for name in (name for name in taken if where[name].buffer not in made):
            inputs.setdefault(where[name].buffer, call.bindings[name])
        carried = frozenset(name for name in taken if where[name].buffer in made)
        made.update(operand.buffer for name, operand in where.items() if name not in taken)
        ports = (*taken, *(name for name in where if name not in taken))
        region = regions.setdefault((call.graph, carried), evolve(graph, inputs=ports, outputs=(), carried=carried))
        owner = _common_module(owners[call.bindings[name].allocation] for name in taken)
        modules = tuple(dict.fromkeys(step.origin.module for each in graph.walk() for step in each.steps))
        paths = tuple(".".join(filter(None, (owner, module))) for module in modules)
        steps.append(Repeat(region, (Iteration(tuple(where[name] for name in ports), paths),), modules))
    outputs = tuple(
        evolve(view, buffer=where[view.buffer].buffer, offset=view.offset + where[view.buffer].offset)
        for view in graph.outputs
        if isinstance(view, View)
    )
    bindings = {_name(each): each for each in call.bindings.values() if _name(each) in {v.buffer for v in outputs}}
    whole = Graph(buffers=buffers, inputs=tuple(inputs), steps=tuple(steps), outputs=outputs)
    for name, each in inputs.items():
        is_whole = each.data is not None and not each.offset_bytes and each.data.size == buffers[name].size_bytes
        bindings[name] = RecordedBinding(each.allocation, 0, each.data if is_whole else None)
    # Each step has its module's whole path.
    first, site = recording.calls[0], evolve(recording.calls[0].site, module="")
    return evolve(recording, calls=(evolve(first, graph=print_graph(whole), bindings=bindings, site=site),))


def _name(binding: RecordedBinding) -> str:
    return f"tensor{binding.allocation}"


def _operand(binding: RecordedBinding, buffer: Buffer) -> Operand:
    return Operand(_name(binding), binding.offset_bytes // buffer.dtype.bytes)


def _buffers(calls: Sequence[tuple[RecordedCall, Graph]]) -> dict[str, Buffer] | None:
    """One for each allocation, which reaches as far as any call does. It is packable if every call says so."""
    buffers: dict[str, Buffer] = {}
    for call, graph in calls:
        for name, binding in call.bindings.items():
            own = graph.buffers[name]
            known = buffers.get(_name(binding), own)
            if call.size_classes or known.dtype is not own.dtype or name in graph.constants:
                return None
            elements = max(known.elements, _operand(binding, own).offset + own.elements)
            buffers[_name(binding)] = Buffer(own.dtype, elements, packable=known.packable and own.packable)
    return buffers


def _owners(names: Mapping[str, int]) -> Mapping[int, str | None]:
    """The module of each parameter or buffer that only one module holds."""
    holders = Counter(names.values())
    owned = {number: name.rpartition(".")[0] or None for name, number in names.items() if holders[number] == 1}
    return defaultdict(lambda: None, owned)


def _common_module(owners: Iterable[str | None]) -> str:
    return ".".join(os.path.commonprefix([owner.split(".") for owner in owners if owner]))
