"""Which sequences of a step share an attention kernel."""

from collections.abc import Iterable
from functools import lru_cache, partial

from togsim_serving.state import StateLayout
from togsim_serving.step import Sequences, Step

# A kernel has static shapes, so it reads as much for each sequence as for its longest. It may waste this share of what
# it has to read, or so many tokens, which take about as long as starting another kernel does.
MOST_WASTE, _FREE_TOKENS = 0.1, 256


class Grouping:
    """Decoding sequences of similar lengths share a kernel. Prefills do if they are alike."""

    def __init__(self, layout: StateLayout) -> None:
        attention = StateLayout(layout.token_bytes)
        self._read_bytes = lru_cache(1 << 16)(partial(attention.held_bytes, 1))
        self._free_bytes = _FREE_TOKENS * attention.held_bytes(1, 1)

    def step(self, work: Iterable[tuple[int, int]]) -> Step:
        """From each sequence's new tokens and context. Within a group, the sequence that reads most comes first."""
        decodes, prefills = [], dict[tuple[int, int], int]()
        for tokens, context in work:
            if tokens == 1 < context:
                decodes.append((self._read_bytes(context), context))
            else:
                prefills[tokens, context] = prefills.get((tokens, context), 0) + 1
        groups: list[list[int]] = []
        longest = total = 0
        for size, context in sorted(decodes, reverse=True):
            total += size
            if not groups or longest * (len(groups[-1]) + 1) - total > max(MOST_WASTE * total, self._free_bytes):
                groups.append([])
                longest = total = size
            groups[-1].append(context)
        alike = (Sequences.alike(count, *shape) for shape, count in prefills.items())
        return Step((*(Sequences(1, tuple(contexts)) for contexts in groups), *alike))
