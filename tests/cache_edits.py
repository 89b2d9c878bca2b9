"""Edits a model and its target at random, and compares each run on a warm cache with a run on an empty one."""

import random
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import pytest
import torch

import togsim

# What an edit may change, with the values that each part can take.
PARTS = {
    "scale": (2.0, 3.0),
    "rows": ((0,) * 12, tuple(range(0, 1200, 100))),
    "flag": (False, True),
    "hook": (False, True),
    "graph_break": (False, True),
    "dtype": (torch.float32, torch.bfloat16),
    "setting": (
        (),
        (("vpu_add_latency_cycles", 9),),
        (("vpu_num_lanes", 16), ("dram_channels", 2)),
        (("core_freq_mhz", 1100), ("vpu_spad_size_kb_per_lane", 3)),
        (("codegen_compiler_optimization", "none"),),
    ),
}


class Model(torch.nn.Module):
    def __init__(self, scale, rows, flag, hook, graph_break):
        super().__init__()
        self.scale, self.rows, self.flag, self.graph_break = scale, rows, flag, graph_break
        self.activation = torch.nn.ReLU()
        if hook:
            self.activation.register_forward_hook(lambda module, inputs, y: y + 1)

    def forward(self, table):
        y = table[torch.tensor(self.rows)] * self.scale
        if self.graph_break:
            print(end="")
        return self.activation(y.neg() if self.flag else y)


def outcome(state: tuple, folder: Path) -> tuple[list, dict]:
    *options, dtype, setting = state
    table = torch.linspace(-4, 4, 1200 * 8).view(-1, 8).to(dtype)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOGSIM_CACHE_DIR", str(folder))
        result = togsim.run(Model(*options), table, target=togsim.load_target("small8", dict(setting)))
    return result.outputs.tolist(), result.report.to_dict() | {"host_seconds": None, "kernels_compiled": None}


def check_edits(seed: int, count: int, folder: Path) -> None:
    draw, state = random.Random(seed), {name: values[0] for name, values in PARTS.items()}
    on_an_empty_cache = cache(lambda state: outcome(state, Path(mkdtemp(dir=folder))))
    outcome(tuple(state.values()), folder / "warm")
    for _ in range(count):
        name = draw.choice(list(PARTS))
        state[name] = draw.choice([value for value in PARTS[name] if value != state[name]])
        assert outcome(tuple(state.values()), folder / "warm") == on_an_empty_cache(tuple(state.values())), state
