"""What a hardware file of PyTorchSim's means, where that differs from the same lines in one of ours."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from attrs import fields_dict

from togsim_target.consistency import SIMPLE_DRAM_KEYS, VLEN_BITS
from togsim_target.target import Target

_DEFAULTS = {key: field.default for key, field in fields_dict(Target).items()}
# The names in its first JSON files, which are known by the first of these. Its later parsers ignore them.
_EARLIER_NAMES = {
    "core_freq": "core_freq_mhz",
    "core_print_interval": "core_stats_print_period_cycles",
    "dram_freq": "dram_freq_mhz",
    "dram_req_size": "dram_req_size_byte",
    "dram_print_interval": "dram_stats_print_period_cycles",
    "dram_config_path": "ramulator_config_path",
    "icnt_freq": "icnt_freq_mhz",
    "icnt_latency": "icnt_latency_cycles",
    "icnt_node_per_core": "icnt_injection_ports_per_core",
    "icnt_print_interval": "icnt_stats_print_period_cycles",
    "icnt_config_path": "booksim_config_path",
}
_WITHOUT_EFFECT = {
    *("sram_size", "sram_width", "precision", "dram_size", "dram_nbl", "dram_num_burst_length"),
    *("tpu_systolic_queue_entries", "energy_cost_table_path", *_EARLIER_NAMES),
}
_VECTOR_UNITS = [key for key in _DEFAULTS if re.fullmatch(r"vpu_\w+_units", key)]


def has_pytorchsim_defaults(given: Mapping[str, Any]) -> bool:
    return "core_freq" in given or any(key.startswith("pytorchsim_") for key in given)


def _is_misspelt_log_key(key: str) -> bool:
    nearest = get_close_matches(key, _DEFAULTS, n=1, cutoff=0.9)
    return key not in _DEFAULTS and any(each.endswith("_print_period_cycles") for each in nearest)


def with_our_keys(given: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The keys that have an effect, by their present names, and notes. Any other unknown key stays, to be refused."""
    renamed, notes = _EARLIER_NAMES if "core_freq" in given else {}, []
    if not renamed and _is(given, "icnt_type", "booksim2") and given.get("icnt_config_path"):
        renamed = {"icnt_config_path": "booksim_config_path"}
        notes += ["icnt_config_path is taken as the booksim_config_path."] * ("booksim_config_path" not in given)
    kept = {key if renamed.get(key, key) in given else renamed[key]: value for key, value in given.items()}
    is_banked = _is(given, "dram_type", "ramulator2")
    unused = {key for key in SIMPLE_DRAM_KEYS if is_banked and not _is(given, key, str(_DEFAULTS[key]))}
    if ignored := [key for key in kept if key in _WITHOUT_EFFECT | unused or _is_misspelt_log_key(key)]:
        notes.append(f"These keys of the hardware file have no effect: {', '.join(ignored)}.")
    return {key: value for key, value in kept.items() if key not in ignored}, notes


def _is(given: Mapping[str, Any], key: str, word: str) -> bool:
    return str(given.get(key)).strip().lower() == word


def pytorchsim_defaults(settings: Mapping[str, Any]) -> dict[str, Any]:
    clock = settings.get("core_freq_mhz", _DEFAULTS["core_freq_mhz"])
    simple_dram = {"dram_freq_mhz": clock} if settings.get("dram_type") == "simple" else {}
    return {"icnt_injection_ports_per_core": 1, "l2d_hit_latency": 1, **simple_dram}


def within_risc_v(settings: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The changes that make a register that is too long shorter, with as many more vector units; and notes."""
    lanes, bits = (settings.get(key, _DEFAULTS[key]) for key in ("vpu_num_lanes", "vpu_vector_length_bits"))
    if (excess := lanes * bits // VLEN_BITS[-1]) <= 1:
        return {}, []
    note = (
        f"{lanes} lanes of {bits} bits exceed RISC-V's longest vector, so vpu_vector_length_bits is modelled as "
        f"{bits // excess}, with {'twice' if excess == 2 else f'{excess} times'} the vector units."
    )
    units = {key: excess * settings.get(key, _DEFAULTS[key]) for key in _VECTOR_UNITS}
    return units | {"vpu_vector_length_bits": bits // excess}, [note]
