"""A target together with the files that it names."""

from collections.abc import Mapping
from typing import Self

from attrs import frozen

from togsim_codegen import Pins, read_mappings
from togsim_target import Target
from togsim_toolchain import PluginFile, read_plugins


@frozen(eq=False)
class Design:
    """A target, with the contents of its mapping file and its plug-ins.

    Nothing that is given a design reads a file again, so it means the same in any process and on any host.
    """

    target: Target
    pins: Mapping[str, Pins]
    plugins: tuple[PluginFile, ...]

    @classmethod
    def read(cls, target: Target) -> Self:
        return cls(target, read_mappings(target), read_plugins(target))
