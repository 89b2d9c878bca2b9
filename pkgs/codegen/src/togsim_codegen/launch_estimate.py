"""What the passes that run after code generation are told about a kernel's cost."""

from collections import defaultdict

from togsim_graph_ir import DenseRead, Estimate, Graph, Group, accesses_of, is_direct
from togsim_loops.pipeline import Pipeline
from togsim_target import CompilerTarget

# A read of this share of a range of elements counts as one of all of them.
_NEARLY_ALL = 0.9
# So does a read that is spread over a buffer, and takes DRAM this share of the time for all of it.
_MOST = 0.6


def estimate_of(group: Group, graph: Graph, pipeline: Pipeline, target: CompilerTarget) -> Estimate:
    cycles = defaultdict[str, float](float)
    names = {f"arg{number}": name for number, name in enumerate(group.buffers)}
    for move, cost, times in pipeline.loads(target):
        cycles[names[move.buffer.name]] += 0 if move.lookup else cost.dram * times
    spans = {
        name: _dense_span(name, group, graph, each * target.dram_bytes_per_cycle)
        for name, each in cycles.items()
        if each
    }
    fetches_itself = group.is_attention_op and target.profile.has_plain_attention
    reads = {name: DenseRead(span, round(cycles[name])) for name, span in spans.items() if span and not fetches_itself}
    work, launch = pipeline.work(target), target.kernel_launch_cycles
    return Estimate(round(launch + pipeline.cost(target).core), round(launch + work.core), round(work.dram), reads)


def _dense_span(name: str, group: Group, graph: Graph, fetched_bytes: float) -> range:
    """What lies between the group's first and its last element of the buffer.

    It is empty unless the group reads nearly all of that, or makes DRAM take most of the time that this would.
    """
    accesses = [each for each in accesses_of(group) if each.buffer == name]
    spans = [each.span for each in accesses if each.span]
    if len(spans) < len(accesses) or not all(is_direct(load) for load in group.loads if load.buffer == name):
        return range(0)
    first, end = min(each.start for each in spans), max(each.stop for each in spans)
    span = range(max(0, first), min(end, graph.buffers[name].elements))
    if sum(each.elements for each in accesses) >= _NEARLY_ALL * len(span):
        return span
    buffer = graph.buffers[name]
    # Groups that read interleaved parts of a buffer can then share one copy.
    is_spread = len(span) >= _NEARLY_ALL * buffer.elements and fetched_bytes >= _MOST * buffer.size_bytes
    return range(buffer.elements if is_spread else 0)
