"""Times a language model's prefill and decode steps."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from attrs import evolve, frozen
from torch import Tensor

from togsim import record_call
from togsim_executor import Design, Recording, joined, time_recording
from togsim_llm.piecewise import Piecewise
from togsim_llm.server import Server
from togsim_report import Report
from togsim_target import Error, Target

ORDERS = ("shuffled", "sequential")


@frozen
class Study:
    """`block_table` is one of ORDERS, or a JSON file with a list of page numbers for each sequence."""

    server: Server
    target: Target
    batch: int
    block_table: str = "shuffled"
    allow_host_ops: bool = False

    def step(self, tokens: int, context: int) -> Report:
        """One step of `tokens` tokens a sequence, which bring each sequence to the length `context`."""
        return time_recording(self.recording(tokens, context), Design.read(self.target))

    def recording(self, tokens: int, context: int) -> Recording:
        """The same step as one graph, in which layers that do the same are one region."""
        generator = torch.Generator().manual_seed(0)
        ids = torch.randint(self.server.vocabulary, (self.batch, tokens), generator=generator)
        self.server.allocate(self.batch, context, self.pages(context))
        inputs, place = (ids, torch.arange(context - tokens, context)[None]), (__file__, 1)
        recording = record_call(self._piecewise, inputs, place, self.allow_host_ops)(self.target)
        names = {name.removeprefix("model."): number for name, number in recording.names.items()}
        return joined(evolve(recording, names=names))

    @cached_property
    def _piecewise(self) -> Piecewise:
        return Piecewise(self.server, self.server.decoder_layers)

    def pages(self, context: int) -> Tensor | None:
        """The block table for sequences of that length, if the cache is paged."""
        if self.server.page_tokens is None:
            return None
        count = -(-context // self.server.page_tokens)
        if self.block_table == "sequential":
            return torch.arange(self.batch * count).view(self.batch, count)
        if self.block_table == "shuffled":
            return torch.randperm(self.batch * count, generator=torch.Generator().manual_seed(0)).view(-1, count)
        table = _read_table(Path(self.block_table))
        if len(table) != self.batch or min(map(len, table)) < count:
            raise Error(
                f"{self.block_table}: a batch of {self.batch} at context {context} needs {self.batch} lists of "
                f"{count} pages, and the file has {len(table)}, the shortest of {min(map(len, table))}"
            )
        return torch.tensor([pages[:count] for pages in table])

    def row(self, tokens: int, context: int, report: Report) -> dict[str, Any]:
        total, used, time_ns, energy = report.total, report.utilisation, report.time_ns, report.energy
        assert total is not None and used is not None and time_ns is not None and energy is not None
        return {
            "context": context,
            "time_ms": time_ns / 1e6,
            "tokens_per_s": self.batch * tokens * 1e9 / time_ns,
            "cycles": total.cycles,
            "energy_j": energy.total_j,
            "dram_read_bytes": total.read_bytes,
            "dram_write_bytes": total.write_bytes,
            "dram_utilisation": used.dram,
            "array_utilisation": used.array,
        } | {key: list(lines) for key in ("host_ops", "notes") if (lines := getattr(report, key))}


def _read_table(path: Path) -> list[list[int]]:
    try:
        table = json.loads(path.read_bytes())
    except OSError as error:
        raise Error(f"--block-table {path}: {error.strerror}; give {', '.join(ORDERS)} or a JSON file") from None
    except (ValueError, RecursionError) as error:
        raise Error(f"{path}: not valid JSON: {error}") from None
    lists = isinstance(table, list) and table and all(isinstance(pages, list) for pages in table)
    if not lists or not all(type(page) is int and 0 <= page < 1 << 31 for pages in table for page in pages):
        raise Error(f"{path}: a block table has a list of page numbers for each sequence, as in [[3, 0], [1, 2]]")
    return list(table)
