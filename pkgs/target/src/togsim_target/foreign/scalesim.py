"""Reads a SCALE-Sim configuration: one array, three SRAMs, a dataflow and a bandwidth."""

import configparser
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from togsim_target.chip import stack_bytes_for
from togsim_target.consistency import VLEN_BITS
from togsim_target.error import Error
from togsim_target.values import convert, suggestion
from togsim_target.yaml_file import read_text

_SRAMS = ("IfmapSramSzkB", "FilterSramSzkB", "OfmapSramSzkB")
_DATAFLOWS = {"ws": "weight_stationary", "os": "output_stationary"}
_LACKED_SWITCHES = ("SparsitySupport", "UseRamulatorTrace", "IfmapCustomLayout", "FilterCustomLayout")
# It counts cycles and has no clock. At this one, a cycle is a nanosecond and a byte a cycle is a GB/s.
_CLOCK_MHZ = 1000
_LANE_BITS = 256


def read_scalesim(path: Path) -> dict[str, Any]:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        # An indented line would continue the one before.
        parser.read_string("\n".join(line.strip(" \t,") for line in read_text(path).splitlines()), str(path))
    except configparser.Error as error:
        raise Error(f"{path}: not a SCALE-Sim configuration: {' '.join(error.message.split())}") from None
    config = {key: value.strip(" ,'\"") for section in parser.values() for key, value in section.items()}
    try:
        return {key: convert(key, value) for key, value in _settings(config).items()}
    except Error as error:
        raise Error(f"{path}: {error}") from None


def _text(config: Mapping[str, str], key: str) -> str:
    if key.lower() not in config:
        near = suggestion(key, config).replace("Did you mean", "Is it misspelt as")
        raise Error(f"it has no {key}.{near}")
    return config[key.lower()]


def _count(text: str, key: str) -> int:
    if not re.fullmatch(r"0*[1-9][0-9]{0,8}(\.0+)?", text.strip()):
        raise Error(f"{key} is {text!r}, but must be a whole number from 1 up, with no unit or thousands separator")
    return int(float(text))


def _settings(config: Mapping[str, str]) -> dict[str, object]:
    if (dataflow := _text(config, "Dataflow").lower()) not in _DATAFLOWS:
        named = "is (input stationary)" if dataflow == "is" else repr(dataflow)
        raise Error(f"the Dataflow {named} is not modelled; use ws (weight stationary) or os (output stationary)")
    for key in _LACKED_SWITCHES:
        if config.get(key.lower(), "false").lower() not in ("false", "no", "off", "0"):
            raise Error(f"{key} is not modelled; set it to false")
    rows, columns, *srams = (_count(_text(config, key), key) for key in ("ArrayHeight", "ArrayWidth", *_SRAMS))
    lanes = 1 << (max(rows, columns, 2) - 1).bit_length()
    bits = min(_LANE_BITS, VLEN_BITS[-1] // lanes)
    stack_kb = -(-stack_bytes_for(lanes * bits) // 1024)
    # The stack comes out of the SRAMs, unless it would take more than half of them.
    lane_kb = -(-(sum(srams) + stack_kb * (2 * stack_kb > sum(srams))) // lanes)
    memory, bandwidth = _memory(config)
    return {
        "core_freq_mhz": _CLOCK_MHZ,
        "sa_dataflow": _DATAFLOWS[dataflow],
        "sa_rows": rows,
        "sa_cols": columns,
        "vpu_num_lanes": lanes,
        "vpu_vector_length_bits": bits,
        "vpu_spad_size_kb_per_lane": lane_kb,
        "dram_type": "simple",
        "dram_channels": 1,
        "dram_freq_mhz": _CLOCK_MHZ,
        **memory,
        "file_notes": [
            f"SCALE-Sim's three SRAMs, of {srams[0]}, {srams[1]} and {srams[2]} KB, are one scratchpad of "
            f"{lanes * lane_kb} KB, which the compiler divides freely: vpu_spad_size_kb_per_lane is {lane_kb} on "
            f"{lanes} lanes, and the stack takes {stack_kb} KB.",
            bandwidth,
            f"SCALE-Sim has no clock, vector unit or latencies, so core_freq_mhz is {_CLOCK_MHZ} and the others have "
            "togsim's defaults.",
        ],
    }


def _memory(config: Mapping[str, str]) -> tuple[dict[str, object], str]:
    """The settings of DRAM, and a note."""
    mode = config.get("interfacebandwidth", "USER").upper()
    if mode == "CALC":
        return {}, (
            "InterfaceBandwidth is CALC, with which SCALE-Sim never waits for memory, so its Bandwidth is unused and "
            "dram_bandwidth_gbps_total has no limit."
        )
    if mode != "USER":
        raise Error(f"InterfaceBandwidth is {mode!r}, but must be CALC or USER")
    words = _count(_text(config, "Bandwidth"), "Bandwidth")
    ports = max(16, -(-words // 32))
    return {"dram_bandwidth_gbps_total": words, "icnt_injection_ports_per_core": ports}, (
        f"SCALE-Sim's Bandwidth of {words} words a cycle is taken as {words} bytes a cycle, which all operands share: "
        f"dram_bandwidth_gbps_total is {words}."
    )
