"""What the frontend makes of one graph: buffers in DRAM, and the kernels that run over them in order."""

from collections.abc import Mapping

import torch
from attrs import field, frozen


@frozen
class Buffer:
    """A flat range of DRAM. An input's buffer starts at the tensor's first element, wherever its storage starts."""

    name: str
    dtype: torch.dtype
    elements: int

    @property
    def size_bytes(self) -> int:
        return self.elements * self.dtype.itemsize


@frozen
class View:
    """A tensor within a buffer. Strides and the offset count elements of `dtype`."""

    buffer: str
    dtype: torch.dtype
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0


@frozen
class Check:
    """A run-time check: the user's line and ops, and what a failure means, with fields for its value and bound."""

    where: str
    complaint: str

    def describe(self, value: int, bound: int) -> str:
        return f"{self.where}: {self.complaint.format(value=value, bound=bound)}"


@frozen
class Launch:
    """One run of a kernel.

    `mlir` is a module with one function, `kernel`, whose arguments are the buffers that `arguments` names. Kernels that
    do the same work have the same `mlir`; `located_mlir` is that module with the user's source lines. `checks`
    describes each run-time index check, by the site number that its trap carries.

    A kernel that `gathers` has a transfer with an offset tile. Its offsets, and whether its checks pass, depend on the
    contents of `address_sources` and on no other buffer's. `sources` has the buffers from which each written one is
    computed; one that it leaves out may depend on them all. `module` is the path of the `nn.Module` behind `source`.

    After the buffers' addresses, the kernel takes `scalars`. With several `cores`, it runs once on each, and takes the
    core's number last; no two cores write the same byte. `mapping` says how the work was tiled, as plain data.
    """

    name: str
    mlir: str
    located_mlir: str
    arguments: tuple[str, ...]
    written: frozenset[str]
    ops: tuple[str, ...]
    source: str
    macs: int = 0
    checks: tuple[Check, ...] = ()
    gathers: bool = False
    address_sources: frozenset[str] = frozenset()
    scalars: tuple[int, ...] = ()
    cores: int = 1
    mapping: Mapping[str, object] = field(factory=dict, eq=False)
    sources: Mapping[str, frozenset[str]] = field(factory=dict, eq=False)
    module: str = ""


@frozen
class Program:
    """A compiled graph.

    `inputs` has the buffer of each graph input, or None for one that is no tensor. A launch may write to an input.
    `outputs` has a view for each tensor that the graph returns, and any other result as it is.
    """

    buffers: Mapping[str, Buffer]
    inputs: tuple[str | None, ...]
    constants: Mapping[str, torch.Tensor]
    launches: tuple[Launch, ...]
    outputs: tuple[View | int | float | bool | None, ...]

    @property
    def seeds(self) -> list[str]:
        """The constants that hold the keys of random ops, one int64 each. Each call needs fresh ones."""
        return [name for name in self.constants if name.startswith("seed")]
