"""Runs of bits inside a word, which refuse a value that does not fit."""

from attrs import frozen

from togsim_target import Error


@frozen
class BitField:
    """`bits` unsigned bits, of which the lowest is bit `shift` of the word."""

    name: str
    shift: int
    bits: int

    @property
    def mask(self) -> int:
        return ((1 << self.bits) - 1) << self.shift

    def place(self, value: int, owner: str) -> int:
        """The value at its place in the word; `owner` names the word in the error."""
        if not 0 <= value < 1 << self.bits:
            raise Error(f"{owner}: {self.name} is {value}, and its field holds 0 to {(1 << self.bits) - 1}.")
        return int(value) << self.shift

    def extract(self, word: int) -> int:
        return (word & self.mask) >> self.shift
