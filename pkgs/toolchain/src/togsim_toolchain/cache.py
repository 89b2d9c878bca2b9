"""A disk cache of functions' results, which one user's processes share.

A result is keyed on the function's code and on the very arguments that it is computed from. So long as the function
reads nothing else, the result cannot be stale.
"""

import hashlib
import os
import pickle
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from attrs import define, field, frozen

from togsim_target import Error
from togsim_toolchain.build_id import build_id
from togsim_toolchain.files import DRAFT_NAME, replace_file
from togsim_toolchain.keys import digest

DEFAULT_LIMIT_MB = 2048

_OWN_FILE = re.compile(rf"[0-9a-f]{{64}}|{DRAFT_NAME}")
# Eviction makes this much of the limit free again, so that it does not run at every store.
_FREED_SHARE = 0.1
_PRIVATE_FOLDER, _PRIVATE_FILE = 0o700, 0o600


@define(eq=False)
class Cache:
    """A folder with a file for each entry, from which the least recently used go once they exceed `limit_bytes`.

    Entries hold code that togsim loads, so they are private, and one that another user could have written is ignored.
    """

    directory: Path
    limit_bytes: int = DEFAULT_LIMIT_MB << 20
    # What the folder held when it was last measured, with what this process has stored since.
    _used_bytes: int | None = field(default=None, init=False)
    _lock: threading.Lock = field(factory=threading.Lock, init=False)

    @classmethod
    def from_environment(cls) -> Self:
        home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
        limit = (os.environ.get("TOGSIM_CACHE_MB") or str(DEFAULT_LIMIT_MB)).strip()
        if not re.fullmatch(r"[0-9]{1,12}", limit):
            raise Error(f"TOGSIM_CACHE_MB is {limit!r:.40}, but must be a whole number of MiB, such as 512")
        directory = Path(os.environ.get("TOGSIM_CACHE_DIR") or home / "togsim")
        return cls(directory.expanduser().absolute(), int(limit) << 20)

    def call[*Ts, T](self, function: Callable[[*Ts], T], *arguments: *Ts) -> T:
        """`function(*arguments)`, computed only if the cache does not have it."""
        entry = self.entry(function, *arguments)
        result = entry.load()
        return entry.store(function(*arguments)) if result is None else result

    def entry[*Ts, T](self, function: Callable[[*Ts], T], *arguments: *Ts) -> "Entry[T]":
        """The place of `function(*arguments)`, for a caller that decides itself where to compute and what to keep."""
        module = function.__module__
        return Entry(self, digest((build_id(module.partition(".")[0]), module, function.__qualname__, arguments)))

    def read(self, key: str) -> bytes | None:
        """A damaged entry reads as missing, and is then computed and written again."""
        try:
            with (self.directory / key).open("rb") as file:
                status = os.fstat(file.fileno())
                if status.st_uid != os.getuid() or status.st_mode & 0o022:
                    return None
                checksum, body = file.readline(), file.read()
                with suppress(OSError):
                    os.utime(file.fileno())
        except OSError:
            return None
        return body if checksum == _checksum(key, body) else None

    def write(self, key: str, body: bytes) -> None:
        contents = _checksum(key, body) + body
        try:
            with self._lock:
                if self._used_bytes is None:
                    self._make_private()
                    self._used_bytes = sum(status.st_size for _, status in self._files())
                self._used_bytes += len(contents)
                if self._used_bytes > self.limit_bytes:
                    self._used_bytes = self._evict(self.limit_bytes * (1 - _FREED_SHARE) - len(contents))
                    if len(contents) > self.limit_bytes:
                        return
                    self._used_bytes += len(contents)
                self.directory.mkdir(_PRIVATE_FOLDER, parents=True, exist_ok=True)
                replace_file(self.directory / key, contents, mode=_PRIVATE_FILE)
        except OSError as error:
            raise Error(
                f"cannot write to the kernel cache {self.directory}: {error.strerror}. "
                "Set TOGSIM_CACHE_DIR to a folder that you can write to, on a disk with room"
            ) from error

    def _make_private(self) -> None:
        """A folder that also holds other files, such as /tmp, keeps its permissions."""
        self.directory.mkdir(_PRIVATE_FOLDER, parents=True, exist_ok=True)
        status = self.directory.stat()
        if status.st_uid == os.getuid() and all(map(_OWN_FILE.fullmatch, os.listdir(self.directory))):
            self.directory.chmod(status.st_mode & _PRIVATE_FOLDER)

    def _files(self) -> list[tuple[Path, os.stat_result]]:
        """This user's entries, the least recently used first. Another process may evict one at any moment."""
        found = []
        with suppress(FileNotFoundError):
            for name in filter(_OWN_FILE.fullmatch, os.listdir(self.directory)):
                with suppress(FileNotFoundError):
                    found.append((self.directory / name, (self.directory / name).lstat()))
        return sorted((each for each in found if each[1].st_uid == os.getuid()), key=lambda each: each[1].st_mtime_ns)

    def _evict(self, kept_bytes: float) -> int:
        """Returns the size of what is left."""
        files = [(path, status.st_size) for path, status in self._files() if _is_entry(path)]
        used_bytes = sum(size for _, size in files)
        for path, size in files:
            if used_bytes <= kept_bytes:
                break
            path.unlink(missing_ok=True)
            used_bytes -= size
        return used_bytes


@frozen
class Entry[T]:
    """Where the cache keeps one result."""

    cache: Cache
    key: str

    def load(self) -> T | None:
        body = self.cache.read(self.key)
        return None if body is None else pickle.loads(body)

    def store(self, result: T) -> T:
        self.cache.write(self.key, pickle.dumps(result))
        return result


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).hexdigest().encode() + b"\n"


def _is_entry(path: Path) -> bool:
    """Other tools name files by their digests too, and only an entry starts with a line of checksum."""
    with suppress(OSError), path.open("rb") as file:
        return not path.name.startswith(".") and re.fullmatch(rb"[0-9a-f]{64}\n", file.read(65)) is not None
    return False
