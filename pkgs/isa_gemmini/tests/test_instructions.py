import random
from pathlib import Path

import pytest

import togsim_isa_gemmini as isa
from togsim_isa_gemmini.instructions import INSTRUCTIONS
from togsim_isa_gemmini.reference import reference_page
from togsim_target import Error

# Each word is what `llvm-mc -triple=riscv64 -mattr=+v,+xsfvcp -show-encoding` gives for the text beside it.
WORDS = {
    0x04B5302B: "mvin x10, x11",  # .insn r CUSTOM_1, 3, 2, x0, a0, a1
    0x1C92B02B: "mvin3 x5, x9",  # .insn r CUSTOM_1, 3, 14, x0, t0, s1
    0x06D6302B: "mvout x12, x13",  # .insn r CUSTOM_1, 3, 3, x0, a2, a3
    0x0E07B02B: "config_desc x15",  # .insn r CUSTOM_1, 3, 7, x0, a5, x0
    0x228230DB: "input_push array=1, v8, f32, slot=1",  # sf.vc.iv 0, 1, v8, 4
    0x270AB1DB: "weight_push array=3, v16, bf16, slot=1, first",  # sf.vc.iv 1, 3, v16, -11
    0x0600315B: "compute array=2",  # sf.vc.i 1, 0, 2, 0
    0x0811BC5B: "pop v24, array=1, i8",  # sf.vc.v.i 2, 1, v24, 3
    0x28C0B25B: "cos v4, v12",  # sf.vc.v.iv 2, v4, v12, 1
    0x2C21B0DB: "log v1, v2",  # sf.vc.v.iv 3, v1, v2, 3
}


@pytest.mark.parametrize(("word", "text"), WORDS.items())
def test_words_from_llvm_disassemble(word, text):
    assert isa.disassemble(word) == text


def test_encoding_agrees_with_llvm():
    immediate = isa.push_immediate(isa.ArrayType.BF16, slot=1, first=True)
    assert isa.encode(isa.WEIGHT_PUSH, array=3, source=16, immediate=immediate) == 0x270AB1DB
    assert isa.encode(isa.POP, result=24, array=1, immediate=isa.pop_immediate(isa.ArrayType.I8)) == 0x0811BC5B
    assert [each.vcix_opcode for each in (isa.INPUT_PUSH, isa.WEIGHT_PUSH, isa.COMPUTE, isa.POP)] == [0, 1, 1, 2]


@pytest.mark.parametrize("instruction", INSTRUCTIONS, ids=lambda each: each.name)
def test_decode_inverts_encode(instruction):
    generator = random.Random(0)
    for _ in range(20):
        operands = {operand.name: generator.randrange(32) for operand in instruction.operands}
        assert isa.decode(isa.encode(instruction, **operands)) == isa.Decoded(instruction, operands)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: isa.encode(isa.MVIN, dram=32, spad=0), "mvin: dram is 32, and its field holds 0 to 31"),
        (lambda: isa.encode(isa.MVIN, dram=-1, spad=0), "dram is -1"),
        (lambda: isa.encode(isa.MVIN, dram=1), "mvin takes dram, spad; it was given dram"),
        (lambda: isa.push_immediate(isa.ArrayType.F32, slot=4), "slot is 4, and its field holds 0 to 3"),
        (lambda: isa.decode(0x04B530AB), "0x04b530ab is not an NPU instruction"),
        (lambda: isa.disassemble(0x28C3325B), "immediate 6 selects no function; 0 to 5 do"),
    ],
)
def test_bad_input_is_refused(action, message):
    with pytest.raises(Error, match=message):
        action()


def test_reference_page_is_current():
    assert Path("docs/isa.md").read_text() == reference_page(), "the page says how to write it afresh"
