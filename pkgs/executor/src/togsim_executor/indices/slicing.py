"""Which launches of a program have to run, and on which buffers, for its offsets to be known."""

from collections.abc import Collection

from attrs import frozen

from togsim_graph_ir import Graph, Launch


@frozen
class Step:
    """A launch that runs. Of its buffers, only `live` ones have contents: those that it needs, and `results`.

    `kept` are the buffers whose contents a later step needs.
    """

    index: int
    live: frozenset[str]
    results: frozenset[str]
    kept: frozenset[str]


def _needs(launch: Launch, written: str, defined: Collection[str]) -> set[str]:
    """A launch may write just a part of a buffer, so what the buffer held counts too."""
    return {name for name in (*launch.sources.get(written, launch.reads), written) if name in defined}


def slice_program(graph: Graph, known: Collection[str]) -> list[Step]:
    """`known` are the inputs and constants that have values. Nothing that depends on another is computed."""
    valued, defined = set(known), set(graph.given)
    computable: list[dict[str, set[str]]] = []
    for launch in graph.launches:
        needs = {name: _needs(launch, name, defined) for name in launch.writes}
        computable.append({name: sources for name, sources in needs.items() if sources <= valued})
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
            steps.append(Step(index, sources | results, results, kept))
            needed |= sources
    return steps[::-1]
