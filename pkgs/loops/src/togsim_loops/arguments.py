"""What a kernel's code and cost depend on in the buffers that it is passed."""

from collections.abc import Mapping

from attrs import frozen

from togsim_target import DType


@frozen
class Argument:
    """`name` is the one that the group's canonical form gives it."""

    name: str
    dtype: DType
    elements: int
    on_chip: bool = False
    packable: bool = False


type Arguments = Mapping[str, Argument]
