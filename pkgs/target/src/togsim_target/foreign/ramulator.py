"""Reads Ramulator 2's files of memory systems."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from togsim_target.error import Error
from togsim_target.presets import OPTIONAL_TIMING_KEYS
from togsim_target.values import convert
from togsim_target.yaml_file import read_mapping

# By standard and length, what each number of a `timing` list is. A name stands for the setting dram_NAME_clocks, two
# with a slash for both, and a dash for a number that is not used. The first is the data rate.
_ROWS = "rp ras rc wr rtp cwl"
_LPDDR5_REST = (
    "cl rcd_read/rcd_write rp rp_all ras rc wr rtp cwl ppd ccd_s ccd_l ccd_s_write ccd_l_write rrd_s rrd_l wtr_s wtr_l "
    "faw rfc - refi - wck_postamble - aad - period"
)
_LPDDR5 = (f"- bl {_LPDDR5_REST}", f"- bl bl_max {_LPDDR5_REST} - -")
_LAYOUTS = {
    "HBM2": (f"- bl cl rcd_read rcd_write {_ROWS} ccd_s ccd_l rrd_s rrd_l wtr_s wtr_l faw rfc - - refi - period",),
    "HBM3": (
        f"- bl cl rcd_read rcd_write {_ROWS} ccd_s ccd_l rrd_s rrd_l wtr_s wtr_l faw - - rfc - - - - refi - period",
        f"- bl cl rcd_read rcd_write {_ROWS} ccd_s ccd_l ccd_r rrd_s rrd_l wtr_s wtr_l rtw faw ppd rfc - - - - refi - "
        "period",
    ),
    "DDR4": (f"- bl cl rcd_read/rcd_write {_ROWS} ccd_s ccd_l rrd_s rrd_l wtr_s wtr_l faw rfc refi - period",),
    "LPDDR5": _LPDDR5,
    "LPDDR5X": _LPDDR5,
}
_BURSTS = {"HBM2": 4, "HBM3": 8, "DDR4": 8, "LPDDR5": 16, "LPDDR5X": 16}
# Above this rate in Mb/s, a device is LPDDR5X, though Ramulator has one model for both.
_FASTEST_LPDDR5 = 6400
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
    clocking = {"wck_sync_mode": ("need_sync", "always_on")}
    parts = "impl dram refresh_manager read_buffer_size write_buffer_size priority_buffer_size"
    _require_known(controller, "a controller", " ".join([parts, *_POLICIES, *_WATERMARKS]), clocking)
    # A channel of one rank refreshes as that rank does.
    whole = () if str(controller["dram"]["impl"]).upper().startswith("HBM") else ("Channel",)
    refreshing = {"scatter_interval": ("0",), "scope": ("PseudoChannel", "Rank", *whole)}
    _require_known(controller["refresh_manager"], "refresh_manager", "impl debug", refreshing)
    for part, modelled in _POLICIES.items():
        if str(controller[part]["impl"]).lower() != modelled.lower():
            raise Error(f"the {part} {controller[part]['impl']} is not modelled; use {modelled}")
        _require_known(controller[part], part, "impl", {})
    for key, level in _WATERMARKS.items():
        if float(controller.get(key, level)) != level:
            raise Error(f"{key} {controller[key]} is not modelled; use {level}")
    refresh, dram = controller["refresh_manager"]["impl"], controller["dram"]
    if refresh not in _REFRESHES:
        raise Error(f"the refresh_manager {refresh} is not modelled; use {' or '.join(_REFRESHES)}")
    return {
        **_timed_device(dram),
        "dram_wck_always_on": str(controller.get("wck_sync_mode")).lower() == "always_on",
        "dram_refresh": _REFRESHES[refresh],
        "dram_read_queue_depth": controller["read_buffer_size"],
        "dram_write_queue_depth": controller["write_buffer_size"],
    }


def _timed_device(dram: Mapping[str, Any]) -> dict[str, object]:
    standard, numbers = str(dram["impl"]).upper(), dram["timing"]
    if standard not in _LAYOUTS:
        raise Error(f"the DRAM standard {dram['impl']} is not modelled; use {', '.join(_LAYOUTS)}")
    layouts = {len(names): names for names in map(str.split, _LAYOUTS[standard])}
    if len(numbers) not in layouts:
        lengths = " or ".join(map(str, layouts))
        raise Error(f"an {standard} timing list has {lengths} numbers, and this one has {len(numbers)}")
    pairs = zip(layouts[len(numbers)], numbers, strict=True)
    timing = {name: number for names, number in pairs for name in names.split("/") if name != "-"}
    counts = [int(count) for count in dram["org"]["count"]]
    stacks = counts.pop(2) if standard == "HBM3" and len(counts) == 7 else 1
    _, units, groups, banks, rows, columns = counts
    if not standard.startswith("HBM") and units != 1:
        raise Error(f"{standard} with {units} ranks is not modelled; use one")
    request_bytes = int(dram["channel_width"]) * _BURSTS[standard] // 8
    return {
        "dram_standard": "LPDDR5X" if standard == "LPDDR5" and float(numbers[0]) > _FASTEST_LPDDR5 else standard,
        "dram_freq_mhz": round(1e6 / float(timing.pop("period"))),
        "dram_req_size_byte": request_bytes,
        "dram_pseudo_channels": units,
        "dram_stacks": stacks,
        "dram_bank_groups": stacks * groups,
        "dram_banks_per_group": banks,
        "dram_rows": rows,
        "dram_page_bytes": columns // _BURSTS[standard] * request_bytes,
        **dict.fromkeys(OPTIONAL_TIMING_KEYS, 0),
        **{f"dram_{name}_clocks": number for name, number in timing.items()},
    }
