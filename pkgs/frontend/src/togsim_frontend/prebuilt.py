"""Torch operators whose kernels are written elsewhere. The frontend gives them buffers, and keeps them in order."""

from collections.abc import Callable, Sequence
from typing import Any

from togsim_graph_ir import View, Workspace
from togsim_graph_ir import Launch

# From a workspace, and a tensor for each of the operator's arguments, to the launch that works on those.
type Prebuild = Callable[[Workspace, Sequence[View]], Launch]

# For each operator: how to build it, and which arguments it returns new versions of. It changes none in place.
PREBUILT: dict[Any, tuple[Prebuild, Sequence[int]]] = {}
