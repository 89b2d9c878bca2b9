"""Builds a `Target` from a preset or a YAML file, and then overrides."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from attrs import fields_dict

from togsim_target.consistency import SIMPLE_DRAM_KEYS, problems
from togsim_target.error import Error
from togsim_target.foreign import read_ramulator
from togsim_target.presets import DRAM_PRESETS, PRESETS, TIMING_KEYS
from togsim_target.target import Target
from togsim_target.values import convert, suggestion
from togsim_target.yaml_file import read_mapping

_PATH_KEYS = ("ramulator_config_path", "booksim_config_path", "codegen_external_mapping_file", "energy_table")
# Stored hardware files and reports may have these, and they no longer mean anything.
_RETIRED_KEYS = ("tiling_dram",)
_DEFAULTS: Mapping[str, Any] = {key: field.default for key, field in fields_dict(Target).items()}
# What a `dram_preset` decides. Choosing one resets them all, so nothing of the previous device is left.
_DEVICE_KEYS = (
    *{key: None for preset in DRAM_PRESETS.values() for key in preset},
    "dram_bank_groups",
    "dram_banks_per_group",
    "dram_rows",
    "dram_refresh",
)
# An override of the key on the left makes the base's value of those on the right stale.
_SUPERSEDES = {
    "vpu_spad_size_kb_per_lane": ("core_spad_size_kb",),
    "dram_bandwidth_gbps_total": ("dram_bandwidth_gbps_per_channel",),
    "dram_bandwidth_gbps_per_channel": ("dram_bandwidth_gbps_total",),
    "dram_preset": ("ramulator_config_path",),
    "ramulator_config_path": ("dram_preset",),
}

type Variants = Callable[[Mapping[str, object]], Target]


def load_target(
    name_or_path: str | os.PathLike[str] | Target = "tpuv3",
    overrides: Mapping[str, object] | None = None,
    *,
    allow_plugins: bool = False,
) -> Target:
    """A preset, a YAML file or another target, with `overrides` on top. Their values may be text.

    A file's `plugins` are programs, so they need `allow_plugins`. Those in `overrides` are the caller's own choice.
    """
    return load_variants(name_or_path, overrides, allow_plugins=allow_plugins)({})


def load_variants(
    name_or_path: str | os.PathLike[str] | Target,
    overrides: Mapping[str, object] | None = None,
    *,
    allow_plugins: bool = False,
) -> Variants:
    """A function from further overrides to a target.

    Unlike a `Target`, it remembers which settings were given: a total size of the scratchpad stays as the lanes change.
    """
    if not isinstance(name_or_path, str | os.PathLike | Target):
        raise Error(f"a target is a preset's name or a YAML file's path, not {name_or_path!r}")
    if overrides is not None and not isinstance(overrides, Mapping):
        raise Error(f"overrides map settings to values, as in {{'vpu_num_lanes': 32}}; got {overrides!r}")
    if isinstance(name_or_path, Target):
        place, base = name_or_path.name, _underived(name_or_path)
    else:
        place = os.fspath(name_or_path)
        base = _base(place)
        if base.get("plugins") and not allow_plugins and "plugins" not in (overrides or {}):
            raise Error(
                f"{place}: its plugins ({', '.join(base['plugins'])}) are Python programs that would run with your "
                "rights. If you trust them, pass --allow-plugins, or allow_plugins=True to load_target"
            )
    if overrides:
        place += " with overrides"
        base = _override(base, _layer(overrides, Path(), place, {}))

    def variant(further: Mapping[str, object]) -> Target:
        where = f"{place} with overrides" if further and not overrides else place
        target = Target(**_derive(_override(base, _layer(further, Path(), where, {}))))
        for problem in problems(target):
            raise Error(f"{where}: {problem}")
        return target

    return variant


def _underived(target: Target) -> dict[str, Any]:
    """A target's settings, without those that merely follow another, so that they follow its overrides too."""
    settings = {key: getattr(target, key) for key in _DEFAULTS if key != "core_spad_size_kb"}
    leaders = {"sa_rows": target.lanes, "sa_cols": target.lanes, "icnt_freq_mhz": target.core_freq_mhz}
    return {key: value for key, value in settings.items() if key not in leaders or value != leaders[key]}


