"""Runs just enough of a program on Spike to learn where its gathers and scatters go."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakSet

import numpy as np
import torch
from attrs import define, field, frozen

from togsim.dram import Dram
from togsim.indices.seeding import Bytes, seeded_contents
from togsim.indices.slicing import Step, slice_program
from togsim.loaded import Loaded, Offsets, failed_check
from togsim_graph_ir import View
from togsim_spike import Blank, IndexTrap, Machine, Region

_REMEMBERED_BYTES = 64 << 20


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
    """Serves one timeline, and remembers which tensors on it lack the values that they should have."""

    def __init__(self, machine: Callable[[], Machine]) -> None:
        self._machine = machine
        self._random = np.random.default_rng(0)
        self._uncomputed: WeakSet[torch.UntypedStorage] = WeakSet()
        self._gave_blanks = False
        self._remembered: dict[object, Offsets] = {}
        self._remembered_bytes = 0

    def find(self, loaded: Loaded, arguments: Sequence[Any], progress: Callable[[int, int], None]) -> dict[int, Found]:
        """By the index of each launch that gathers."""
        program = loaded.program
        if not any(launch.gathers for launch in program.launches):
            return {}
        known = [self._has_values(value) for value in arguments]
        given = Dram(program, loaded.plan).values(arguments, known)
        contents, steps = _Contents(given, set(given)), slice_program(program, given)
        found = {}
        for done, step in enumerate(steps, 1):
            found[step.index] = self._run(loaded, step, contents)
            contents.data = {name: data for name, data in contents.data.items() if name in step.kept}
            progress(done, len(steps))
        return {index: each for index, each in found.items() if program.launches[index].gathers}

    def note_call(self, loaded: Loaded, arguments: Sequence[Any], outputs: Sequence[Any]) -> None:
        """The call has left its results blank, and the inputs that it should have updated as they were."""
        program = loaded.program
        written = frozenset[str]().union(*(launch.written for launch in program.launches))
        stale = [value for name, value in zip(program.inputs, arguments, strict=True) if name in written]
        stale += [value for view, value in zip(program.outputs, outputs, strict=True) if isinstance(view, View)]
        for tensor in stale:
            self._uncomputed.add(tensor.untyped_storage())
            self._gave_blanks |= not tensor.is_meta

    def _has_values(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor) and not value.is_meta and value.untyped_storage() not in self._uncomputed

    def _run(self, loaded: Loaded, step: Step, contents: _Contents) -> Found:
        launch, buffers = loaded.program.launches[step.index], loaded.program.buffers
        sources = sorted(launch.address_sources)
        for name in step.live & launch.written & contents.borrowed & contents.data.keys():
            contents.data[name] = contents.data[name].copy()
        contents.borrowed -= launch.written
        fresh = step.results.difference(contents.data, sources)
        contents.data |= {name: np.zeros(buffers[name].size_bytes, np.uint8) for name in fresh}
        live = {name: contents.data[name] for name in step.live if name in contents.data}

        def probe(unknown: Mapping[str, Bytes]) -> Offsets:
            private = {name: data.copy() for name, data in live.items() if name in launch.written}
            return self._launch(loaded, step.index, live | private | dict(unknown))

        offsets, unknown = None, [name for name in sources if name not in live]
        if not unknown:
            try:
                offsets = self._launch(loaded, step.index, live)
            except IndexTrap as trap:
                # Eager code between the calls may have made these indices out of blanks, whose integers are -1.
                blank = self._gave_blanks and trap.value < 0
                unknown = [name for name in sources if blank or name in contents.seeded]
                if not unknown:
                    raise failed_check(launch, trap) from None
        if unknown:
            invented = seeded_contents([buffers[name] for name in unknown], probe, self._random)
            contents.data |= invented
            contents.seeded.update(invented)
            with suppress(IndexTrap):
                offsets = self._launch(loaded, step.index, live | invented)
        seeded = not contents.seeded.isdisjoint(sources)
        if not contents.seeded.isdisjoint(step.live):
            contents.seeded |= step.results
        complete = offsets is not None and step.live <= contents.data.keys()
        for name in launch.written - step.results if complete else launch.written:
            contents.data.pop(name, None)
        return Found(offsets, seeded)

    def _launch(self, loaded: Loaded, index: int, live: Mapping[str, Bytes]) -> Offsets:
        """A launch that writes nothing live runs once for the same contents, as in each layer of a model."""
        launch, key = loaded.program.launches[index], None
        if launch.written.isdisjoint(live):
            digests = tuple(
                hashlib.sha1(live[name].data).digest() if name in live else None for name in launch.arguments
            )
            key = loaded.binaries[index].key, launch.scalars, digests
        if key in self._remembered:
            return self._remembered[key]
        regions: list[Region | Blank] = []
        for name, address in zip(launch.arguments, loaded.addresses(launch), strict=True):
            if size_bytes := loaded.program.buffers[name].size_bytes:
                written = name in launch.written
                regions.append(
                    Region(address, live[name], written) if name in live else Blank(address, size_bytes, written)
                )
        offsets = loaded.run(index, self._machine(), regions, record=True)
        if key is not None:
            self._remembered_bytes += sum(each.nbytes for each in offsets)
            if self._remembered_bytes > _REMEMBERED_BYTES:
                self._remembered, self._remembered_bytes = {}, 0
            self._remembered[key] = offsets
        return offsets
