"""Loads the model in a `.pt2` file, which `torch.export.save` wrote."""

import logging
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from togsim_frontend import exported_module
from togsim_target import Error


class _Exported(torch.nn.Module):
    """Takes the program's keyword arguments after its others."""

    def __init__(self, program: torch.nn.Module, keywords: Sequence[str]) -> None:
        super().__init__()
        self.program, self.keywords = program, tuple(keywords)

    def forward(self, *inputs: Any) -> Any:
        count = len(inputs) - len(self.keywords)
        return self.program(*inputs[:count], **dict(zip(self.keywords, inputs[count:], strict=True)))


def load_exported(path: Path) -> tuple[torch.nn.Module, tuple[Any, ...]]:
    """The program, and the example inputs that were saved with it."""
    if not zipfile.is_zipfile(path):
        raise Error(f"{path}: this is no whole .pt2 archive; write it with torch.export.save")
    # PyTorch logs a traceback for each format that it tries in vain.
    logging.disable(logging.WARNING)
    try:
        with path.open("rb") as file:
            program = torch.export.load(file)
    except Exception as error:
        reason = str(error.__context__ or error).strip().partition("\n")[0]
        raise Error(
            f"{path}: PyTorch {torch.__version__} cannot load it as a program from torch.export.save: {reason}"
        ) from error
    finally:
        logging.disable(logging.NOTSET)
    if program.example_inputs is None:
        raise Error(f"{path}: it was saved without example inputs; set the program's example_inputs, and save it again")
    arguments, keywords = program.example_inputs
    module = exported_module(program)
    return _Exported(module, keywords) if keywords else module, (*arguments, *keywords.values())
