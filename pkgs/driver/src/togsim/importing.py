"""Turns a captured graph into the graph IR, through the cache."""

from collections.abc import Iterator
from contextlib import suppress

from togsim_executor import ClassEnds
from togsim_frontend import (
    HOST_OPS_HINT,
    CapturedGraph,
    NoLoweringError,
    Split,
    has_foreign_lowerings,
    import_graph,
    record_graph,
    split_for_host,
)
from togsim_target import Error
from togsim_toolchain import Cache


def imported_text(graph: CapturedGraph, cache: Cache) -> str:
    record = record_graph(graph)
    return import_graph(record) if has_foreign_lowerings(record) else cache.call(import_graph, record)


def import_or_split(graph: CapturedGraph, cache: Cache, allow_host_ops: bool) -> str | Split:
    """The graph's text; or its pieces, if it has control flow, or if the host must and may run some of its ops."""
    if split := split_for_host(graph, tries_each_op=False):
        return split
    try:
        return imported_text(graph, cache)
    except NoLoweringError as error:
        split = split_for_host(graph, tries_each_op=True)
        if split is None:
            raise
        if not allow_host_ops:
            raise Error(f"{error}\n  {HOST_OPS_HINT}") from error
        return split


def imported_size_classes(graph: CapturedGraph, cache: Cache) -> Iterator[ClassEnds]:
    """Empty for a graph with static shapes. Other sizes may be refused where the call's own are not."""
    for bottom, top in graph.size_classes() if graph.size_classes else ():
        with suppress(Error):
            yield imported_text(bottom, cache), imported_text(top, cache)
