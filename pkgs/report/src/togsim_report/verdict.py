"""The outcome of checking a run's values."""

from collections.abc import Mapping
from typing import Any, Self

from attrs import asdict, frozen


@frozen
class Verdict:
    """`errors` has a sentence for each wrong tensor, and `not_compared` one for each that could not be judged.

    `largest_error` is among the elements that are close enough, relative to their own and their tensor's magnitude.
    """

    oracle: str
    compared: int
    largest_error: float = 0.0
    errors: tuple[str, ...] = ()
    not_compared: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return not self.errors

    @property
    def summary(self) -> str:
        if self.errors:
            return f"FAILED: {self.errors[0]}" + f" (and {len(self.errors) - 1} more)" * (len(self.errors) > 1)
        left = f". Not compared: {'; '.join(self.not_compared[:3])}{'; ...' * (len(self.not_compared) > 3)}"
        matches = f"matches {self.oracle}; the largest relative error is {self.largest_error:.1e}"
        return f"passed: {matches if self.compared else 'no tensor was compared'}{left * bool(self.not_compared)}"

    def to_dict(self) -> dict[str, Any]:
        lists = {"errors": list(self.errors), "not_compared": list(self.not_compared)}
        return {"passed": self.passed, **asdict(self), **lists}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        lists = (tuple(data[key]) for key in ("errors", "not_compared"))
        return cls(data["oracle"], data["compared"], data["largest_error"], *lists)
