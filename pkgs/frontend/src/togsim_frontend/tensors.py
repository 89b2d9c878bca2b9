"""Tensors as plain memory."""

import numpy as np
import torch
from attrs import frozen
from numpy.typing import NDArray
from torch._subclasses.fake_tensor import FakeTensor


@frozen
class TensorType:
    """All there is to know of a dense tensor but its contents. `dtype` is PyTorch's name for it."""

    dtype: str
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @staticmethod
    def of(tensor: torch.Tensor) -> "TensorType":
        dtype = str(tensor.dtype).removeprefix("torch.")
        return TensorType(dtype, tuple(tensor.shape), tensor.stride(), int(tensor.storage_offset()))

    @property
    def span(self) -> int:
        """How many elements lie from its first to its last."""
        steps = zip(self.sizes, self.strides, strict=True)
        return 0 if 0 in self.sizes else 1 + sum((size - 1) * stride for size, stride in steps)

    def empty(self, device: str = "cpu") -> torch.Tensor:
        dtype = getattr(torch, self.dtype)
        if not self.offset:
            return torch.empty_strided(self.sizes, self.strides, dtype=dtype, device=device)
        whole = torch.empty(self.offset + self.span, dtype=dtype, device=device)
        return whole.as_strided(self.sizes, self.strides, self.offset)


def storage_bytes(tensor: torch.Tensor) -> NDArray[np.uint8]:
    """The whole storage of a CPU tensor, not copied. `Tensor.numpy` would forbid the caller ever to resize it."""
    return np.from_dlpack(torch.empty(0, dtype=torch.uint8, device="cpu").set_(tensor.untyped_storage())).view(np.uint8)


def contents_of(tensor: torch.Tensor) -> bytes | None:
    """The bytes from its first element to its last, if it has values."""
    if tensor.is_meta or isinstance(tensor, FakeTensor):
        return None
    kind = TensorType.of(tensor)
    return storage_bytes(tensor)[kind.offset * tensor.itemsize :][: kind.span * tensor.itemsize].tobytes()
