"""The contents of DRAM, and of the tensors in the scratchpad, during one call of a program."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from togsim_executor.memory import Bindings, Bytes
from togsim_executor.program import Program
from togsim_graph_ir import Buffer, Launch, Packing
from togsim_runtime import ON_CHIP_BASE
from togsim_spike import Region
from togsim_target import Error, Target

# All ones is a NaN in every float type, so reading memory that no kernel wrote shows in the result.
POISON = 0xFF
# Between the keys of a call's random ops. Threefry gives unrelated streams for any two keys.
_KEY_STEP = 0x9E3779B97F4A7C15


def given_contents(program: Program, bindings: Bindings, random_key: int) -> dict[str, Bytes]:
    """The bytes of those inputs and constants that have values, and a key of its own for each random op."""
    graph = program.graph
    given = {name: bindings[name] for name in filter(None, graph.inputs)} | dict(program.constants)
    contents = {
        name: each.data[: graph.buffers[name].size_bytes] for name, each in given.items() if each.data is not None
    }
    assert all(data.size == graph.buffers[name].size_bytes for name, data in contents.items()), "a buffer is too short"
    keys = (np.array([(random_key + number * _KEY_STEP) % (1 << 63)]) for number in range(len(graph.seeds)))
    return contents | {name: key.view(np.uint8) for name, key in zip(graph.seeds, keys, strict=True)}


def packed_bytes(data: Bytes, buffer: Buffer, packing: Packing | None) -> Bytes:
    if packing is None:
        return data
    strides = [stride * buffer.dtype.bytes for stride in packing.strides]
    elements = np.ndarray(packing.sizes, f"u{buffer.dtype.bytes}", data, strides=strides)
    return np.ascontiguousarray(elements).reshape(-1).view(np.uint8)


class Contents:
    """Holds the bytes of each live buffer. Those of inputs and results are the caller's own.

    Buffers in the scratchpad are slices of one array, at their addresses. Whatever of it is dead, or lies under a
    kernel's tiles, is poisoned, so a wrong plan gives wrong values.
    """

    def __init__(self, program: Program, bindings: Bindings, random_key: int, target: Target) -> None:
        self._target = target
        end = max((each.stop for each in program.on_chip.values()), default=ON_CHIP_BASE)
        self._scratchpad = np.full(end - ON_CHIP_BASE, POISON, np.uint8)
        self._prefetching: dict[str, str] = {}
        self._program = program
        self._bytes = given_contents(program, bindings, random_key)
        if missing := [name for name in program.graph.given if name not in self._bytes]:
            raise Error(
                f"a {'constant' if missing[0] in program.constants else 'buffer'} of the model comes from a meta "
                "tensor, which has no values to compute with. Use mode 'timing', or real tensors"
            )
        for name in program.results:
            data = bindings[name].data
            assert data is not None, f"the result {name} has no memory"
            # A result may be a view of a constant, and the caller may then write to it.
            data[:] = self._bytes.get(name, POISON)
            self._bytes[name] = data

    @contextmanager
    def launch(self, index: int) -> Iterator[tuple[dict[str, Region], dict[str, Region]]]:
        """Gives all that a launch may touch, by the names of the buffers, and those buffers as the graph has them.

        They differ for one that is packed or prefetched. An empty buffer has no region.
        """
        program, launch = self._program, self._program.graph.launches[index]
        self._prefetching |= {each.destination: each.source for each in launch.prefetches}
        for name in launch.awaits:
            self._buffer(name)[:] = self._in_dram(self._prefetching.pop(name), launch)[program.copied[name]]
        self._poison_under_tiles(index)
        addresses = program.addresses_for(launch, program.addresses)
        reached = {
            name: Region(program.on_chip[copy].start, self._buffer(copy), writable=False)
            if (copy := launch.prefetched.get(name))
            else Region(addresses[name], self._in_dram(name, launch), name in launch.writes)
            for name in launch.reads
            if program.graph.buffers[name].elements
        }
        yield reached, {name: Region(addresses[name], self._buffer(name), name in launch.writes) for name in reached}
        self._poison_under_tiles(index)
        for name in (*launch.reads, *launch.copies):
            if program.lifetimes[name].last == index:
                data = self._bytes.pop(name, None)
                if data is not None and name in program.on_chip:
                    data[:] = POISON

    def _in_dram(self, name: str, launch: Launch) -> Bytes:
        return packed_bytes(self._buffer(name), self._program.graph.buffers[name], launch.packed.get(name))

    def _poison_under_tiles(self, index: int) -> None:
        program, target = self._program, self._target
        room = (target.spad_bytes - program.binaries[index].executable.spad_bytes) * target.kernel_cores
        for name in program.residents[index]:
            self._buffer(name)[max(0, ON_CHIP_BASE + room - program.on_chip[name].start) :] = POISON

    def _buffer(self, name: str) -> Bytes:
        if name not in self._bytes and (place := self._program.on_chip.get(name)):
            self._bytes[name] = self._scratchpad[place.start - ON_CHIP_BASE : place.stop - ON_CHIP_BASE]
        elif name not in self._bytes:
            self._bytes[name] = np.full(self._program.graph.buffers[name].size_bytes, POISON, np.uint8)
        return self._bytes[name]
