"""The cost of any step, from simulations of a few.

A step costs what its tokens do in the layers without state, plus what each group of sequences adds to that. Both come
from whole steps: one in which all tokens but one are padding, and one with that group alone.
"""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, lru_cache

from togsim_serving.state import StateLayout
from togsim_serving.step import Cost, Sequences, Step

_LEAST = Sequences(1, (2,))
_END = 32
# Layers without state go from waiting for their weights to waiting for the arrays, which takes close points to follow.
# Large powers of two tile better than the sizes around them, so they stand only for themselves.
_STEP_TOKENS = [*(1 << power for power in range(8)), *(int(2 ** (half / 2 + 0.25)) for half in range(15, 2 * _END))]
# What a group adds for each of its tokens is nearly linear in all of these.
_COUNTS = [1 << power for power in range(0, _END, 2)]
_CHUNK_TOKENS = [1 << power for power in range(1, _END, 2)]
_HISTORIES = [0, *(1 << power for power in range(11, _END, 2))]
_CONTEXTS = [2, *(1 << power for power in range(9, _END, 2))]
# A workload with no more lengths of prompt than this has each simulated.
_MOST_EXACT_PROMPTS = 8

type _Pair = tuple[float, float]


def _around(value: int, points: Sequence[int]) -> Iterator[tuple[int, float]]:
    """The points to interpolate between, with their weights."""
    above = bisect_left(points, value)
    if points[above] == value or not above:
        yield points[above], 1
    else:
        share = (value - points[above - 1]) / (points[above] - points[above - 1])
        yield from ((points[above - 1], 1 - share), (points[above], share))


class StepTable:
    """Calls `simulate` for a point when it first needs that. `simulated` has those so far.

    Its points include the steps of a workload with few lengths of `prompts`, and the contexts at which a window fills
    or a chunk starts, up to `longest_context`.
    """

    def __init__(
        self, simulate: Callable[[Step], Cost], layout: StateLayout, prompts: Collection[int], longest_context: int
    ) -> None:
        self.simulated: dict[Step, Cost] = {}
        # The most that a step takes, which a busy server's steps all do.
        self.step_tokens = 0
        self._simulate, self._has_attention = simulate, bool(layout.token_bytes)
        exact = set(prompts) - {1} if len(set(prompts)) <= _MOST_EXACT_PROMPTS else set()
        windows = {reach.window for reach, _ in layout.token_bytes if reach.window}
        chunks = {reach.chunk for reach, _ in layout.token_bytes if reach.chunk}
        starts = {start for chunk in chunks for start in range(chunk, longest_context + chunk, chunk)}
        self._exact = exact
        self._contexts = sorted({*_CONTEXTS, *windows, *starts, *(start + 1 for start in starts)} - {1})
        self._histories = sorted({*_HISTORIES, *windows, *starts, *(start - 1 for start in starts)})
        self._base = cache(self._interpolate_base)
        self._added = lru_cache(1 << 16)(self._interpolate_added)

    def cost(self, step: Step) -> Cost:
        first, groups = step.groups[0], len(step.groups)
        if groups == first.count == 1 and first.is_fresh and first.tokens in self._exact:
            return self.exactly(step)
        seconds, joules = self._base(step.tokens)
        for group in step.groups:
            more_seconds, more_joules = self._added(group.count, group.tokens, group.contexts[0])
            seconds, joules = seconds + more_seconds, joules + more_joules
        if groups > 1:
            more_seconds, more_joules = self._beyond_padding(Step((_LEAST, _LEAST)))
            seconds, joules = seconds + (groups - 1) * more_seconds, joules + (groups - 1) * more_joules
        return Cost(seconds, joules)

    def exactly(self, step: Step) -> Cost:
        if step not in self.simulated:
            self.simulated[step] = self._simulate(step)
        return self.simulated[step]

    def _padded(self, tokens: int) -> Cost:
        return self.exactly(Step((_LEAST,), padding=tokens - 1))

    def _beyond_padding(self, step: Step) -> _Pair:
        whole, padded = self.exactly(step), self._padded(step.tokens)
        return whole.seconds - padded.seconds, whole.joules - padded.joules

    def _interpolate_base(self, tokens: int) -> _Pair:
        points = [tokens] if tokens.bit_count() == 1 or tokens == self.step_tokens else _STEP_TOKENS
        costs = [(self._padded(point), weight) for point, weight in _around(tokens, points)]
        return sum(cost.seconds * weight for cost, weight in costs), sum(cost.joules * weight for cost, weight in costs)

    def _interpolate_added(self, count: int, tokens: int, context: int) -> _Pair:
        if tokens == 1:
            contexts = list(_around(context if self._has_attention else 2, self._contexts))
            points = [(Step.alike(n, 1, c), u * v) for n, u in _around(count, _COUNTS) for c, v in contexts]
        else:
            history = context - tokens if self._has_attention or context == tokens else _HISTORIES[1]
            histories = list(_around(history, self._histories))
            points = [(Step.alike(1, n, n + h), u * v) for n, u in _around(tokens, _CHUNK_TOKENS) for h, v in histories]
        shares = [(self._beyond_padding(point), weight * count * tokens / point.tokens) for point, weight in points]
        return sum(added[0] * share for added, share in shares), sum(added[1] * share for added, share in shares)
