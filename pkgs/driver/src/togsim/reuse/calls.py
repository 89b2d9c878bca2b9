"""Keeps the lowered form of whole calls, so that the same call again is neither captured nor lowered."""

import io
import pickle
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import torch
from attrs import frozen

from togsim.cache import Cache, digest
from togsim.reuse.rehearsal import Rehearsal
from togsim.script import Script
from togsim_frontend.torch_private.capture_rehearsal import children_of, compiler_settings


@frozen
class CachedCall:
    """The entry for one call. It holds no tensor of the model's, only each one's name in the rehearsal."""

    cache: Cache
    key: str
    rehearsal: Rehearsal

    @classmethod
    def of(cls, cache: Cache, rehearsal: Rehearsal, *settings: object) -> "CachedCall":
        sources = [_contents(file) for file in sorted(rehearsal.files)]
        outline = [(type(module).__name__, [name for name, _ in children_of(module)]) for module in rehearsal.modules]
        key = digest(rehearsal.steps, rehearsal.placement, sources, outline, compiler_settings(), settings)
        return cls(cache, key, rehearsal)

    def load(self) -> Script | None:
        entry = self.cache.load(self.key)
        if entry is None:
            return None
        tensors = self.rehearsal.tensors

        class Reader(pickle.Unpickler):
            def persistent_load(self, name: str) -> torch.Tensor:
                return tensors[name]

        script: Script = Reader(io.BytesIO(entry["script"])).load()
        return script

    def store(self, script: Script) -> None:
        """Keeps nothing if a graph took values from where the rehearsal did not see, since they may change unseen."""
        names = {id(tensor): name for name, tensor in self.rehearsal.tensors.items()}
        arguments = (value for _, values in script.calls for value in values if isinstance(value, torch.Tensor))
        if not all(tensor.is_meta or id(tensor) in names for tensor in arguments):
            return

        class Writer(pickle.Pickler):
            def persistent_id(self, value: Any) -> str | None:
                return names.get(id(value))

        Writer(written := io.BytesIO()).dump(script)
        self.cache.store(self.key, {"script": written.getvalue()})


def _contents(file: str) -> str:
    """Code typed at a prompt has no file, and is known by its ops and lines alone."""
    with suppress(OSError, ValueError):
        return sha256(Path(file).read_bytes()).hexdigest()
    return ""
