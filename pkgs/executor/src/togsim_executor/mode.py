"""What a simulation computes."""

from enum import StrEnum
from typing import Self

from togsim_target import Error


class Mode(StrEnum):
    BOTH = "both"
    FUNCTIONAL = "functional"
    TIMING = "timing"
    COMPILE = "compile"

    @classmethod
    def parse(cls, name: str) -> Self:
        try:
            return cls(name)
        except ValueError:
            raise Error(f"{name!r} is no mode; the modes are {', '.join(cls)}") from None

    @property
    def computes_values(self) -> bool:
        return self in (Mode.BOTH, Mode.FUNCTIONAL)

    @property
    def counts_cycles(self) -> bool:
        return self in (Mode.BOTH, Mode.TIMING)
