"""Verifies a graph's buffers, the order of its steps, its launches and its repeats."""

from collections.abc import Iterable

from togsim_graph_ir.accesses import dense_elements
from togsim_graph_ir.graph import Graph, Repeat, Step
from togsim_graph_ir.group import Group
from togsim_graph_ir.launch import Launch
from togsim_graph_ir.verifier.defect import (
    MAX_ELEMENTS,
    Defect,
    buffer_named,
    check_access,
    check_view,
    require,
    within,
)
from togsim_graph_ir.verifier.expressions import check_complaint
from togsim_graph_ir.verifier.groups import check_group
from togsim_graph_ir.verifier.memory import check_prefetches, check_spaces
from togsim_graph_ir.verifier.operators import check_operator
from togsim_graph_ir.view import View
from togsim_target import DType, Error


def verify_graph(graph: Graph) -> None:
    """Raises an Error, which names the step and the user's line, unless the graph is well formed."""
    try:
        check_graph(graph)
    except Defect as defect:
        owner, *parts = defect.path
        assert isinstance(owner, Graph)
        place = "the graph" if owner is graph else f"region{list(graph.walk()).index(owner)}"
        for number, step in enumerate(owner.steps):
            if parts and step is parts[0]:
                place = f"{step.origin.source}{': ' if step.origin.source else ''}step {number} of {place}"
                break
        raise Error(f"{place} is malformed: {defect}") from None


def check_graph(graph: Graph) -> None:
    """Raises the first Defect of the graph or of its regions."""
    for each in graph.walk():
        with within(each):
            _check_buffers(each)
            for step in each.steps:
                with within(step):
                    _check_step(step, each)
            _check_order(each)
            check_spaces(each, is_region=each is not graph)
            check_prefetches(each)


def _check_buffers(graph: Graph) -> None:
    for name, buffer in graph.buffers.items():
        if not (name and 0 <= buffer.elements <= MAX_ELEMENTS and (buffer.address or 0) >= 0):
            with within(f"buffers[{name}]"):
                raise Defect("a buffer needs a name, from 0 to 2**48 elements, and an address that is not negative")
    for field in ("inputs", "seeds", "carried", "assertions"):
        with within(field):
            for name in sorted(name for name in getattr(graph, field) if name is not None):
                buffer = buffer_named(name, graph)
                if field == "seeds":
                    require(buffer.dtype is DType.I64 and buffer.elements, f"the seed {name!r} must hold an int64")
                require(field != "carried" or name in graph.inputs, f"{name!r} is carried, and is no input")
    for name, contents in graph.constants.items():
        with within(f"constants[{name}]"):
            size_bytes = buffer_named(name, graph).size_bytes
            if contents is not None and len(contents) != size_bytes:
                raise Defect(f"the constant {name!r} has {len(contents)} bytes, and its buffer has {size_bytes}")
    with within("inputs"):
        require(len(set(graph.given)) == len(graph.given), "a buffer is listed twice as an input, constant or seed")
    with within("outputs"):
        for output in graph.outputs:
            if isinstance(output, View):
                check_view(output, graph)


def _check_step(step: Step, graph: Graph) -> None:
    match step:
        case Group():
            check_group(step, graph)
        case Launch():
            _check_launch(step, graph)
        case Repeat():
            _check_repeat(step, graph)
        case _:
            check_operator(step, graph)


def _check_launch(launch: Launch, graph: Graph) -> None:
    for argument in launch.arguments:
        elements = buffer_named(argument.buffer, graph).elements
        require(0 <= argument.offset <= elements, f"{argument.buffer!r} has no element {argument.offset}")
    named: Iterable[str] = launch.address_sources.union(
        launch.writes,
        launch.sources,
        *launch.sources.values(),
        launch.packed,
        launch.prefetched,
        launch.estimate.dense_reads if launch.estimate else (),
    )
    if strays := sorted(set(named).difference(launch.reads)):
        raise Defect(f"the launch names {strays[0]!r}, which is not among its arguments")
    require(launch.cores >= 1 and launch.macs >= 0, "a launch needs at least one core, and macs that are not negative")
    for name, packing in launch.packed.items():
        buffer = graph.buffers[name]
        require(buffer.packable, f"{name!r} is packed, and is not packable")
        require(len(packing.sizes) == len(packing.strides), "a packing has a stride for each size")
        require(
            dense_elements(zip(packing.sizes, packing.strides, strict=True)) == buffer.elements,
            f"the packing of {name!r} must visit each element once",
        )
    for check in launch.kernel.checks:
        check_complaint(check.complaint)


def _check_repeat(repeat: Repeat, graph: Graph) -> None:
    region = repeat.region
    inputs = list(filter(None, region.inputs))
    require(not region.outputs, "a region has no outputs; it writes its results to inputs")
    require(repeat.iterations, "a repeat needs an iteration")
    for number, iteration in enumerate(repeat.iterations):
        if len(iteration.arguments) != len(inputs):
            raise Defect(f"iteration {number} has {len(iteration.arguments)} arguments for {len(inputs)} inputs")
        if len(iteration.modules) != len(repeat.modules):
            raise Defect(
                f"iteration {number} has {len(iteration.modules)} modules for the repeat's {len(repeat.modules)}"
            )
        for name, argument in zip(inputs, iteration.arguments, strict=True):
            check_access(argument.buffer, region.buffers[name].dtype, graph)
            if abs(argument.offset) > graph.buffers[argument.buffer].elements:
                raise Defect(f"iteration {number} is {argument.offset} elements into {argument.buffer!r}, outside it")


def _check_order(graph: Graph) -> None:
    """No step reads a buffer that only later ones write. One that none writes is uninitialised, as by torch.empty."""
    unwritten = set(graph.written).difference(graph.given)
    for step in graph.steps:
        unwritten.difference_update(step.writes)
        if early := [name for name in step.reads if name in unwritten]:
            with within(step):
                raise Defect(f"{early[0]!r} is read here, before any step has written it")
