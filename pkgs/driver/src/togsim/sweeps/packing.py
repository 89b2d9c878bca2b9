"""A recording's tensors as plain data. Pickle would part those that share memory, and so give them other addresses."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from attrs import evolve, frozen
from numpy.typing import NDArray

from togsim.recording import Recording

# A storage's bytes, or only their number.
type Memory = NDArray[np.uint8] | int


@frozen
class _View:
    memory: int
    dtype: torch.dtype
    offset: int
    sizes: tuple[int, ...]
    strides: tuple[int, ...]


def packed(recording: Recording, values: bool) -> tuple[Recording, list[Memory]]:
    """Without `values`, each tensor comes back as a meta tensor."""
    numbers: dict[torch.UntypedStorage, int] = {}

    def pack(x: Any) -> Any:
        if not isinstance(x, torch.Tensor):
            return x
        number = numbers.setdefault(x.untyped_storage(), len(numbers))
        return _View(number, x.dtype, int(x.storage_offset()), tuple(x.shape), x.stride())

    def memory(storage: torch.UntypedStorage) -> Memory:
        if not values or storage.device.type != "cpu":
            return storage.nbytes()
        return np.from_dlpack(torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage)).view(np.uint8)

    return _mapped(recording, pack), [memory(storage) for storage in numbers]


def unpacked(recording: Recording, memories: Sequence[Memory]) -> Recording:
    wholes = [
        torch.empty(each, dtype=torch.uint8, device="meta") if isinstance(each, int) else torch.from_numpy(each)
        for each in memories
    ]

    def unpack(view: Any) -> Any:
        if not isinstance(view, _View):
            return view
        whole = wholes[view.memory]
        return whole.new_empty(0, dtype=view.dtype).set_(whole.untyped_storage(), view.offset, view.sizes, view.strides)

    return _mapped(recording, unpack)


def _mapped(recording: Recording, convert: Callable[[Any], Any]) -> Recording:
    return evolve(recording, calls=[(graph, [*map(convert, arguments)]) for graph, arguments in recording.calls])
