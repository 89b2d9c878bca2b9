"""Finds the tensors that the setting `l2d_resident` names."""

import difflib
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase

from togsim_executor.memory import Allocation
from togsim_target import Error, Target

_NAMES_SHOWN = 6


class Residents:
    """Each of the setting's patterns has to name a tensor of some model on the timeline."""

    def __init__(self, target: Target, keep: Callable[[Allocation], None]) -> None:
        self._target = target
        self._keep = keep
        self._unmatched = list(target.l2d_resident)
        self._names: dict[str, None] = {}

    def offer(self, named: Mapping[str, Allocation]) -> None:
        """A pattern names the tensors that it matches, and all within the modules or inputs that it matches."""
        for pattern in self._target.l2d_resident:
            self._names |= dict.fromkeys(named)
            for name, allocation in named.items():
                if fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}.*"):
                    self._unmatched = [other for other in self._unmatched if other != pattern]
                    self._keep(allocation)

    def require_matches(self) -> None:
        for pattern in self._unmatched:
            problem = f"target {self._target.name}: l2d_resident has {pattern!r}"
            if not self._names:
                raise Error(
                    f"{problem}, but a compiled function's tensors have no names here. Use togsim.run or "
                    "Simulator.launch, or leave the setting out and give the tensors to Simulator.keep_resident"
                )
            nearest = difflib.get_close_matches(pattern, self._names, _NAMES_SHOWN, cutoff=0)
            raise Error(f"{problem}, which is no parameter, buffer or input. The nearest are {', '.join(nearest)}")