def _base(name: str) -> dict[str, Any]:
    if name in PRESETS:
        return {"name": name, **PRESETS[name]}
    path = Path(os.path.expanduser(name))
    if not os.path.isfile(path):
        raise Error(
            f"target {name!r} is no file and none of the presets {', '.join(PRESETS)}.{suggestion(name, PRESETS)}"
        )
    given, lines = read_mapping(path)
    return {"name": path.stem} | _layer(given, path.parent, name, lines)


def _layer(given: Mapping[str, object], folder: Path, place: str, lines: Mapping[str, int]) -> dict[str, Any]:
    """Checked settings, above those of the DRAM device that they name."""

    def located(key: str, error: object) -> Error:
        return Error(f"{place}:{lines[key]}: {error}" if key in lines else f"{place}: {error}")

    settings: dict[str, Any] = {}
    for key, value in given.items():
        if key in _RETIRED_KEYS:
            continue
        try:
            settings[key] = convert(key, value)
        except Error as error:
            raise located(key, error) from None
    for key in _PATH_KEYS:
        if settings.get(key):
            settings[key] = _locate(settings[key], folder)
    if "plugins" in settings:
        settings["plugins"] = tuple(dict.fromkeys(_locate(path, folder) for path in settings["plugins"]))
    preset, file = settings.get("dram_preset"), settings.get("ramulator_config_path")
    if preset and file:
        raise located("dram_preset", "dram_preset and ramulator_config_path both name a DRAM device; keep one")
    if preset:
        device = {key: _DEFAULTS[key] for key in _DEVICE_KEYS} | dict(DRAM_PRESETS[preset])
        return {"dram_type": "ramulator2"} | device | settings
    # A saved `to_dict()` has the device written out, and loads where the file it came from is absent.
    if file and settings.get("dram_type") != "simple" and not settings.keys() >= {*_DEVICE_KEYS, *TIMING_KEYS}:
        try:
            return {"dram_type": "ramulator2"} | read_ramulator(Path(file)) | settings
        except Error as error:
            raise located("ramulator_config_path", f"ramulator_config_path: {error}") from None
    return settings


def _locate(text: str, folder: Path) -> str:
    path = folder / os.path.expanduser(text.replace("\\", "/"))
    # PyTorchSim's files say ../configs/..., which holds only while their own folder keeps the name `configs`.
    moved = folder / text.removeprefix("../configs/")
    return os.path.abspath(moved if not os.path.exists(path) and os.path.exists(moved) else path)


def _override(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    stale = {old for key, olds in _SUPERSEDES.items() if overrides.get(key) for old in olds}
    if overrides.get("core_spad_size_kb"):
        stale.add("vpu_spad_size_kb_per_lane")
    if "vpu_num_lanes" in overrides and "vpu_spad_size_kb_per_lane" in base:
        stale.add("core_spad_size_kb")
    if overrides.get("dram_type") == "ramulator2":
        stale.update(SIMPLE_DRAM_KEYS)
    return {key: value for key, value in base.items() if key not in stale} | overrides


def _derive(given: dict[str, Any]) -> dict[str, Any]:
    """Fills in the settings whose default follows another setting."""
    settings = {**_DEFAULTS, **given}
    lanes, total_kb = settings["vpu_num_lanes"], given.get("core_spad_size_kb")
    if total_kb and "vpu_spad_size_kb_per_lane" not in given:
        settings["vpu_spad_size_kb_per_lane"] = max(1, total_kb // lanes)
    return settings | {
        "sa_rows": given.get("sa_rows", lanes),
        "sa_cols": given.get("sa_cols", lanes),
        "core_spad_size_kb": total_kb or lanes * settings["vpu_spad_size_kb_per_lane"],
        "icnt_freq_mhz": given.get("icnt_freq_mhz", settings["core_freq_mhz"]),
    }
