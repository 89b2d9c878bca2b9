"""Finds the file that a settings file names, though it may have been written on another machine."""

import os
from pathlib import Path, PurePosixPath

# PyTorchSim keeps its hardware files in a folder of this name, and the files that they name in folders within it.
_CONFIGS = "configs"


def locate(text: str, folder: Path, elsewhere: bool = False) -> str:
    """The path as written, from `folder`.

    If nothing is there, a path into PyTorchSim's folder gives the longest end of it that `folder` has. With
    `elsewhere`, so does any absolute path.
    """
    written = os.path.expanduser(text.replace("\\", "/"))
    parts = PurePosixPath(written).parts
    is_foreign = (elsewhere and os.path.isabs(written)) or parts[:2] == ("..", _CONFIGS)
    ends = [folder.joinpath(*parts[start:]) for start in range(1, len(parts)) if is_foreign]
    return os.path.abspath(next(filter(os.path.isfile, (folder / written, *ends)), folder / written))


def moved_note(key: str, text: str, found: str) -> list[str]:
    """A sentence, if an absolute path led nowhere and another file was taken for it."""
    is_moved = os.path.isabs(text) and os.path.abspath(text) != found
    return [f"{key} names {text}, which is not on this machine, so {found} was read instead."] * is_moved


def advice(text: str, folder: Path) -> str:
    """What to do about an absolute path that leads nowhere, with a space before it; or nothing."""
    path = PurePosixPath(text)
    if not path.is_absolute() or os.path.exists(locate(text, folder, elsewhere=True)):
        return ""
    is_nested = path.parent.parent.name == _CONFIGS and folder.absolute().name != path.parent.name
    place = folder.absolute() / (path.parent.name if is_nested else "")
    return f". That path is another machine's or a container's: put {path.name} in {place}, or correct the path"
