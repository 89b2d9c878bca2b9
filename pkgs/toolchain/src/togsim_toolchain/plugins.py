"""Loads the files that a target's `plugins` setting names."""

import sys
from collections.abc import Sequence
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import ModuleType

from attrs import frozen

from togsim_isa_gemmini import check_encodings
from togsim_passes.pipeline import AddedPass, Additions
from togsim_target import Error, Target
from togsim_toolchain.extensions import Definition, PluginInstruction, blamed_on, collecting
from togsim_toolchain.keys import digest

_loading: ContextVar[str] = ContextVar("loading")


@frozen
class PluginFile:
    path: str
    contents: bytes


def read_plugins(target: Target) -> tuple[PluginFile, ...]:
    files = []
    for path in target.plugins:
        try:
            files.append(PluginFile(path, Path(path).read_bytes()))
        except OSError as error:
            raise Error(f"target {target.name}: cannot read the plug-in {path}: {error.strerror}") from None
    return tuple(files)


def load_plugins(files: Sequence[PluginFile]) -> Additions:
    """A file runs once in a process, and again if it has changed."""
    if files and (running := _loading.get(None)):
        raise Error(
            f"{running}: a plug-in cannot simulate while it is loaded; put that under `if __name__ == '__main__':`"
        )
    definitions = dict.fromkeys(definition for file in files for definition in _run(file.path, file.contents))
    instructions = [each for each in definitions if isinstance(each, PluginInstruction)]
    for count, latest in enumerate(instructions, 1):
        try:
            check_encodings([each.added for each in instructions[:count]])
        except Error as error:
            raise Error(f"{latest.source}: {error}") from None
    passes = [each for each in definitions if isinstance(each, AddedPass)]
    return Additions(
        [each.added for each in instructions], {each.added.name: each.replaces for each in instructions}, passes
    )


@cache
def _run(path: str, contents: bytes) -> Sequence[Definition]:
    # Dataclasses and the like look their module up by name.
    name = f"togsim_plugin_{digest(path)[:12]}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    if (folder := str(Path(path).parent)) not in sys.path:
        sys.path.append(folder)
    token = _loading.set(path)
    try:
        with collecting(path) as defined, blamed_on(path, "the plug-in"):
            exec(compile(contents, path, "exec"), vars(module))
    finally:
        _loading.reset(token)
    # What it imports by name counts too.
    defined += [value for value in vars(module).values() if isinstance(value, PluginInstruction | AddedPass)]
    if not defined:
        raise Error(f"the plug-in {path} defines nothing; use @togsim.instruction or @togsim.compiler_pass in it")
    return defined
