"""Writes files whole or not at all."""

import os
import secrets
from pathlib import Path

from togsim_target import Error

# The name of a file that is still being written.
DRAFT_NAME = r"\.[0-9a-f]{16}\.part"


def replace_file(path: Path, contents: bytes, durable: bool = False, mode: int = 0o666) -> None:
    """After a kill or a full disk the path holds what it held before. A `durable` file also outlasts a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(contents)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_file(path: Path, contents: bytes | str, durable: bool = True) -> None:
    """The same for a file that the user asked for, with an Error that names it."""
    try:
        replace_file(path, contents.encode() if isinstance(contents, str) else contents, durable)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}") from error


def prepare_folder(folder: Path) -> None:
    """A folder that cannot be written should be refused before the work, not after it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Error(f"--out {folder}: cannot write {error.filename}: {error.strerror}") from error
    if not os.access(folder, os.W_OK | os.X_OK):
        raise Error(f"--out {folder}: cannot write there: permission denied")
