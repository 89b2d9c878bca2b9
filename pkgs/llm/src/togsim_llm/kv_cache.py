"""The keys and values of an attention layer, which are written in place and outlive the step."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from togsim_llm.block_tables import Paging
from togsim_llm.groups import Group
from togsim_llm.quantised import narrowed
from togsim_serving import Reach, Sequences, Step

# A checkpoint would give each layer's. Its value changes no cycle; that of fp8 is 1, as in vLLM.
_INT8_SCALE = 1 / 16


def _stored(x: Tensor, dtype: torch.dtype) -> Tensor:
    if dtype.itemsize > 1 or x.dtype is dtype:
        return x.to(dtype)
    return narrowed(x / _INT8_SCALE if dtype is torch.int8 else x, dtype)


class ContiguousCache(Group):
    """One group's tensors, sequences x heads x tokens x features, with the tokens that the step's queries can see.

    A step's own come last. If the sequences differ in length, `unused` has how many places each leaves empty.
    """

    def __init__(self, sequences: Sequences, kept: Sequence[int]) -> None:
        super().__init__(sequences)
        self.tensors: list[Tensor] = []
        self.unused = None if min(kept) == max(kept) else max(kept) - torch.tensor(kept)

    def write(self, new: Sequence[Tensor]) -> None:
        for tensor, part in zip(self.tensors, new, strict=True):
            tensor[:, :, -part.shape[2] :] = _stored(part, tensor.dtype)

    def read(self) -> list[Tensor]:
        return self.tensors

    def widened(self, dtype: torch.dtype) -> list[Tensor]:
        return [x.to(dtype) * _INT8_SCALE if x.dtype is torch.int8 else x.to(dtype) for x in self.read()]


class PagedCache(ContiguousCache):
    """Its tensors are pools of heads x tokens x features. `slots` has the place there of each sequence's tokens."""

    slots: Tensor

    def write(self, new: Sequence[Tensor]) -> None:
        for pool, part in zip(self.tensors, new, strict=True):
            pool[:, self.slots[:, -part.shape[2] :]] = _stored(part, pool.dtype).transpose(0, 1)

    def read(self) -> list[Tensor]:
        return [pool[:, self.slots].transpose(0, 1) for pool in self.tensors]


class KVCache:
    """A layer's cache for each group of the step. `entries` are the tensors that it keeps for one token."""

    def __init__(self, reach: Reach, entries: Sequence[Tensor]) -> None:
        self.window, self.chunk = reach.window, reach.chunk
        self.entries = entries
        self.groups: list[ContiguousCache] = []

    @property
    def reach(self) -> Reach:
        return Reach(self.window, self.chunk)

    @property
    def token_bytes(self) -> int:
        return sum(entry.nbytes for entry in self.entries)

    def allocate(self, step: Step, paging: Paging | None, slots: Callable[[int, int, int], Tensor]) -> None:
        self.groups = []
        for sequences in step.groups:
            kept = [self.reach.kept(sequences.tokens, context) for context in sequences.contexts]
            group = (PagedCache if paging else ContiguousCache)(sequences, kept)
            if paging and isinstance(group, PagedCache):
                group.slots = slots(group.count, max(sequences.contexts), max(kept))
                places = (int(group.slots.max()) // paging.page_tokens + 1) * paging.page_tokens
                group.tensors = [x.new_zeros(x.shape[1], places, x.shape[3]) for x in self.entries]
            else:
                group.tensors = [x.new_zeros(group.count, x.shape[1], max(kept), x.shape[3]) for x in self.entries]
            self.groups.append(group)

    def saved(self) -> list[Sequence[Tensor]]:
        """What it holds for each sequence."""
        return [sequence for group in self.groups for sequence in zip(*group.read(), strict=True)]

    def restore(self, saved: Iterator[Sequence[Tensor]]) -> None:
        """Each sequence takes what is still within its reach."""
        for group in self.groups:
            contents = [tensor.clone() for tensor in group.read()]
            for number, earlier in zip(range(group.count), saved, strict=False):
                for tensor, old in zip(contents, earlier, strict=True):
                    history = tensor[number, :, : -group.tokens]
                    if count := min(history.shape[1], old.shape[1]):
                        history[:, -count:] = old[:, -count:]
            group.write(contents)
