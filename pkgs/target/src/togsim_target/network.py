"""A network of routers, written as in a BookSim `anynet` file."""

import re
from collections.abc import Iterator
from functools import lru_cache

from attrs import frozen

from togsim_target.error import Error

_MOST = {"node": 512, "router": 256}
_MOST_CYCLES = 1_000_000
_ITEM = re.compile(r"\s*(router|node)\s*(\d{1,9})(?:\s+(\d{1,9}))?(?=\s|$)", re.ASCII)


@frozen(order=True)
class Vertex:
    kind: str
    number: int

    def __str__(self) -> str:
        return f"{self.kind} {self.number}"


@frozen
class Link:
    """One direction. Its `cycles` are the network's, and leave the routers out."""

    source: Vertex
    destination: Vertex
    cycles: int


@frozen
class Network:
    """It is connected, its nodes count from 0, and each has one router."""

    links: tuple[Link, ...]

    @property
    def vertices(self) -> list[Vertex]:
        """The nodes, and then the routers."""
        return sorted({link.source for link in self.links})

    @property
    def nodes(self) -> int:
        return sum(vertex.kind == "node" for vertex in self.vertices)

    def __str__(self) -> str:
        """On one line, which parses to an equal network."""
        lines: dict[Vertex, str] = {}
        for link in self.links:
            if link.source.kind == "router":
                neighbour = f"{link.destination} {link.cycles}" if link.cycles != 1 else link.destination
                lines[link.source] = f"{lines.get(link.source, link.source)} {neighbour}"
        return "; ".join(lines.values())


def _items(line: str, number: int) -> Iterator[tuple[Vertex, int | None]]:
    start = 0
    while start < len(line):
        if not (item := _ITEM.match(line, start)):
            raise Error(
                f"line {number} has {line[start:].strip()!r:.40}, where `router N` or `node N` should be, each with an "
                "optional latency in whole cycles"
            )
        if item[3] and not 1 <= int(item[3]) <= _MOST_CYCLES:
            raise Error(f"line {number} has a latency of {item[3]}, which must be from 1 to {_MOST_CYCLES:,}")
        yield Vertex(item[1], int(item[2])), int(item[3]) if item[3] else None
        start = item.end()


@lru_cache(maxsize=16)
def parse_network(text: str) -> Network:
    """A link goes both ways with one latency, unless it joins two routers that each list the other."""
    listed: dict[tuple[Vertex, Vertex], int] = {}
    for number, whole in enumerate(text.lower().replace("\N{NO-BREAK SPACE}", " ").splitlines(), 1):
        for line in filter(None, map(str.strip, re.sub(r"(//|#).*", "", whole).replace(",", " ").split(";"))):
            (head, stray), *neighbours = _items(line, number)
            if stray:
                raise Error(f"line {number} has a latency after {head}, and only a neighbour can have one")
            for other, cycles in neighbours:
                if other == head or other.kind == head.kind == "node":
                    raise Error(f"line {number} joins {head} to {other}; a link joins a router to something else")
                pair = (other, head) if head.kind == "node" else (head, other)
                listed[pair] = cycles or listed.get(pair, 1)
    both = {(second, first): cycles for (first, second), cycles in listed.items()} | listed
    network = Network(tuple(Link(*pair, cycles) for pair, cycles in sorted(both.items())))
    _check(network)
    return network


def _check(network: Network) -> None:
    neighbours: dict[Vertex, list[Vertex]] = {}
    for link in network.links:
        neighbours.setdefault(link.source, []).append(link.destination)
    for kind, most in _MOST.items():
        if not 0 < (count := sum(vertex.kind == kind for vertex in neighbours)) <= most:
            raise Error(f"it has {count} {kind}s, and may have from 1 to {most}")
    for node in (Vertex("node", number) for number in range(network.nodes)):
        if (routers := len(neighbours.get(node, ()))) != 1:
            raise Error(f"{node} has {routers} routers; the nodes count from 0, and each has one")
    reached = frontier = {Vertex("node", 0)}
    while frontier := {other for vertex in frontier for other in neighbours[vertex]} - reached:
        reached = reached | frontier
    if len(reached) < len(neighbours):
        raise Error(f"no route leads from node 0 to {min(neighbours.keys() - reached)}")
