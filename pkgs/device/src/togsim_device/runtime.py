"""What PyTorch and its users expect of `torch.npu`, as of any device's module."""

from contextlib import AbstractContextManager, nullcontext
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch

from togsim_device.memory import NAME, require_index


def _select(device: Any) -> None:
    if device is not None:
        require_index(device)


def _selected(device: Any) -> AbstractContextManager[None]:
    _select(device)
    return nullcontext()


def _seed(seed: int) -> None:
    torch.default_generator.manual_seed(int(seed))


# Random ops draw their keys from the CPU's generator, so that is the device's too.
RUNTIME: dict[str, Any] = {
    "is_available": lambda: True,
    "is_initialized": lambda: True,
    "is_bf16_supported": lambda *_, **__: True,
    "_is_in_bad_fork": lambda: False,
    "device_count": lambda: 1,
    "current_device": lambda: 0,
    "set_device": _select,
    "device": _selected,
    "empty_cache": lambda: None,
    "manual_seed": _seed,
    "manual_seed_all": _seed,
    "get_rng_state": lambda device=None: torch.get_rng_state(),
    "set_rng_state": lambda new_state, device=None: torch.set_rng_state(new_state),
    "get_amp_supported_dtype": lambda: [torch.float16, torch.bfloat16],
    "amp": SimpleNamespace(autocast=partial(torch.autocast, NAME), GradScaler=partial(torch.GradScaler, NAME)),
}
