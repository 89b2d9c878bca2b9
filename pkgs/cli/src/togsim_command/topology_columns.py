"""Finds a layer's name and sizes among the columns of a topology, by its header."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from togsim_target import Error

FORMS = (
    "a name and then M, N and K; or a name, the input's height and width, the filter's height and width, the "
    "channels, the filters and the stride"
)
# The headings of the sizes in SCALE-Sim's order, in lower case and with only their letters.
_GEMM = ("m", "n", "k")
_CONVOLUTION = ("ifmaph.*", "ifmapw.*", "filterh.*", "filterw.*", "channels?", "(num)?filters?", "strides?")
_NAME = re.compile("layer(name)?|name")
_REMARK = re.compile("(note|remark|comment|description)s?")
_CHANGES_THE_WORK = re.compile("batch|pad|dilat|group|stride|repeat")
_SPARSITY = re.compile(r"(\d+)\s*:\s*(\d+)")


def name_and_sizes(cells: Sequence[str], header: Sequence[str]) -> list[str]:
    """In SCALE-Sim's order. Remarks are left out, and so is what an empty column sets apart from the table."""
    sparsities = {at: match for at, cell in enumerate(cells) if at and (match := _SPARSITY.fullmatch(cell))}
    words = [re.sub("[^a-z]", "", cell.lower()) for cell in header]
    order = _columns(words, header) or range(len(cells) - (len(cells) - 1 in sparsities))
    is_apart = False
    for at, (cell, word) in enumerate(zip_longest(cells, words, fillvalue="")):
        is_apart |= at > max(order) and not cell and not word
        if at in order or not cell or _REMARK.fullmatch(word):
            continue
        if at in sparsities:
            if int(sparsities[at][1]) != int(sparsities[at][2]):
                raise Error(f"the sparsity {cell} is not modelled; remove it, or write 1:1")
        elif not is_apart or _CHANGES_THE_WORK.search(word):
            column = f"the column {header[at]!r:.40}" if word else f"column {at + 1}"
            raise Error(f"{column} has {cell!r:.40}, which is not modelled; a layer has only {FORMS}")
    picked = [cells[at] for at in order if at < len(cells)]
    if len(picked) != len(order) or len(picked) not in (1 + len(_GEMM), 1 + len(_CONVOLUTION)):
        raise Error(f"this row has {len(picked) - 1} cells beside its name, and a layer has {FORMS}")
    return picked


def _columns(words: Sequence[str], header: Sequence[str]) -> Sequence[int]:
    """That of the name, and then those of the sizes; or none, if the header does not tell the kind of layer."""
    # SCALE-Sim reads by position, and its own files' headers have slips, such as a width twice.
    usual = {"ifmap": (1, 2), "channel": (5,), "stride": (7,)}
    moved = [
        at
        for at, word in enumerate(words[: 1 + len(_CONVOLUTION)])
        if any(word.startswith(start) and at not in places for start, places in usual.items())
    ]
    for headings in (_GEMM, _CONVOLUTION) if moved else (_GEMM,):
        found = [[at for at, word in enumerate(words) if re.fullmatch(each, word)] for each in headings]
        sizes = [places[0] for places in found if len(places) == 1]
        if len(sizes) == len(headings) and not (headings is _GEMM and _has_a_window(words)):
            others = [at for at in range(len(words) + 1) if at not in sizes]
            return [next((at for at, word in enumerate(words) if _NAME.fullmatch(word)), others[0]), *sizes]
    if moved:
        raise Error(f"the header has {header[moved[0]]!r} in column {moved[0] + 1}, and the columns must be {FORMS}")
    return range(1 + len(_CONVOLUTION)) if len(words) > len(_CONVOLUTION) else ()


def _has_a_window(words: Sequence[str]) -> bool:
    """A table of convolutions may have their GEMMs' sizes beside them."""
    return any(word.startswith(("ifmap", "stride")) for word in words)
