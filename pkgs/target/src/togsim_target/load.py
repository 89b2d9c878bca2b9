"""Builds a `Target` from a preset or a YAML file, and then overrides."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from attrs import fields_dict

from togsim_target.consistency import SIMPLE_DRAM_KEYS, problems
from togsim_target.error import Error
from togsim_target.foreign import pytorchsim
from togsim_target.foreign.booksim import NETWORK_KEYS, read_booksim
from togsim_target.foreign.paths import advice, locate, moved_note
from togsim_target.foreign.ramulator import read_ramulator
from togsim_target.foreign.scalesim import read_scalesim
from togsim_target.presets import DRAM_PRESETS, OPTIONAL_TIMING_KEYS, PRESETS
from togsim_target.target import Target
from togsim_target.values import convert, suggestion, unknown_keys
from togsim_target.yaml_file import read_mapping

_FOREIGN_PATH_KEYS = ("ramulator_config_path", "booksim_config_path")
_PATH_KEYS = (*_FOREIGN_PATH_KEYS, "codegen_external_mapping_file", "energy_table")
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
    "dram_stacks",
    "dram_wck_always_on",
)
# What every version has written in a saved target.
_SAVED_DEVICE_KEYS = {*_DEVICE_KEYS} - {*OPTIONAL_TIMING_KEYS, "dram_stacks", "dram_wck_always_on"}
# A file that describes only a memory or a network stands for this preset with that part.
_CHIP_AROUND_A_PART = "tpuv3"
# An override of the key on the left makes the base's value of those on the right stale.
_SUPERSEDES = {
    "vpu_spad_size_kb_per_lane": ("core_spad_size_kb",),
    "dram_bandwidth_gbps_total": ("dram_bandwidth_gbps_per_channel",),
    "dram_bandwidth_gbps_per_channel": ("dram_bandwidth_gbps_total",),
    "dram_preset": ("ramulator_config_path",),
    "ramulator_config_path": ("dram_preset",),
    "booksim_config_path": NETWORK_KEYS,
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
        target = Target(**_with_network(_derive(_override(base, _layer(further, Path(), where, {}))), where))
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
        if path.is_absolute() and not os.path.isdir(path.parent):
            raise Error(
                f"target {name!r} is no file, and this machine has no such folder. If the path is another machine's or "
                f"a container's, put {path.name} in {path.parent}, or correct the path"
            )
        raise Error(
            f"target {name!r} is no file and none of the presets {', '.join(PRESETS)}.{suggestion(name, PRESETS)}"
        )
    return {"name": path.stem} | _read(path, name)


def _read(path: Path, place: str) -> dict[str, Any]:
    if path.suffix.lower() == ".cfg":
        return read_scalesim(path)
    if path.suffix.lower() == ".icnt":
        return _around({"icnt_type": "booksim2", "booksim_config_path": path}, "network", place)
    given, lines = read_mapping(path)
    if "memory_system" in given:
        return _around({"ramulator_config_path": path}, "memory", place)
    has_their_defaults = pytorchsim.has_pytorchsim_defaults(given)
    if not has_their_defaults and path.suffix.lower() != ".json":
        return _layer(given, path.parent, place, lines)
    # A saved target has those keys too. It leaves nothing out and has nothing to spare, so it means what it did.
    given, notes = pytorchsim.with_our_keys(given)
    settings = _layer(given, path.parent, place, lines)
    changes, more = pytorchsim.within_risc_v(settings)
    defaults = pytorchsim.pytorchsim_defaults(settings) if has_their_defaults else {}
    return _noted(defaults | settings | changes, [*notes, *more])


def _around(part: Mapping[str, object], kind: str, place: str) -> dict[str, Any]:
    note = f"The file describes only a {kind}, so the rest of the chip is the preset {_CHIP_AROUND_A_PART}."
    return _noted({**PRESETS[_CHIP_AROUND_A_PART], **_layer(part, Path(), place, {})}, [note])


def _noted(settings: dict[str, Any], notes: Iterable[str]) -> dict[str, Any]:
    return settings | {"file_notes": tuple(dict.fromkeys((*settings.get("file_notes", ()), *notes)))}


def _with_network(settings: dict[str, Any], place: str) -> dict[str, Any]:
    """A target holds its network, so that it needs no file afterwards. Settings that are given beside the file win."""
    if settings["icnt_type"] != "booksim2" or settings["icnt_network"] or not settings["booksim_config_path"]:
        return settings
    try:
        read = read_booksim(Path(settings["booksim_config_path"]), settings["dram_req_size_byte"])
    except Error as error:
        raise Error(f"{place}: booksim_config_path: {error}") from None
    return _noted(
        settings | {key: settings[key] or read[key] for key in NETWORK_KEYS if read}, read.get("file_notes", ())
    )


def _layer(given: Mapping[str, object], folder: Path, place: str, lines: Mapping[str, int]) -> dict[str, Any]:
    """Checked settings, above those of the DRAM device that they name."""

    def located(key: str, error: object) -> Error:
        return Error(f"{place}:{lines[key]}: {error}" if key in lines else f"{place}: {error}")

    given = {key: value for key, value in given.items() if key not in _RETIRED_KEYS}
    if unknown := unknown_keys(given, lines):
        raise located(*unknown)
    settings: dict[str, Any] = {}
    for key, value in given.items():
        try:
            settings[key] = convert(key, value)
        except Error as error:
            raise located(key, error) from None
    # Only a file may have come from another machine, and only other simulators' files are looked for elsewhere.
    hints = {key: advice(settings[key], folder) for key in _FOREIGN_PATH_KEYS if lines and settings.get(key)}
    for key in _PATH_KEYS:
        if named := settings.get(key):
            settings[key] = locate(named, folder, elsewhere=key in hints)
            settings = _noted(settings, notes) if (notes := moved_note(key, named, settings[key])) else settings
    if (
        hints.get(key := "booksim_config_path")
        and settings.get("icnt_type") == "booksim2"
        and not settings.get("icnt_network")
    ):
        raise located(key, f"{key}: {settings[key]}: no such file{hints[key]}")
    if "plugins" in settings:
        settings["plugins"] = tuple(dict.fromkeys(locate(path, folder) for path in settings["plugins"]))
    preset, file = settings.get("dram_preset"), settings.get("ramulator_config_path")
    if preset and file:
        raise located("dram_preset", "dram_preset and ramulator_config_path both name a DRAM device; keep one")
    if preset:
        device = {key: _DEFAULTS[key] for key in _DEVICE_KEYS} | dict(DRAM_PRESETS[preset])
        return {"dram_type": "ramulator2"} | device | settings
    # A saved `to_dict()` has the device written out, and loads where the file it came from is absent.
    if file and settings.get("dram_type") != "simple" and not settings.keys() >= _SAVED_DEVICE_KEYS:
        try:
            return {"dram_type": "ramulator2"} | read_ramulator(Path(file)) | settings
        except Error as error:
            key = "ramulator_config_path"
            raise located(key, f"{key}: {error}{hints.get(key, '')}") from None
    return settings


def _override(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    stale = {old for key, olds in _SUPERSEDES.items() if overrides.get(key) for old in olds}
    if overrides.get("core_spad_size_kb"):
        stale.add("vpu_spad_size_kb_per_lane")
    if "vpu_num_lanes" in overrides and "vpu_spad_size_kb_per_lane" in base:
        stale.add("core_spad_size_kb")
    if overrides.get("dram_type") == "ramulator2":
        stale.update(SIMPLE_DRAM_KEYS)
    # A note no longer holds once a setting that it names has changed.
    changed = {*overrides, *stale}
    notes = tuple(note for note in base.get("file_notes", ()) if changed.isdisjoint(re.findall(r"\w+_\w+", note)))
    return {key: value for key, value in base.items() if key not in stale} | {"file_notes": notes} | overrides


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
