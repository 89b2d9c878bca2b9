"""A DLRM recommender, whose time goes to looking up rows of large tables.

With `//tools:compile` it is one model, on Zipf indices. With `//tools:python` it compares uniform and Zipf indices,
with and without an L2.
"""

import numpy as np
import torch
from torch import nn

import togsim

TABLES, ROWS, WIDTH, DENSE_FEATURES = 4, 1_000_000, 16, 13
BATCH, LOOKUPS = 512, 64
ZIPF_EXPONENT = 1.05

# 64 sets of 16 ways of 128 B, on each of 16 channels: 2 MiB.
_L2 = {"l2d_type": "datacache", "l2d_config": "S:64:128:16,32,L:T:m:L:L"}
MEMORIES = {"no L2": {}, "2 MiB L2": _L2}


class Dlrm(nn.Module):
    def __init__(self, rows: int = ROWS) -> None:
        super().__init__()
        self.tables = nn.ModuleList(nn.Embedding(rows, WIDTH) for _ in range(TABLES))
        self.bottom = nn.Sequential(nn.Linear(DENSE_FEATURES, 64), nn.ReLU(), nn.Linear(64, WIDTH), nn.ReLU())
        self.top = nn.Sequential(nn.Linear(WIDTH + (TABLES + 1) ** 2, 64), nn.ReLU(), nn.Linear(64, 1), nn.Sigmoid())

    def forward(self, dense: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
        bottom = self.bottom(dense)
        pooled = [table(indices[number]).mean(1) for number, table in enumerate(self.tables)]
        features = torch.stack([bottom, *pooled], 1)
        pairs = features @ features.transpose(1, 2)
        clicks: torch.Tensor = self.top(torch.cat([bottom, pairs.flatten(1)], 1))
        return clicks


def batch(exponent: float, rows: int = ROWS, size: int = BATCH) -> tuple[torch.Tensor, torch.Tensor]:
    """The row of rank r is wanted in proportion to r ** -exponent, so 0 is uniform. Popular rows lie anywhere."""
    random = np.random.default_rng(0)
    weights = np.arange(1.0, rows + 1) ** -exponent
    indices = random.choice(random.permutation(rows), (TABLES, size, LOOKUPS), p=weights / weights.sum())
    return torch.from_numpy(random.standard_normal((size, DENSE_FEATURES), np.float32)), torch.from_numpy(indices)


def compare(rows: int = ROWS, size: int = BATCH) -> dict[tuple[str, str], togsim.Report]:
    """Timing needs the indices, and not the tables."""
    with torch.device("meta"):
        weightless = Dlrm(rows)
    return {
        (name, memory): togsim.run(
            weightless, *batch(exponent, rows, size), target=togsim.load_target("tpuv3", settings), mode="timing"
        ).report
        for name, exponent in (("uniform", 0.0), ("Zipf", ZIPF_EXPONENT))
        for memory, settings in MEMORIES.items()
    }


Model = Dlrm


def get_inputs() -> tuple[torch.Tensor, torch.Tensor]:
    return batch(ZIPF_EXPONENT)


if __name__ == "__main__":
    print("| Indices | Memory | Cycles | DRAM bytes read | Row hits | L2 hits |\n|---|---|---|---|---|---|")
    for (name, memory), report in compare().items():
        dram = report.to_dict()["dram"]
        l2 = "" if dram["l2_hit_rate"] is None else f"{dram['l2_hit_rate']:.0%}"
        print(f"| {name} | {memory} | {report.cycles:,} | {dram['read_bytes']:,} | {dram['row_hit_rate']:.0%} | {l2} |")
