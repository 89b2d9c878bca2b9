"""Writes the instruction table as the reference page, docs/isa.md."""

import sys
from collections.abc import Iterable, Sequence

from togsim_isa_gemmini.array_format import (
    CELL_TYPE,
    CELL_TYPES,
    EXTRA_PLANES,
    INPUT_BYTES,
    SIDE,
    WEIGHT_BYTES,
    ByteFormat,
    Side,
)
from togsim_isa_gemmini.bitfield import BitField
from togsim_isa_gemmini.descriptor import DESCRIPTOR_BYTES, FIELDS, FLAGS
from togsim_isa_gemmini.instructions import (
    ELEMENT,
    FIRST,
    INSTRUCTIONS,
    RD,
    RS1,
    RS2,
    SLOT,
    SPECIAL_FUNCTIONS,
    ArrayType,
    Instruction,
)
from togsim_isa_gemmini.memory_map import CODE_BASE, SPAD_BASE

_PAGE = """\
# Instruction set

A core runs RV64IMFD with V, Zvfh and Zvfbfmin, and the instructions below. Their encodings follow PyTorchSim's
Gemmini-style ones; they do not run on Berkeley's Gemmini. L is the number of lanes, and vector element i lives in lane
i mod L.

This page is generated from the table in `pkgs/isa_gemmini`:
`tools/bazel run //pkgs/isa_gemmini:reference > docs/isa.md`.

## Memory

Code and descriptors start at {code_base:#x}, and the scratchpad at {spad_base:#x}. DRAM is a separate address space
that only the DMA engine reaches.

## Encodings

All are R-type words. Those with vector operands are VCIX (`xsfvcp`) forms, and are never masked.

{instructions}

## DMA

A transfer reads the descriptor last named by `config_desc` when it issues. The descriptor has {descriptor_bytes} bytes,
little-endian. A tile of lower rank is padded in front with extent 1.

{fields}

{flags}

In `kernel.s`, each descriptor is a symbol `descriptor_N` with a labelled line for each field. Fields that are known
only at run time (clamps, strides and `offset_address`) are 0 there, and the kernel stores them before `config_desc`.

The engine visits every position c within the extents, in row-major order. With a the lane axis, v the lane stride,
P the scratchpad strides, and A the active lanes, which are L less `idle_lanes`:

```text
lane       = (c[a] div v) mod A
slot       = P[a] * ((c[a] div (v * A)) * v + c[a] mod v) + sum over i != a of P[i] * c[i]
scratchpad = spad + (slot * L + lane) * element_bytes
DRAM       = dram + (sum of dram_strides[i] * c[i] + offset * offset_stride) * element_bytes
```

Outside the box of a masked transfer, a load writes the fill and a store does nothing; `dram` itself may lie outside the
tensor. An offset is signed, and sits at its position's slot and lane in the offset tile, in its own width.

## Systolic arrays

A push or pop carries vl / L whole rows, at any LMUL. A push runs at its element's width, and a pop at 32 bits.

{immediate}

- Weight row r multiplies input lane r. A slot holds at most `sa_rows` rows, of which the first `sa_cols` lanes count.
- Each input row appends one result row to its array's queue. Input lanes beyond the weight rows take no part, and
  result lanes beyond `sa_cols` are zero.
- Two integer operands accumulate in int32, and are popped as I8. Any others accumulate in fp32, by one fused
  multiply-add for each weight row in order, and are popped as a float.
- Popping more rows than are queued is an error, and so is returning with rows left.

An [output-stationary](matrix_unit.md#dataflows) array takes up to L weight rows, and then up to `sa_rows` input rows.
The i-th input row after those weights adds to the i-th row of its sums. `compute` moves the sums to the queue and
clears them. On a weight-stationary array, it does nothing.

### Formats

`config_array` holds for all of a core's arrays, and a kernel starts with every field 0. A compute tile that sets a
format sets it back, since each tile is costed from that state.

{format}

- A byte of I4X2, U4X2 or E2M1X2 holds two positions of K, low bits first. A row of such weights counts as two, unless
  the inputs are pairs too. Then each lane and each row counts as one.
- With P planes, a slot holds P times as many rows. Input pushes then come in sets of P with equal numbers of rows. The
  p-th meets the p-th part of the weights, and a set gives one push's worth of results.
- Side pushes carry bytes, and come before the rows that they describe.
- With INDICES, two weight rows stand for four. A row of indices serves four weight rows, and has two bits for each, the
  lowest first: the weight's position among its four.
- With scales, each block of weight rows has a row of them. An input row has one for each block, in its first lanes.
- The cells' type decides [the rate](matrix_unit.md#types-and-rates), and no value.

## Special functions

They work on 32-bit and 64-bit floats.

{functions}
"""


def _table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _instruction_row(instruction: Instruction) -> list[object]:
    uses = {each.place: each.name + (f" ({each.prefix})" if each.prefix else "") for each in instruction.operands}
    encoding = [f"{instruction.opcode:#04x}", instruction.funct3, f"{instruction.funct7:#04x}"]
    return [f"`{instruction.name}`", *encoding, *(uses.get(place, 0) for place in (RD, RS1, RS2)), instruction.meaning]


def _bits(field: BitField) -> str:
    return str(field.shift) if field.bits == 1 else f"{field.shift} to {field.shift + field.bits - 1}"


def reference_page() -> str:
    """The page's text."""
    fields = (
        [each.offset, f"`{each.name}`", f"{each.count} x {'i' if each.signed else 'u'}{each.bits}", each.meaning]
        for each in FIELDS
    )
    immediate = {
        ELEMENT: ", ".join(f"{each.value} {each.name}" for each in ArrayType),
        SLOT: "The weight slot of a push",
        FIRST: "A weight push empties the slot before it appends",
    }
    formats = {
        INPUT_BYTES: "What a byte of inputs holds: " + ", ".join(f"{each.value} {each.name}" for each in ByteFormat),
        SIDE: "What side pushes carry: " + ", ".join(f"{each.value} {each.name}" for each in Side),
        CELL_TYPE: ", ".join(f"{n} {name or 'the type of the pushed elements'}" for n, name in enumerate(CELL_TYPES)),
        WEIGHT_BYTES: "The same for a byte of weights",
        EXTRA_PLANES: "The number of planes, less one",
    }
    return _PAGE.format(
        format=_table(
            ["Word bits", "Field", "Meaning"], ([_bits(each), each.name, text] for each, text in formats.items())
        ),
        code_base=CODE_BASE,
        spad_base=SPAD_BASE,
        descriptor_bytes=DESCRIPTOR_BYTES,
        instructions=_table(
            ["Name", "opcode", "funct3", "funct7", "rd", "rs1", "rs2", "Meaning"], map(_instruction_row, INSTRUCTIONS)
        ),
        fields=_table(["Byte", "Field", "Type", "Meaning"], fields),
        flags=_table(["Bit", "Flag", "Meaning"], ([bit, f"`{name}`", FLAGS[name]] for bit, name in enumerate(FLAGS))),
        immediate=_table(
            ["Immediate bits", "Field", "Meaning"], ([_bits(each), each.name, text] for each, text in immediate.items())
        ),
        functions=_table(
            ["Function", "Instruction", "Immediate"],
            ([name, f"`{each.instruction.name}`", each.immediate] for name, each in SPECIAL_FUNCTIONS.items()),
        ),
    )


if __name__ == "__main__":
    sys.stdout.write(reference_page())
