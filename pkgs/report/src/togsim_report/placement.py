"""Where a kernel's tensors lived."""

from typing import Literal

from attrs import frozen


@frozen(kw_only=True)
class Tensor:
    """One of a kernel's buffers, by its name in the graph IR.

    A `prefetched` one lives in DRAM, and was copied to the scratchpad before the kernel started. A `packed` one was
    rearranged for this kernel before the run.
    """

    name: str
    size_bytes: int
    space: Literal["dram", "scratchpad", "prefetched"]
    written: bool
    packed: bool = False


@frozen(kw_only=True)
class ScratchpadUse:
    """What one core's scratchpad held during a kernel. `tile_bytes` includes the stack."""

    tile_bytes: int
    intermediate_bytes: int
    prefetched_bytes: int
