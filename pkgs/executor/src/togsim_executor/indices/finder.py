"""Runs just enough of a program on Spike to learn where its gathers and scatters go."""

import hashlib
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

import numpy as np
from attrs import define, field, frozen

from togsim_executor.contents import given_contents
from togsim_executor.indices.seeding import seeded_contents, seeded_floats
from togsim_executor.indices.slicing import Step, slice_program
from togsim_executor.memory import Bindings, Bytes
from togsim_executor.program import Offsets, Program, failed_check
from togsim_spike import Blank, IndexTrap, Machine, Region

_REMEMBERED_BYTES = 64 << 20
_LARGEST_RESULTS_BYTES = 4 << 20


@frozen
class Found:
    """A launch's offsets, and whether invented indices gave them. Without any, the engine scatters its rows."""

    offsets: Offsets | None
    seeded: bool = False


@define
class _Contents:
    """What is known of a program's buffers so far. `borrowed` ones are the caller's, and never written."""

    data: dict[str, Bytes]
    borrowed: set[str]
    seeded: set[str] = field(factory=set)


class IndexFinder:
    """Serves one timeline."""

    def __init__(self, machine: Callable[[], Machine]) -> None:
        self._machine = machine
        self._random = np.random.default_rng(0)
        self._remembered: dict[object, tuple[Offsets, list[Bytes]]] = {}
        self._remembered_bytes = 0

    def find(
        self,
        program: Program,
        bindings: Bindings,
        stale: Collection[str],
        random_key: int,
        progress: Callable[[int, int], None],
    ) -> dict[int, Found]:
        """By the index of each launch that gathers. The contents of the `stale` inputs are not to be trusted."""
        given = {
            name: data for name, data in given_contents(program, bindings, random_key).items() if name not in stale
        }
        contents, steps = _Contents(given, set(given)), slice_program(program.graph, given)
        found = {}
        for done, step in enumerate(steps, 1):
            found[step.index] = self._run(program, step, contents)
            contents.data = {name: data for name, data in contents.data.items() if name in step.kept}
            progress(done, len(steps))
        return {index: each for index, each in found.items() if program.graph.launches[index].gathers}

    def _run(self, program: Program, step: Step, contents: _Contents) -> Found:
        launch, buffers = program.graph.launches[step.index], program.graph.buffers
        written = set(launch.writes)
        sources = sorted(launch.address_sources)
        for name in step.live & written & contents.borrowed & contents.data.keys():
            contents.data[name] = contents.data[name].copy()
        contents.borrowed -= written
        contents.data |= {name: seeded_floats(buffers[name], self._random) for name in sorted(step.drawn)}
        contents.seeded |= step.drawn
        fresh = step.results.difference(contents.data, sources)
        contents.data |= {name: np.zeros(buffers[name].size_bytes, np.uint8) for name in fresh}
        live = {name: contents.data[name] for name in step.live if name in contents.data}

        def probe(unknown: Mapping[str, Bytes]) -> Offsets:
            private = {name: data.copy() for name, data in live.items() if name in written}
            return self._launch(program, step.index, live | private | dict(unknown))

        for name in launch.assumed.keys() - live.keys():
            assumed = np.resize(np.array(launch.assumed[name], buffers[name].dtype.value), buffers[name].elements)
            live[name] = assumed.view(np.uint8)
            contents.seeded.add(name)
        offsets, unknown = None, [name for name in sources if name not in live]
        if not unknown:
            try:
                offsets = self._launch(program, step.index, live)
            except IndexTrap as trap:
                unknown = [name for name in sources if name in contents.seeded]
                if not unknown:
                    raise failed_check(launch, trap) from None
        if unknown:
            invented = seeded_contents({name: buffers[name] for name in unknown}, probe, self._random)
            contents.data |= invented
            contents.seeded.update(invented)
            with suppress(IndexTrap):
                offsets = self._launch(program, step.index, live | invented)
        seeded = not contents.seeded.isdisjoint(sources)
        if not contents.seeded.isdisjoint(step.live):
            contents.seeded |= step.results
        complete = offsets is not None and step.live <= contents.data.keys()
        for name in written - step.results if complete else written:
            contents.data.pop(name, None)
        return Found(offsets, seeded)

    def _launch(self, program: Program, index: int, live: Mapping[str, Bytes]) -> Offsets:
        """A launch runs once for the same contents, as in each layer of a model."""
        launch, key = program.graph.launches[index], None
        results = [live[name] for name in launch.writes if name in live]
        if sum(each.nbytes for each in results) <= _LARGEST_RESULTS_BYTES:
            digests = tuple(
                (hashlib.sha1(live[each.buffer].data).digest(), each.offset) if each.buffer in live else None
                for each in launch.arguments
            )
            key = program.binaries[index].key, launch.scalars, digests
        if key in self._remembered:
            offsets, earlier = self._remembered[key]
            for result, contents in zip(results, earlier, strict=True):
                result[:] = contents
            return offsets
        regions: dict[str, Region | Blank] = {}
        addresses = program.addresses_for(launch, program.addresses)
        for name in launch.reads:
            if size_bytes := program.graph.buffers[name].size_bytes:
                address, written = addresses[name], name in launch.writes
                regions[name] = (
                    Region(address, live[name], written) if name in live else Blank(address, size_bytes, written)
                )
        offsets = program.run(index, self._machine(), regions, record=True)
        if key is not None:
            self._remembered_bytes += sum(each.nbytes for each in offsets) + sum(each.nbytes for each in results)
            if self._remembered_bytes > _REMEMBERED_BYTES:
                self._remembered, self._remembered_bytes = {}, 0
            self._remembered[key] = offsets, [each.copy() for each in results]
        return offsets
