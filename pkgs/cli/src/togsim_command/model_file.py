"""Loads the model that a file defines: Python, or an exported program."""

import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import getfile
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from togsim import run_graph
from togsim_command.exported_file import load_exported
from togsim_frontend import call_captured
from togsim_target import Error

# Dynamo imports a function's module by name. The file's own name might be that of a real package, as in `timm.py`.
# It also remembers what it imported, so no name may serve twice.
_MODULE_NAMES = (f"togsim_model_file{number}" for number in count())
_DEFINITION = re.compile(rb"(def )?model\b|class Model\b")


def load_model(path: Path) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    if not path.is_file():
        raise Error(f"{path}: {'this is a folder' if path.is_dir() else 'no such file'}; give a Python file's path")
    return load_exported(path) if _is_exported(path) else _load_python(path)


def _is_exported(path: Path) -> bool:
    return path.suffix.lower() == ".pt2"


def _load_python(path: Path) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """`model` and `inputs`; or else `Model(*get_init_inputs())` and `get_inputs()`, as KernelBench has them."""
    module = ModuleType(next(_MODULE_NAMES))
    sys.modules[module.__name__] = module
    module.__file__ = str(path.absolute())
    # The file may import those beside it. They come last, so that none can stand in for a module that torch imports.
    sys.path.append(str(path.absolute().parent))
    torch.manual_seed(0)
    with blaming(path):
        exec(compile(path.read_bytes(), str(path.absolute()), "exec"), vars(module))
        if hasattr(module, "model") and hasattr(module, "inputs"):
            model, inputs = module.model, module.inputs
        elif hasattr(module, "Model") and hasattr(module, "get_inputs"):
            model, inputs = _instantiate(module), module.get_inputs()
        else:
            found = [name for name in ("model", "inputs", "Model", "get_inputs") if hasattr(module, name)]
            raise Error(
                f"{path} must define `model` and `inputs`, or `Model`, `get_inputs()` and `get_init_inputs()`. "
                f"Of these it has {' and '.join(found) or 'none'}"
            )
    if isinstance(model, type) or not callable(model):
        raise Error(f"{path}: `model` must be a module instance or a function, and is {model!r:.80}")
    if not isinstance(inputs, tuple | list):
        raise Error(f"{path}: the inputs must be a tuple, as in `inputs = (x,)`, and are a {type(inputs).__name__}")
    return model, tuple(inputs)


def place_of_model(path: Path) -> tuple[str, int]:
    """The file, and the line that defines its model."""
    lines = enumerate([] if _is_exported(path) else path.read_bytes().splitlines(), 1)
    return str(path.absolute()), next((number for number, line in lines if _DEFINITION.match(line)), 1)


@contextmanager
def blaming(path: Path, simulating: bool = False) -> Iterator[None]:
    """Turns an exception of the file's code into an Error that names the line.

    While `simulating`, the code is the file's only within the captured call, and outside the graphs that it runs.
    """
    try:
        yield
    except Error:
        raise
    except SyntaxError as error:
        raise Error(f"{error.filename or path}:{error.lineno or 1}: SyntaxError: {error.msg}") from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        if simulating and (not _passes(frames, call_captured) or _passes(frames, run_graph)):
            raise
        lines = [f":{frame.lineno}" for frame in frames if frame.filename == str(path.absolute())]
        raise Error(f"{path}{lines[-1] if lines else ''}: {type(error).__name__}: {error}") from error


def _passes(frames: traceback.StackSummary, function: Callable[..., Any]) -> bool:
    return any((frame.name, frame.filename) == (function.__name__, getfile(function)) for frame in frames)


def _instantiate(module: ModuleType) -> Any:
    model = module.Model(*(module.get_init_inputs() if hasattr(module, "get_init_inputs") else ()))
    # The file has no way to say so itself, and dropout would make the check against PyTorch meaningless.
    return model.eval() if isinstance(model, torch.nn.Module) else model
