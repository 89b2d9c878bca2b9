"""What an operator needs in order to become groups."""

import math
from collections.abc import Sequence

from attrs import define

from togsim_graph_ir.view import Buffer, View, fresh_name
from togsim_target import CompilerTarget, DType


@define
class Workspace:
    """`buffers` are the graph's, and an operator of several kernels adds to them. `dynamic` is the graph's too."""

    target: CompilerTarget
    buffers: dict[str, Buffer]
    dynamic: bool

    def temporary(self, dtype: DType, sizes: Sequence[int]) -> View:
        """A new contiguous tensor in DRAM."""
        name = fresh_name("temporary", self.buffers)
        self.buffers[name] = Buffer(dtype, math.prod(sizes))
        return View(name, dtype, tuple(sizes), tuple(math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))))
