"""Which experts the tokens go to, for a model that has no weights to choose by."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import torch
from attrs import frozen
from torch import Tensor

from togsim_llm.number_lists import first_fault, read_json
from togsim_target import Error

# So many random numbers go into the draws among which a typical one is chosen.
_MOST_DRAWS, _MOST_NUMBERS = 255, 1 << 22
_STEEPEST = 100
_FORM = "a list of experts for each token, as in [[3, 0], [1, 2]], or such a list for each layer of experts"


@frozen
class Routing:
    """An expert's share falls with its rank to the power `exponent`, unless the file `source` has `recorded` routes."""

    exponent: float = 0
    source: str = ""
    recorded: tuple[tuple[tuple[int, ...], ...], ...] = ()

    @classmethod
    def read(cls, text: str) -> Self:
        """From `uniform`, `zipf`, `zipf:EXPONENT` or a file's name."""
        law, colon, number = text.partition(":")
        if text == "uniform":
            return cls()
        if law == "zipf":
            try:
                exponent = float(number) if colon else 1.0
            except ValueError:
                exponent = math.nan
            if not 0 < exponent <= _STEEPEST:
                raise Error(f"--routing {text}: the exponent must be above 0 and at most {_STEEPEST}, as in zipf:1.2")
            return cls(exponent)
        layers = read_json(Path(text), "--routing", "uniform, zipf, zipf:EXPONENT")
        match layers:
            case [[[*_], *_], *_] | [[], [[*_], *_], *_]:
                fault = first_fault(layers, ("layer", "token", "expert"))
            case _:
                fault, layers = first_fault(layers, ("token", "expert")), [layers]
        if fault:
            raise Error(f"{text}: {fault}. Recorded routes are {_FORM}")
        return cls(source=text, recorded=tuple(tuple(map(tuple, layer)) for layer in layers))

    @property
    def note(self) -> str:
        if self.recorded:
            least, most = (extreme(map(len, self.recorded)) for extreme in (min, max))
            count = f"{least:,}" if least == most else f"a layer's own number, which is from {least:,} to {most:,}"
            return (
                f"Experts are routed as {self.source} records. A step takes the file's first tokens, and goes through "
                f"them again if it has more than {count}."
            )
        law = f"by a Zipf law of exponent {self.exponent:g}" if self.exponent else "uniformly"
        return f"Experts are routed {law}: every layer takes one seeded draw, which uses a typical number of them."

    def check(self, layers: int, experts: int, each: int) -> None:
        if len(self.recorded) not in (0, 1, layers):
            hint = "; the layers come first, and then the tokens" if len(self.recorded[0]) == layers else ""
            raise Error(
                f"{self.source}: it has routes for {len(self.recorded)} layers, and {layers} have experts{hint}"
            )
        for layer, routes in enumerate(self.recorded):
            for token, route in enumerate(routes):
                if len(route) != each or len(set(route).intersection(range(experts))) != each:
                    raise Error(
                        f"{self.source}: token {token} of layer {layer} has the experts {list(route)!s:.80}, and needs "
                        f"{each} different ones from 0 to {experts - 1}"
                    )

    def routes(self, tokens: int, layers: int, experts: int, each: int) -> Iterator[Tensor]:
        """For each layer, tokens x `each` numbers of experts."""
        tables = [torch.tensor(layer)[torch.arange(tokens) % len(layer)] for layer in self.recorded]
        tables = [table.int() for table in tables or [self._drawn(tokens, experts, each)]]
        return (tables[layer % len(tables)] for layer in range(layers))

    def _drawn(self, tokens: int, experts: int, each: int) -> Tensor:
        """The number of experts in use decides a small step's time, so one unlucky draw must not stand for all."""
        generator = torch.Generator().manual_seed(0)
        draws = max(1, min(_MOST_DRAWS, _MOST_NUMBERS // (tokens * experts)))
        log_shares = -self.exponent * torch.randperm(experts, generator=generator).add(1).log()
        waits = torch.empty(draws, tokens, experts).exponential_(generator=generator)
        routes = (log_shares - waits.log()).topk(each).indices
        in_use = torch.zeros(draws, experts).scatter(1, routes.flatten(1), 1).sum(1)
        return routes[(in_use - in_use.mean()).abs().argmin()]
