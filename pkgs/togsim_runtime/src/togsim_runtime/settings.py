"""The settings that cc/bindings/read_config.cc reads by name."""

from attrs import asdict

from togsim_target import Target


def dram_settings(target: Target) -> dict[str, object]:
    """Returns the target's settings, and the derived value that DRAM needs."""
    return {**target.to_dict(), "dram_bytes_per_cycle": target.dram_bytes_per_cycle}


def chip_settings(target: Target) -> dict[str, object]:
    """Returns the target's settings, and the derived values that a whole chip needs."""
    l2 = target.l2
    return {**dram_settings(target), "l2": None if l2 is None else asdict(l2)}
