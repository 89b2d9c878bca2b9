"""The contents of DRAM during one call of a program. Tensors serve as memory here, and compute nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from togsim_frontend.memory_plan import MemoryPlan
from togsim_graph_ir import Launch, Program, View
from togsim_spike import Region
from togsim_target import Error

# All ones is a NaN in every float type, so reading memory that no kernel wrote shows in the result.
_POISON = 0xFF


class Dram:
    """Holds the bytes of each live buffer. An input's are the caller's own, so a kernel updates it in place."""

    def __init__(self, program: Program, plan: MemoryPlan, device: str = "cpu") -> None:
        self._program = program
        self._plan = plan
        self._device = device
        self._bytes: dict[str, torch.Tensor] = {}

    def attach(self, arguments: Sequence[Any]) -> None:
        """Makes the arguments and the program's constants the contents of their buffers, and draws its random keys."""
        for name, tensor in zip(self._program.inputs, arguments, strict=True):
            if name is not None and tensor is not None:
                self._bytes[name] = self._bytes_of(name, tensor)
        # A result may be a view of a constant, and the caller may then write to it.
        returned = {output.buffer for output in self._program.outputs if isinstance(output, View)}
        keys = {name: torch.empty(1, dtype=torch.int64, device="cpu").random_() for name in self._program.seeds}
        for name, tensor in {**self._program.constants, **keys}.items():
            contents = self._bytes_of(name, tensor)
            self._bytes[name] = contents.clone() if name in returned else contents

    def values(self, arguments: Sequence[Any], known: Sequence[bool]) -> dict[str, NDArray[np.uint8]]:
        """The bytes of the constants, and of the arguments that are `known`."""
        self.attach([value if is_known else None for value, is_known in zip(arguments, known, strict=True)])
        return {name: np.from_dlpack(data).view(np.uint8) for name, data in self._bytes.items()}

    def regions(self, launch: Launch) -> list[Region]:
        """All that a launch may touch. `Tensor.numpy` would forbid the caller ever to resize an input."""
        arrays = {name: np.from_dlpack(self._buffer(name)).view(np.uint8) for name in launch.arguments}
        addresses = self._plan.addresses
        return [Region(addresses[name], data, name in launch.written) for name, data in arrays.items() if data.size]

    def release(self, index: int) -> None:
        """Frees the buffers that no launch after this one uses."""
        for name in self._program.launches[index].arguments:
            if self._plan.lifetimes[name].last == index:
                self._bytes.pop(name, None)

    def outputs(self) -> list[Any]:
        return [self._tensor(output) if isinstance(output, View) else output for output in self._program.outputs]

    def _buffer(self, name: str) -> torch.Tensor:
        if name not in self._bytes:
            size_bytes = self._program.buffers[name].size_bytes
            if self._device == "cpu":
                # NumPy asks for huge pages. With torch's allocator, page faults cost more than most kernels.
                self._bytes[name] = torch.from_numpy(np.full(size_bytes, _POISON, np.uint8))
            else:
                self._bytes[name] = torch.empty(size_bytes, dtype=torch.uint8, device=self._device)
        return self._bytes[name]

    def _tensor(self, view: View) -> torch.Tensor:
        contents = self._buffer(view.buffer)
        offset = int(contents.storage_offset()) // view.dtype.itemsize + view.offset
        tensor = torch.empty(0, dtype=view.dtype, device=self._device)
        return tensor.set_(contents.untyped_storage(), offset, view.sizes, view.strides)

    def _bytes_of(self, name: str, tensor: torch.Tensor) -> torch.Tensor:
        if tensor.is_meta:
            raise Error(
                f"a {tuple(tensor.shape)} input or weight is a meta tensor, which has no values to compute with. "
                "Use mode 'timing', or real tensors"
            )
        if tensor.device.type != "cpu":
            raise Error(f"a {tuple(tensor.shape)} input or weight is on {tensor.device}; move it to the CPU")
        start = int(tensor.storage_offset()) * tensor.element_size()
        size_bytes = self._program.buffers[name].size_bytes
        storage = tensor.untyped_storage()
        # set_ would silently grow the caller's storage.
        assert not size_bytes or start + size_bytes <= storage.nbytes(), f"{name} is larger than its tensor"
        return torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage, start, (size_bytes,), (1,))
