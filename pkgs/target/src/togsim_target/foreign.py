"""Reads the Ramulator 2 and BookSim files that a hardware file may point to."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from togsim_target.error import Error
from togsim_target.presets import TIMING_KEYS
from togsim_target.values import convert
from togsim_target.yaml_file import read_mapping, read_text

# For each standard: the length of its `timing` list, the place of each of TIMING_KEYS in it, and its prefetch.
_LAYOUTS = {
    "HBM2": (24, (*range(1, 19), 21), 4),
    "HBM3": (28, (*range(1, 18), 20, 25), 8),
    "DDR4": (21, (1, 2, 3, 3, *range(4, 19)), 8),
}
_POLICIES = {"scheduler": "FRFCFS", "row_policy": "Open", "addr_mapper": "RoBaRaCoCh"}
_WATERMARKS = {"wr_low_watermark": 0.2, "wr_high_watermark": 0.8}
_REFRESHES = {"AllBank": True, "NoRefresh": False}


def read_ramulator(path: Path) -> dict[str, Any]:
    """The DRAM settings that a Ramulator 2.1 file describes."""
    config, _ = read_mapping(path)
    try:
        system = config["memory_system"]
        return {key: convert(key, value) for key, value in (_device(system["controllers"]) | _channels(system)).items()}
    except Error as error:
        raise Error(f"{path}: {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
        problem = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        raise Error(f"{path}: not a Ramulator 2.1 file with `org` and `timing` written out: {problem}") from None


def _require_known(section: Mapping[str, Any], name: str, read: str, fixed: Mapping[str, tuple[str, ...]]) -> None:
    """`read` lists the keys that are modelled or cannot change a result. The `fixed` ones must have such a value."""
    for key, value in section.items():
        if key in fixed and str(value).lower() not in (each.lower() for each in fixed[key]):
            raise Error(f"{key} {value} of {name} is not modelled; use {' or '.join(fixed[key])}")
        if key not in fixed and key not in read.split() and value:
            raise Error(f"{key} of {name} is not modelled; remove it")


def _channels(system: Mapping[str, Any]) -> dict[str, object]:
    """Each controller is a channel. A pass-through mapper leaves the channels to the simulator around Ramulator."""
    mapper, count = system.get("channel_mapper") or {}, len(system["controllers"])
    _require_known(
        system, "memory_system", "channel_mapper controllers", {"impl": ("GenericDRAM",), "clock_ratio": ("1",)}
    )
    mappers = ("CacheLineInterleave", "PassThroughChannelMapper")
    _require_known(mapper, "channel_mapper", "", {"impl": mappers, "interleave_bits": ("0",)})
    if mapper.get("impl") == mappers[0]:
        return {"dram_channels": count, "dram_channel_map": "linear"}
    return {"dram_channels": count} if count > 1 else {}


def _device(controllers: list[dict[str, Any]]) -> dict[str, object]:
    controller = controllers[0]
    if any(other != controller for other in controllers):
        raise Error("its controllers differ, and all channels must be alike")
    parts = "impl dram refresh_manager read_buffer_size write_buffer_size priority_buffer_size"
    _require_known(controller, "a controller", " ".join([parts, *_POLICIES, *_WATERMARKS]), {})
    refreshing = {"scatter_interval": ("0",), "scope": ("PseudoChannel", "Rank")}
    _require_known(controller["refresh_manager"], "refresh_manager", "impl debug", refreshing)
    for part, modelled in _POLICIES.items():
        if controller[part]["impl"] != modelled:
            raise Error(f"the {part} {controller[part]['impl']} is not modelled; use {modelled}")
        _require_known(controller[part], part, "impl", {})
    for key, level in _WATERMARKS.items():
        if float(controller.get(key, level)) != level:
            raise Error(f"{key} {controller[key]} is not modelled; use {level}")
    refresh, dram = controller["refresh_manager"]["impl"], controller["dram"]
    if refresh not in _REFRESHES:
        raise Error(f"the refresh_manager {refresh} is not modelled; use {' or '.join(_REFRESHES)}")
    if dram["impl"] not in _LAYOUTS:
        raise Error(f"the DRAM standard {dram['impl']} is not modelled; use {', '.join(_LAYOUTS)}")
    length, places, prefetch = _LAYOUTS[dram["impl"]]
    if len(dram["timing"]) != length:
        raise Error(f"an {dram['impl']} timing list has {length} numbers, and this one has {len(dram['timing'])}")
    _, units, groups, banks, rows, columns = (int(count) for count in dram["org"]["count"])
    if dram["impl"] == "DDR4" and units != 1:
        raise Error(f"DDR4 with {units} ranks is not modelled; use one")
    request_bytes = int(dram["channel_width"]) * prefetch // 8
    return {
        "dram_standard": dram["impl"],
        "dram_freq_mhz": round(1e6 / float(dram["timing"][-1])),
        "dram_req_size_byte": request_bytes,
        "dram_pseudo_channels": units,
        "dram_bank_groups": groups,
        "dram_banks_per_group": banks,
        "dram_rows": rows,
        "dram_page_bytes": columns // prefetch * request_bytes,
        "dram_refresh": _REFRESHES[refresh],
        "dram_read_queue_depth": controller["read_buffer_size"],
        "dram_write_queue_depth": controller["write_buffer_size"],
        **{key: dram["timing"][place] for key, place in zip(TIMING_KEYS, places, strict=True)},
    }


def check_booksim(path: Path, request_bytes: int) -> None:
    """Accepts the one BookSim network that is a crossbar: a butterfly of one stage that moves a request a flit."""
    text = re.sub(r"(//|#).*", "", read_text(path))
    config = dict(re.findall(r"(\w+)\s*=\s*([^\s;]+)", text))
    topology, stages = config.get("topology", "torus"), config.get("n", "2")
    if topology != "fly" or stages != "1":
        raise Error(
            f"{path}: the topology {topology} with n = {stages} is not modelled; "
            "use a single-stage butterfly (topology = fly, n = 1), or icnt_type: simple"
        )
    flit = config.get("flit_size", str(request_bytes))
    if not flit.isdecimal() or int(flit) < request_bytes or config.get("subnets", "1") != "1":
        raise Error(f"{path}: only one subnet whose flit_size holds a request of {request_bytes} bytes is modelled")
