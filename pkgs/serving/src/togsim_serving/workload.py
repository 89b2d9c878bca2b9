"""The requests that a server gets."""

import math
import random
from collections.abc import Sequence
from itertools import accumulate

from attrs import evolve, frozen

from togsim_target import Error


@frozen
class Request:
    """`source` says where it comes from, such as a file and a line."""

    arrival_s: float
    prompt_tokens: int
    output_tokens: int
    source: str = "a request"

    @property
    def longest_context(self) -> int:
        """Its last token is produced, and never goes through the model."""
        return self.prompt_tokens + self.output_tokens - 1


def poisson_requests(rate: float, count: int, prompt_tokens: int, output_tokens: int, seed: int = 0) -> list[Request]:
    """Like requests, which arrive independently at a mean rate a second. The first arrives at time 0."""
    # Of this generator's methods, Python promises only that `random` stays the same.
    draw = random.Random(seed).random
    gaps = (-math.log1p(-draw()) / rate for _ in range(count - 1))
    return [Request(time_s, prompt_tokens, output_tokens) for time_s in accumulate(gaps, initial=0.0)]


def mean_rate(requests: Sequence[Request]) -> float | None:
    """Requests a second, unless they all arrive together."""
    times = [request.arrival_s for request in requests]
    return (len(times) - 1) / (max(times) - min(times)) if max(times) > min(times) else None


def at_rate(requests: Sequence[Request], rate: float) -> list[Request]:
    """The same requests, with their times stretched or squeezed to that mean rate."""
    if (own := mean_rate(requests)) is None:
        raise Error(f"{requests[0].source}: all requests arrive at once, so they cannot be given another rate")
    return [evolve(request, arrival_s=request.arrival_s * own / rate) for request in requests]
