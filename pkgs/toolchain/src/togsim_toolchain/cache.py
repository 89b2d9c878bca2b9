"""A disk cache that many processes may share."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from attrs import frozen

from togsim.files import replace_file
from togsim_target import Error


def digest(*parts: object) -> str:
    """A key for plain JSON data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@frozen
class Cache:
    """Maps a key to named byte strings.

    An entry is one file, renamed into place when it is whole: a checksum line, a line of sizes, then the contents. One
    that is damaged reads as missing, and is then built and written again.
    """

    directory: Path

    @classmethod
    def from_environment(cls) -> Self:
        home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
        return cls(Path(os.environ.get("TOGSIM_CACHE_DIR") or home / "togsim").expanduser().absolute())

    def load(self, key: str) -> dict[str, bytes] | None:
        try:
            checksum, _, body = (self.directory / key).read_bytes().partition(b"\n")
        except OSError:
            return None
        if checksum != _checksum(key, body):
            return None
        sizes, _, contents = body.partition(b"\n")
        entry, start = {}, 0
        for name, size in json.loads(sizes).items():
            entry[name] = contents[start : start + size]
            start += size
        return entry

    def store(self, key: str, entry: Mapping[str, bytes]) -> None:
        sizes = json.dumps({name: len(content) for name, content in entry.items()})
        body = b"".join([sizes.encode(), b"\n", *entry.values()])
        try:
            replace_file(self.directory / key, _checksum(key, body) + b"\n" + body)
        except OSError as error:
            raise Error(
                f"cannot write to the kernel cache {self.directory}: {error.strerror}. "
                "Set TOGSIM_CACHE_DIR to a folder that you can write to, on a disk with room"
            ) from error


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).hexdigest().encode()
