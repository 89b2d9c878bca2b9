"""Labels the fields of the DMA descriptors in a kernel's assembly."""

import re
from collections.abc import Iterator, Mapping

from togsim_isa_gemmini.descriptor import DESCRIPTOR_BYTES, FIELDS, FLAGS, SYMBOL_PREFIX, Field

_DIRECTIVES = {8: ".byte", 16: ".half", 32: ".word", 64: ".quad"}
_SYMBOL = rf"{SYMBOL_PREFIX}\d+"

# LLVM writes a descriptor as 32-bit words. It may merge several into one object, and then defines each by its offset.
_OBJECT = re.compile(r"^([\w.]+):.*\n((?:[ \t]+\.(?:word|zero)[ \t]+-?\d+[ \t]*(?:#.*)?\n)+)", re.MULTILINE)
_DATUM = re.compile(r"^[ \t]+\.(word|zero)[ \t]+(-?\d+)", re.MULTILINE)
_MERGED = re.compile(rf"^({_SYMBOL}) = ([\w.]+)(?:\+(\d+))?$", re.MULTILINE)


def label_descriptors(assembly: str) -> str:
    """LLVM's assembly, with a labelled line for each field of each descriptor. It assembles to the same bytes."""
    merged: dict[str, dict[int, str]] = {}
    for symbol, owner, offset in _MERGED.findall(assembly):
        merged.setdefault(owner, {})[int(offset or 0)] = symbol

    def relabel(found: re.Match[str]) -> str:
        descriptors = {0: found[1]} if re.fullmatch(_SYMBOL, found[1]) else merged.get(found[1])
        if not descriptors:
            return found[0]
        image = b"".join(
            (int(number) % (1 << 32)).to_bytes(4, "little") if kind == "word" else bytes(int(number))
            for kind, number in _DATUM.findall(found[2])
        )
        if max(descriptors) + DESCRIPTOR_BYTES > len(image):
            return found[0]
        return found[0].removesuffix(found[2]) + "".join(f"\t{line}\n" for line in _object_lines(image, descriptors))

    return _OBJECT.sub(relabel, assembly)


def _object_lines(image: bytes, descriptors: Mapping[int, str]) -> Iterator[str]:
    done = 0
    for start, symbol in sorted(descriptors.items()):
        yield f"# DMA descriptor {symbol}"
        for field in FIELDS:
            yield from _unlabelled(image[done : start + field.offset])
            yield _field_line(field, image[start : start + DESCRIPTOR_BYTES])
            done = start + field.offset + field.count * field.bits // 8
    yield from _unlabelled(image[done:])


def _unlabelled(data: bytes) -> Iterator[str]:
    if data:
        yield f".byte\t{', '.join(map(str, data))}" if any(data) else f".zero\t{len(data)}"


def _field_line(field: Field, image: bytes) -> str:
    value, label = field.read(image), field.name
    text = ", ".join(map(str, value)) if field.count > 1 else f"{value:#x}" if field.bits == 64 else str(value)
    if field.name == "flags":
        label += f": {', '.join(name for bit, name in enumerate(FLAGS) if value >> bit & 1) or 'none'}"
    return f"{_DIRECTIVES[field.bits]}\t{text:<31} # {label}"
