"""A kernel's ELF, parsed once into what the simulator loads."""

import io
from collections.abc import Sequence

import numpy as np
from elftools.common.exceptions import ELFError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import Section, SymbolTableSection

from togsim_isa_gemmini import CODE_BASE, SPAD_BASE
from togsim_spike import _spike
from togsim_target import Error

# jalr zero, 0(ra)
_RETURN = np.array([0x67, 0x80, 0, 0], np.uint8)


class Executable:
    """A static RV64 ELF with code and data from CODE_BASE, and the symbols `__stack_top` and `__scratchpad_end`.

    The `skipped` functions return at once.
    """

    def __init__(self, elf: bytes, skipped: Sequence[str] = ()) -> None:
        try:
            self._parse(ELFFile(io.BytesIO(elf)), skipped)  # type: ignore[no-untyped-call]
        except (ELFError, OverflowError, ValueError) as error:
            raise Error(f"The kernel is not a valid ELF file: {error}") from error

    def _parse(self, file: ELFFile, skipped: Sequence[str]) -> None:
        if (file["e_machine"], file["e_type"], file.elfclass) != ("EM_RISCV", "ET_EXEC", 64):
            raise Error(f"The kernel is an {file['e_type']} for {file['e_machine']}, not a linked RV64 executable.")
        sections = list(file.iter_sections())  # type: ignore[no-untyped-call]
        tables = [each for each in sections if isinstance(each, SymbolTableSection)]
        named = (each for table in tables for each in table.iter_symbols())  # type: ignore[no-untyped-call]
        symbols = [each for each in named if each["st_shndx"] != "SHN_UNDEF"]
        self._symbols: dict[str, int] = {each.name: each["st_value"] for each in symbols}
        self._functions = [each for each in symbols if each["st_info"]["type"] == "STT_FUNC"]

        stack_top, end = self.address_of("__stack_top"), self.address_of("__scratchpad_end")
        if not SPAD_BASE <= stack_top <= end:
            raise Error(
                f"The kernel's ELF has __stack_top at {stack_top:#x} and __scratchpad_end at {end:#x}; "
                f"they must lie in that order from {SPAD_BASE:#x}."
            )
        self.spad_bytes = end - SPAD_BASE
        returns = [self.address_of(name) for name in skipped]
        regions = [_section_region(each, returns) for each in sections if _is_loaded(each)]
        self._image = _spike.Image(regions, stack_top, end)

    def address_of(self, symbol: str) -> int:
        """Returns the value of a symbol."""
        if symbol not in self._symbols:
            raise Error(f"The kernel's ELF does not define the symbol {symbol}.")
        return self._symbols[symbol]

    def _describe_fault(self, fault: _spike.Fault, pc: int | None) -> str:
        """Returns the cause of a fault, and the instruction at which it arose."""
        if not pc:
            return f"{fault}."
        for function in self._functions:
            if 0 <= (offset := pc - function["st_value"]) < function["st_size"]:
                return f"{fault} (at {function.name}+{offset:#x})."
        return f"{fault} (at {pc:#x})."


def _section_region(section: Section, returns: Sequence[int]) -> _spike.Region:
    data, flags = np.frombuffer(section.data(), np.uint8), section["sh_flags"]  # type: ignore[no-untyped-call]
    for offset in (address - section["sh_addr"] for address in returns):
        if 0 <= offset < data.size:
            data = np.concatenate([data[:offset], _RETURN, data[offset + len(_RETURN) :]])
    writable, executable = bool(flags & SH_FLAGS.SHF_WRITE), bool(flags & SH_FLAGS.SHF_EXECINSTR)
    return _spike.Region(section["sh_addr"], data.size, data, writable=writable, executable=executable)


def _is_loaded(section: Section) -> bool:
    """Whether the section is part of the image. The scratchpad's are not: it starts out as poison."""
    start, size = section["sh_addr"], section["sh_size"]
    if not section["sh_flags"] & SH_FLAGS.SHF_ALLOC or size == 0:
        return False
    if start >= SPAD_BASE and section["sh_type"] == "SHT_NOBITS":
        return False
    if not CODE_BASE <= start <= SPAD_BASE - size:
        raise Error(
            f"The kernel's section {section.name} is at {start:#x}; "
            f"code and initialised data must lie in [{CODE_BASE:#x}, {SPAD_BASE:#x})."
        )
    return True
