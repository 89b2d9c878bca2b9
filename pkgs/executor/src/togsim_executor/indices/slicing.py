"""Which launches of a program have to run, and on which buffers, for its offsets to be known."""

from collections.abc import Collection

from attrs import frozen

from togsim_graph_ir import Graph, Launch

# More floats than this would take long to draw and to run on Spike.
_MOST_DRAWN = 1 << 21


@frozen
class Step:
    """A launch that runs. Of its buffers, only `live` ones have contents: those that it needs, and `results`.

    `kept` are the buffers whose contents a later step needs. Those of the `drawn` ones have to be invented first.
    """

    index: int
    live: frozenset[str]
    results: frozenset[str]
    kept: frozenset[str]
    drawn: frozenset[str]


def _needs(launch: Launch, written: str, defined: Collection[str]) -> set[str]:
    """A launch may write just a part of a buffer, so what the buffer held counts too."""
    return {name for name in (*launch.sources.get(written, launch.reads), written) if name in defined}


def _can_be_drawn(name: str, graph: Graph) -> bool:
    return graph.buffers[name].dtype.is_float and graph.buffers[name].elements <= _MOST_DRAWN


def slice_program(graph: Graph, known: Collection[str]) -> list[Step]:
    """`known` are the inputs and constants that have values. Nothing that depends on another is computed.

    The exceptions are a choice among computed floats, such as a router's, and indices that a launch checks for later
    ones, such as a block table. Those are drawn, so that the indices which follow from them agree with each other.
    """
    valued, defined = set(known), set(graph.given)
    computable: list[dict[str, set[str]]] = []
    drawn: list[set[str]] = []
    for launch in graph.launches:
        needs = {name: _needs(launch, name, defined) for name in launch.writes}
        unknown = {
            each for name, sources in needs.items() if not graph.buffers[name].dtype.is_float for each in sources
        } - valued
        drawn.append(unknown if not launch.gathers and all(_can_be_drawn(name, graph) for name in unknown) else set())
        usable = valued | drawn[-1] | (set() if launch.gathers else launch.address_sources)
        computable.append({name: sources for name, sources in needs.items() if sources <= usable})
        valued -= set(launch.writes)
        valued.update(computable[-1])
        defined |= set(launch.writes)
    steps = []
    needed: frozenset[str] = frozenset()
    for index, launch in reversed(list(enumerate(graph.launches))):
        results, kept = needed.intersection(computable[index]), needed
        needed -= set(launch.writes)
        if results or launch.gathers:
            sources = launch.address_sources.union(*(computable[index][name] for name in results))
            steps.append(Step(index, sources | results, results, kept, sources & drawn[index]))
            needed |= sources - drawn[index]
    return steps[::-1]
