"""The contents of DRAM during one call of a program."""

import numpy as np

from togsim_executor.memory import Bindings, Bytes
from togsim_executor.program import Program
from togsim_graph_ir import Launch
from togsim_spike import Region
from togsim_target import Error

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


class Dram:
    """Holds the bytes of each live buffer. Those of inputs and results are the caller's own."""

    def __init__(self, program: Program, bindings: Bindings, random_key: int) -> None:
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

    def regions(self, launch: Launch) -> dict[str, Region]:
        """All that a launch may touch, by the names of the buffers. An empty buffer has no region."""
        arrays = {name: self._buffer(name) for name in launch.reads}
        addresses = self._program.addresses
        return {
            name: Region(addresses[name], data, name in launch.writes) for name, data in arrays.items() if data.size
        }

    def release(self, index: int) -> None:
        """Frees the buffers that no launch after this one uses."""
        for name in self._program.graph.launches[index].reads:
            if self._program.lifetimes[name].last == index:
                del self._bytes[name]

    def _buffer(self, name: str) -> Bytes:
        if name not in self._bytes:
            self._bytes[name] = np.full(self._program.graph.buffers[name].size_bytes, POISON, np.uint8)
        return self._bytes[name]
