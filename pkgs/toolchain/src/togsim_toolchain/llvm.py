"""The LLVM programs that turn a lowered kernel into a RISC-V ELF and a host library for its trace."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from togsim_isa_gemmini import CODE_BASE, SPAD_BASE, AddedInstruction, Instruction, disassemble, label_descriptors
from togsim_runtime import trace_header
from togsim_target import Core, Error

_ENCODING = re.compile(r"[ \t]*# encoding: \[(.*)\](?:\n\s*#\s+fixup .*)*")

_MARKER = "// ----- next module"
_FRAME_ALIGNMENT = 16
_ARGUMENT_BYTES = 8

# The stack comes first, so that an overflow leaves the scratchpad and faults instead of overwriting a tile.
_LINKER_SCRIPT = """
ENTRY(kernel)
SECTIONS {{
  . = {spad_base:#x};
  .scratchpad (NOLOAD) : {{
    . += {stack_bytes};
    __stack_top = .;
    *(.bss.spad_*)
    __scratchpad_end = .;
  }}
  . = {code_base:#x};
  .text : {{ *(.text .text.*) }}
  .rodata : {{ *(.rodata .rodata.* .srodata .srodata.*) }}
  .data : {{ *(.data .data.* .sdata .sdata.* .sbss .sbss.* .bss .bss.*) }}
  /DISCARD/ : {{ *(.eh_frame .comment) }}
}}
"""


def translate_to_llvm(modules: Sequence[str]) -> list[bytes]:
    return _translated("--mlir-to-llvmir", modules)


def translate_to_cpp(modules: Sequence[str]) -> list[bytes]:
    return _translated("--mlir-to-cpp", modules)


def _translated(translation: str, modules: Sequence[str]) -> list[bytes]:
    """Starting the program takes longer than translating a kernel, so one run takes them all."""
    if not modules:
        return []
    markers = f"--split-input-file={_MARKER}", f"--output-split-marker={_MARKER}"
    results = _run("mlir-translate", translation, *markers, stdin=f"{_MARKER}\n".join(modules).encode())
    return results.split(f"{_MARKER}\n".encode())


def object_code(llvm_ir: bytes, core: Core) -> tuple[bytes, int]:
    """The object file, and the stack that its kernel needs with the deepest of the tiles that it calls."""
    remarks = "-pass-remarks-analysis=prologepilog|stack-frame-layout"
    result = _completed("llc-22", *_llc_options(core), "-filetype=obj", remarks, stdin=llvm_ir)
    text, vscale = result.stderr.decode(), core.vlen_bits // 64
    frames = {name: int(size) for size, name in re.findall(r"(\d+) stack bytes in function '(\w+)'", text)}
    for name, layout in re.findall(r"Function: (\w+)((?:\nOffset.*)*)", text):
        # The frame's size leaves spilled vectors out. Their offsets, like their sizes, are in units of vscale.
        scalable = max(map(int, re.findall(r"-(\d+).*vscale", layout)), default=0)
        frames[name] += -(-scalable // _FRAME_ALIGNMENT) * _FRAME_ALIGNMENT * vscale + _FRAME_ALIGNMENT
    # Arguments that find no register lie above the kernel's frame.
    arguments = sum(line.count(b"%") for line in re.findall(rb"define .*@kernel\(.*", llvm_ir))
    return result.stdout, arguments * _ARGUMENT_BYTES + frames.pop("kernel") + max(frames.values(), default=0)


def assembly(llvm_ir: bytes, core: Core, added: Sequence[AddedInstruction] = ()) -> str:
    """A listing in which comments disassemble the NPU's own instructions, and label its descriptors' fields."""
    code = _run("llc-22", *_llc_options(core), "-filetype=asm", "-show-mc-encoding", stdin=llvm_ir).decode()
    return label_descriptors(_ENCODING.sub(partial(_comment, [each.encoding for each in added]), code))


def _llc_options(core: Core) -> list[str]:
    return [
        "-mtriple=riscv64",
        f"-mattr=+m,+f,+d,+v,+zvfh,+zvfbfmin,+xsfvcp,+zvl{core.vlen_bits}b",
        "-target-abi=lp64d",
        "-code-model=medium",
        f"-riscv-v-vector-bits-max={core.vlen_bits}",
        "-data-sections",
        # Vector loops come in the order that suits this pipeline, of which LLVM has no model.
        "-enable-misched=false",
        "-enable-post-misched",
        # The pointers step already, each where its latency is hidden.
        "-disable-lsr",
        "-riscv-enable-machine-combiner=false",
        # Taking live ranges in order packs a full register file, where taking the longest first would spill.
        "-greedy-reverse-local-assignment",
    ]


def _comment(added: Sequence[Instruction], encoding: re.Match[str]) -> str:
    with suppress(Error, ValueError):
        word = int.from_bytes([int(byte, 16) for byte in encoding[1].split(",")], "little")
        return f"  # {disassemble(word, added)}"
    return ""


def link(object_code: bytes, stack_bytes: int) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        script = _LINKER_SCRIPT.format(code_base=CODE_BASE, spad_base=SPAD_BASE, stack_bytes=stack_bytes)
        Path(scratch, "kernel.ld").write_text(script)
        Path(scratch, "kernel.o").write_bytes(object_code)
        _run(
            "ld.lld",
            "--static",
            "--nmagic",
            "--discard-locals",
            "--threads=1",
            "-T",
            "kernel.ld",
            "kernel.o",
            "-o",
            "elf",
            cwd=scratch,
        )
        return Path(scratch, "elf").read_bytes()


def build_traces(sources: tuple[bytes, ...]) -> bytes:
    """One library, whose function `trace_entry(n)` is the trace of source n.

    A trace does little but call the engine, so optimising it would take longer than it saves.
    """
    unit = [trace_header().encode(), b'extern "C" const int togsim_trace_abi = TOGSIM_TRACE_ABI;\n']
    for number, source in enumerate(sources):
        names = {"togsim_trace": trace_entry(number), "togsim_trace_abi": f"{trace_entry(number)}_abi"}
        renaming = "".join(f"#undef {old}\n#define {old} {new}\n" for old, new in names.items())
        unit += [f"{renaming}namespace kernel_{number} {{\n".encode(), source, b"}\n"]
    with tempfile.TemporaryDirectory() as scratch:
        options = ["-O0", "-w", "-shared", "-fPIC", "-nostdlib", "-fno-exceptions", f"--ld-path={_program('ld.lld')}"]
        _run("clang-19", "-x", "c++", "-std=c++20", *options, "-", "-o", "trace.so", stdin=b"".join(unit), cwd=scratch)
        return Path(scratch, "trace.so").read_bytes()


def trace_entry(number: int) -> str:
    return f"togsim_trace_{number}"


def _program(name: str) -> Path:
    """The pinned program beside this Python, whatever is on PATH."""
    return Path(sys.prefix, "bin", name)


def _run(name: str, *arguments: str, stdin: bytes = b"", cwd: str | None = None) -> bytes:
    return _completed(name, *arguments, stdin=stdin, cwd=cwd).stdout


def _completed(name: str, *arguments: str, stdin: bytes, cwd: str | None = None) -> subprocess.CompletedProcess[bytes]:
    try:
        result = subprocess.run([_program(name), *arguments], input=stdin, cwd=cwd, capture_output=True, check=False)
    except FileNotFoundError:
        raise Error(f"{_program(name)} is missing; run togsim with `tools/bazel run //tools:python`") from None
    if result.returncode != 0:
        complaint = "\n".join(result.stderr.decode(errors="replace").splitlines()[:12])
        raise Error(f"{name} failed on the generated code, which is a fault in togsim:\n{complaint}")
    return result
