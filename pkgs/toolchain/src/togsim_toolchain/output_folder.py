"""A folder of results, which holds one whole run of each tool and never loses a file of the user's."""

import fcntl
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from togsim_target import Error
from togsim_toolchain.files import prepare_folder, write_file

# For each tool, the files that it wrote, each with the digests that its contents may have.
_MANIFEST = ".togsim-files.json"
type _Files = dict[str, list[str]]


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


class OutputFolder:
    """Files are written aside. Only if the block ends well do they take the place of the `tool`'s earlier ones.

    `names` are files that will be written, and `inputs` files that the run reads. A clash is refused before any work.
    """

    def __init__(self, folder: Path, tool: str, names: Iterable[str] = (), inputs: Iterable[str | Path] = ()) -> None:
        self._folder, self._tool, self._names = folder, tool, list(names)
        self._inputs = {Path(path).resolve() for path in inputs}
        self._written: _Files = {}

    def __enter__(self) -> Self:
        prepare_folder(self._folder)
        self._require_room(self._names)
        self._draft = Path(tempfile.mkdtemp(prefix=".togsim-draft-", dir=self._folder))
        return self

    def write(self, name: str, contents: bytes | str) -> None:
        try:
            write_file(self._draft / name, contents, durable="/" not in name)
        except Error as error:
            raise Error(str(error).replace(str(self._draft), str(self._folder))) from error
        self._written[name] = [_digest(self._draft / name)]

    def __exit__(self, kind: type[BaseException] | None, error: object, frames: TracebackType | None) -> None:
        lock = os.open(self._folder, os.O_RDONLY)
        try:
            if kind is None:
                with suppress(OSError):
                    fcntl.flock(lock, fcntl.LOCK_EX)
                self._commit()
        finally:
            os.close(lock)
            shutil.rmtree(self._draft, ignore_errors=True)

    def _manifest(self) -> dict[str, _Files]:
        with suppress(OSError, ValueError, AttributeError, TypeError):
            tools = json.loads((self._folder / _MANIFEST).read_bytes())
            return {tool: {name: list(files[name]) for name in files.keys()} for tool, files in tools.items()}  # noqa: SIM118
        return {}

    def _is_ours(self, name: str, earlier: _Files) -> bool:
        path = self._folder / name
        inside = path.resolve().is_relative_to(self._folder.resolve()) and path.resolve() not in self._inputs
        return inside and path.is_file() and _digest(path) in earlier.get(name, ())

    def _require_room(self, names: Iterable[str]) -> None:
        earlier = self._manifest().get(self._tool, {})
        for name in names:
            path = self._folder / name
            if any(os.path.lexists(folder) and not folder.is_dir() for folder in path.parents):
                raise Error(f"cannot write {path}: a file is in the way of its folder")
            if os.path.lexists(path) and not self._is_ours(name, earlier):
                why = "this run reads it" if path.resolve() in self._inputs else "it is not as togsim left it"
                raise Error(f"cannot write {path}: {why}, so it would be lost. Move it, or choose another folder")

    def _commit(self) -> None:
        self._require_room(self._written)
        manifest = self._manifest()
        earlier = manifest.get(self._tool, {})
        # Until all have moved, a file may be of either run.
        both = {name: earlier.get(name, []) + self._written.get(name, []) for name in (*earlier, *self._written)}
        write_file(self._folder / _MANIFEST, json.dumps(manifest | {self._tool: both}))
        for name in (name for name in earlier if self._is_ours(name, earlier)):
            (self._folder / name).unlink()
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):
                    (self._folder / parent).rmdir()
        for name in self._written:
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self._draft / name, self._folder / name)
        write_file(self._folder / _MANIFEST, json.dumps(manifest | {self._tool: self._written}))
