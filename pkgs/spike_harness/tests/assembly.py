"""Builds small kernels from assembly text, laid out as the compiler's are."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import togsim_isa_gemmini as isa
from togsim_spike import Executable, Machine, Region
from togsim_target import load_target

# 8 lanes of 256 bits, so a register holds 8 rows of fp32.
TARGET = load_target("small8")
STACK_BYTES = 1024
BUFFER = isa.SPAD_BASE + STACK_BYTES

_SCRIPT = """
SECTIONS {{
  . = {code:#x};
  .text : {{ *(.text) }}
  .data : {{ *(.data) }}
  . = {spad:#x};
  .spad (NOLOAD) : {{ . += {stack}; __stack_top = .; . += {buffer}; __scratchpad_end = .; }}
}}
"""


def link(text, buffer_bytes=8192):
    """The ELF of a function `kernel` that runs the text and returns. BUFFER is the scratchpad above its stack."""
    source = f".globl kernel\n.type kernel, @function\n.set BUFFER, {BUFFER}\nkernel:\n{text}\n.text\nret\n"
    script = _SCRIPT.format(code=isa.CODE_BASE, spad=isa.SPAD_BASE, stack=STACK_BYTES, buffer=buffer_bytes)
    tools = Path(sys.prefix, "bin")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.s").write_text(source + ".size kernel, . - kernel\n")
        Path(folder, "k.ld").write_text(script)
        features = "-mattr=+m,+f,+d,+v,+zvfh,+zvfbfmin,+zvbb"
        for command in (
            [tools / "llvm-mc-22", "-triple=riscv64", features, "-filetype=obj", "k.s", "-o", "k.o"],
            [tools / "ld.lld", "-T", "k.ld", "-e", "kernel", "k.o", "-o", "k.elf"],
        ):
            subprocess.run(command, cwd=folder, check=True)
        return Path(folder, "k.elf").read_bytes()


def npu(instruction, **operands):
    return f"\n.word {isa.encode(instruction, **operands)}\n"


def transfer(dram, spad="BUFFER", store=False, **fields):
    """A transfer between the address in register number `dram` and the scratchpad, under a new descriptor."""
    descriptor = isa.Descriptor(**{"channel": 3 if store else 0} | fields)
    data = f".data\n.balign 8\n1: .byte {', '.join(map(str, descriptor.pack()))}\n.text\n"
    configure = f"la t0, 1b\nli t1, {spad}" + npu(isa.CONFIG_DESC, descriptor=5)
    return "\n" + data + configure + npu(isa.MVOUT if store else isa.MVIN, dram=dram, spad=6)


def flat(dram, count, spad="BUFFER", store=False, **fields):
    """A transfer of consecutive elements."""
    line = {"extents": (1, 1, 1, count), "dram_strides": (0, 0, 0, 1), "spad_strides": (0, 0, 0, 1)}
    return transfer(dram, spad, store, **line | fields)


def push(instruction, source, element=isa.ArrayType.F32, array=0, slot=0, first=False):
    return npu(instruction, array=array, source=source, immediate=isa.push_immediate(element, slot, first))


def pop(result, element=isa.ArrayType.F32, array=0):
    return npu(isa.POP, result=result, array=array, immediate=isa.pop_immediate(element))


def special(name, result, source):
    function = isa.SPECIAL_FUNCTIONS[name]
    return npu(function.instruction, result=result, source=source, immediate=function.immediate)


def run(text, *arrays, machine=None, buffer_bytes=8192):
    """Runs the text with the arrays back to back in DRAM from 0x1000, and their addresses as its arguments."""
    addresses = np.cumsum([0x1000] + [array.nbytes for array in arrays]).tolist()[:-1]
    regions = [
        Region(address, array.reshape(-1).view(np.uint8), array.flags.writeable)
        for address, array in zip(addresses, arrays, strict=True)
    ]
    (machine or Machine(TARGET)).run(Executable(link(text, buffer_bytes)), addresses, regions, "probe")
