"""What it takes to run a model in Python as Dynamo would see it, and with some of its layers left out."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import torch
from torch._dynamo import config as dynamo_config
from torch._inductor import config as inductor_config


@contextmanager
def as_if_compiling() -> Iterator[None]:
    """Within it, code that asks whether it is being compiled takes the branch that Dynamo takes."""
    compiler = torch.compiler
    flag, function = compiler._is_compiling_flag, compiler.is_dynamo_compiling
    with compiler.set_stance("force_eager"):
        compiler._is_compiling_flag, compiler.is_dynamo_compiling = True, lambda: True
        try:
            yield
        finally:
            compiler._is_compiling_flag, compiler.is_dynamo_compiling = flag, function


@contextmanager
def truncated(container: torch.nn.Module, layers: int) -> Iterator[None]:
    """Within it, a ModuleList or Sequential has only its first layers."""
    whole = container._modules
    container._modules = dict(islice(whole.items(), layers))
    try:
        yield
    finally:
        container._modules = whole


def children_of(module: torch.nn.Module) -> list[tuple[str, torch.nn.Module | None]]:
    """Unlike `named_children`, it lists a module each time that it appears."""
    return list(module._modules.items())


def compiler_settings() -> list[object]:
    """PyTorch's global switches that change what a call is captured or lowered to.

    Only flags and numbers count. The other settings are paths and sets, which differ from process to process.
    """
    configs: list[Any] = [dynamo_config, inductor_config]
    switches = [
        {key: value for key, value in config.get_config_copy().items() if isinstance(value, int | float)}
        for config in configs
    ]
    return [torch.__version__, switches, torch.are_deterministic_algorithms_enabled(), torch._C._get_mkldnn_enabled()]


def ambient_settings() -> tuple[object, ...]:
    """The switches that a model may flip between one op and the next."""
    autocast = torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu")
    attention = torch._C._get_flash_sdp_enabled(), torch._C._get_math_sdp_enabled()
    return autocast, attention, torch.is_grad_enabled(), torch.get_default_dtype()
