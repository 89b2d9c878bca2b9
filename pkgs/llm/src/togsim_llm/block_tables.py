"""Where the pages of a paged KV cache lie."""

from pathlib import Path
from typing import Self

import torch
from attrs import frozen
from torch import Tensor

from togsim_llm.number_lists import first_fault, read_json
from togsim_target import Error

ORDERS = ("shuffled", "sequential")


@frozen
class Paging:
    """`source` is one of ORDERS, or the file that gave `table`, which has the page numbers of each sequence."""

    page_tokens: int
    source: str = ORDERS[0]
    table: tuple[tuple[int, ...], ...] = ()

    @classmethod
    def read(cls, page_tokens: int, source: str) -> Self:
        if source in ORDERS:
            return cls(page_tokens, source)
        table = read_json(Path(source), "--block-table", ", ".join(ORDERS))
        if fault := first_fault(table, ("sequence", "page")):
            raise Error(
                f"{source}: {fault}. A block table has a list of page numbers for each sequence, as in [[3, 0], [1, 2]]"
            )
        return cls(page_tokens, source, tuple(map(tuple, table)))

    def require(self, batch: int, context: int) -> None:
        count, shortest = -(-context // self.page_tokens), min(map(len, self.table), default=0)
        if self.table and (len(self.table) != batch or shortest < count):
            raise Error(
                f"{self.source}: a batch of {batch} at context {context} needs {batch} lists of {count} pages, and the "
                f"file has {len(self.table)}, the shortest of {shortest}"
            )

    def slots(self, batch: int, context: int, kept: int) -> Tensor:
        """The place in the pool of each sequence's last `kept` tokens."""
        self.require(batch, context)
        (first, skipped), end = divmod(context - kept, self.page_tokens), -(-context // self.page_tokens)
        if self.table:
            pages = torch.tensor([pages[first:end] for pages in self.table])
        elif self.source == "sequential":
            pages = torch.arange(batch * (end - first))
        else:
            pages = torch.randperm(batch * (end - first), generator=torch.Generator().manual_seed(0))
        slots = pages.view(batch, -1, 1) * self.page_tokens + torch.arange(self.page_tokens)
        return slots.flatten(1)[:, skipped : skipped + kept].clone(memory_format=torch.contiguous_format)
