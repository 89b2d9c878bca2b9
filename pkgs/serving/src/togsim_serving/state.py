"""How much state a sequence keeps between steps."""

from attrs import frozen


@frozen
class Reach:
    """The keys that a query sees: all before it, those of a sliding `window`, or those of its own `chunk`."""

    window: int | None = None
    chunk: int | None = None

    def first(self, position: int) -> int:
        """The earliest that the query at this position sees."""
        if self.chunk:
            return position - position % self.chunk
        return max(0, position + 1 - self.window) if self.window else 0

    def kept(self, tokens: int, context: int) -> int:
        """How many the last `tokens` queries of a context see between them."""
        return context - self.first(context - tokens)

    def pages(self, tokens: int, context: int, page_tokens: int) -> range:
        """The pages that hold those."""
        return range(self.first(context - tokens) // page_tokens, -(-context // page_tokens))


@frozen
class StateLayout:
    """`token_bytes` has, for each reach, what a token takes in all layers of that reach.

    `sequence_bytes` is the state of the recurrent layers, which does not grow.
    """

    token_bytes: tuple[tuple[Reach, int], ...]
    sequence_bytes: int = 0

    def held_bytes(self, tokens: int, context: int, page_tokens: int = 1) -> int:
        """What a sequence holds during a step. Pages that no query can reach any more have been freed."""
        paged = sum(size * len(reach.pages(tokens, context, page_tokens)) for reach, size in self.token_bytes)
        return self.sequence_bytes + paged * page_tokens

    def most_bytes(self, tokens: int, context: int, page_tokens: int) -> int:
        """No step of at most so many tokens, up to this context, holds more."""
        total = self.sequence_bytes
        for reach, size in self.token_bytes:
            span = (reach.window or reach.chunk or context) + tokens - 1
            total += size * page_tokens * min(-(-context // page_tokens), -(-span // page_tokens) + 1)
        return total
