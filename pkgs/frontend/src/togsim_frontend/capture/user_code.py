"""Finds the user's own code on the stack."""

import sysconfig
import traceback
from pathlib import Path

import torch


def user_line(error: BaseException | None = None) -> str:
    """The innermost `file:line` outside PyTorch and togsim, of an error or else of the current call."""
    frames = traceback.extract_stack()
    if error is not None:
        frames += traceback.extract_tb(error.__traceback__)
        frames += getattr(error, "real_stack", None) or []
    for frame in reversed(frames):
        path = Path(frame.filename)
        ours = any(parent.name.partition("_")[0] == "togsim" for parent in path.parents[:3]) and _in_package(path)
        standard = path.is_relative_to(sysconfig.get_path("stdlib")) and "site-packages" not in path.parts
        generated = frame.filename.startswith("<") and frame.filename not in ("<string>", "<stdin>")
        if not (ours or standard or generated or path.is_relative_to(Path(torch.__file__).parent)):
            return f"{path.name}:{frame.lineno}"
    return "the model"


def _in_package(path: Path) -> bool:
    """Tells togsim's modules from a user's script in a folder that happens to have the same name."""
    return path.with_name("__init__.py").exists()
