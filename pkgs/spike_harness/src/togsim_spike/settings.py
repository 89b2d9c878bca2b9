"""The settings that cc/bindings/read_config.cc reads by name."""

from collections.abc import Sequence

import numpy as np

from togsim_isa_gemmini import AddedInstruction
from togsim_target import Core


def native_settings(target: Core, added: Sequence[AddedInstruction]) -> dict[str, object]:
    """Returns the target's settings, the values derived from them, and the instructions that plug-ins add."""
    return {
        **target.to_dict(),
        "lanes": target.lanes,
        "vlen_bits": target.vlen_bits,
        "spad_bytes": target.spad_bytes,
        "added_instructions": [_instruction_settings(instruction) for instruction in added],
    }


def _instruction_settings(instruction: AddedInstruction) -> dict[str, int]:
    return {
        "match": instruction.encoding.match,
        "mask": instruction.encoding.mask,
        "sources": instruction.sources,
        "element_bytes": np.dtype(instruction.dtype).itemsize,
        "latency_cycles": instruction.latency_cycles,
        "cycles_per_register": instruction.cycles_per_register,
    }
