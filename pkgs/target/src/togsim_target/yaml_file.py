"""Reads YAML as people save it, refusing what a plain loader would silently misread."""

import codecs
from pathlib import Path
from typing import Any

import yaml

from togsim_target.error import Error

_NULLS = ("", "~", "null", "Null", "NULL")
_MOST_BYTES = 1 << 20
_MOST_LEVELS = 32
_MOST_VALUES = 50_000


def read_text(path: Path) -> str:
    """UTF-8, or UTF-16 with a byte order mark. Stray bytes are replaced, as they are harmless in a comment."""
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        raise Error(f"{path}: cannot read the file: {getattr(error, 'strerror', error)}") from None
    if len(data) > _MOST_BYTES:
        raise Error(f"{path}: a settings file may hold at most 1 MiB, and this one is larger; is it the right file?")
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if utf16 else "utf-8-sig", errors="replace")


def read_mapping(path: Path) -> tuple[dict[str, Any], dict[str, int]]:
    """The file's top-level mapping, and the line of each key, and as `key.inner` of each key one level down.

    Scalars stay text, for the setting's own type to read: YAML 1.1 would take 010 as eight and 1:30 as ninety.
    """
    lines = read_text(path).replace("\N{NO-BREAK SPACE}", " ").splitlines()
    text = "\n".join(line.lstrip("\t").replace("\t", " ").rjust(len(line)) for line in lines)
    try:
        _check_extent(text, path)
        documents = [node for node in yaml.compose_all(text, yaml.SafeLoader) if node.value != ""]
        if len(documents) != 1 or not isinstance(documents[0], yaml.MappingNode):
            raise Error(f"{path}: expected one YAML document of `key: value` lines")
        root = documents[0]
        return _plain(root, path), _lines(root)
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = " ".join(filter(None, (error.context, error.problem)))
        tabs = "; indent with spaces, not tabs" if any(row.startswith("\t") for row in lines) else ""
        raise Error(f"{path}{line}: not valid YAML: {problem}{tabs}") from None
    except yaml.YAMLError:
        raise Error(f"{path}: not YAML text; save it as UTF-8 `key: value` lines") from None


def _lines(root: yaml.MappingNode) -> dict[str, int]:
    lines: dict[str, int] = {}
    for key, value in root.value:
        inner = value.value if isinstance(value, yaml.MappingNode) else ()
        lines |= {f"{key.value}.{each.value}": each.start_mark.line + 1 for each, _ in inner}
    return lines | {key.value: key.start_mark.line + 1 for key, _ in root.value}


def _check_extent(text: str, path: Path) -> None:
    """Counts values and levels as they would be with each alias written out, and stops at the first limit."""
    values = 0
    # The anchor of each open collection, the count before it, and the deepest level reached in it.
    opened: list[tuple[str | None, int, int]] = []
    anchored: dict[str | None, tuple[int, int]] = {}
    for event in yaml.parse(text, yaml.SafeLoader):
        place, levels = f"{path}:{event.start_mark.line + 1}", 0
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values, 0))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, inner = opened.pop()
            levels = inner + 1
            anchored[anchor] = values - before, levels
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _, _ in opened):
                raise Error(f"{place}: the alias *{event.anchor} is inside its own value; write the value out")
            count, levels = anchored.get(event.anchor, (1, 0))
            values += count
        elif isinstance(event, yaml.ScalarEvent):
            values += 1
        if opened:
            opened[-1] = (*opened[-1][:2], max(opened[-1][2], levels))
        if len(opened) + levels > _MOST_LEVELS:
            raise Error(f"{place}: settings may nest at most {_MOST_LEVELS} levels deep")
        if values > _MOST_VALUES:
            raise Error(f"{place}: a settings file may hold at most {_MOST_VALUES:,} values, with aliases written out")


def _plain(node: yaml.Node, path: Path) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, path) for item in node.value]
    if isinstance(node, yaml.ScalarNode):
        return None if node.style is None and node.value in _NULLS else node.value
    mapping: dict[str, Any] = {}
    for key, value in node.value:
        place = f"{path}:{key.start_mark.line + 1}"
        if not isinstance(key, yaml.ScalarNode):
            raise Error(f"{place}: a key must be a plain name")
        if key.value in mapping:
            raise Error(f"{place}: {key.value} is given twice; keep one")
        mapping[key.value] = _plain(value, path)
    return mapping
