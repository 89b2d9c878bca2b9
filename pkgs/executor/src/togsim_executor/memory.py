"""How a caller hands memory to a program."""

from collections.abc import Mapping

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

type Bytes = NDArray[np.uint8]


@frozen(eq=False)
class Allocation:
    """One block of the caller's memory, such as a tensor's storage, which keeps its DRAM address across calls."""


@frozen(eq=False)
class Binding:
    """Where a buffer of a program lies: `offset_bytes` into an allocation.

    `data` is the caller's own memory from there on, which kernels read and write in place. It is None for a tensor that
    has no values.
    """

    allocation: Allocation
    offset_bytes: int = 0
    data: Bytes | None = None


# The bindings of a call's inputs and results, by the names of their buffers.
type Bindings = Mapping[str, Binding]
