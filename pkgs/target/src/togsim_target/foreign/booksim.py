"""Reads BookSim's network files: a butterfly of one stage, which is a crossbar, and `anynet`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from togsim_target.error import Error
from togsim_target.foreign.paths import advice, locate, moved_note
from togsim_target.network import parse_network
from togsim_target.values import convert
from togsim_target.yaml_file import read_text

NETWORK_KEYS = ("icnt_network", "icnt_router_cycles", "icnt_flit_bytes")
# The stages of a router, with BookSim's defaults.
_STAGES = {"routing_delay": 1, "vc_alloc_delay": 1, "sw_alloc_delay": 1, "st_prepare_delay": 0, "st_final_delay": 1}
_SETTING = re.compile(r"(\w+)[^\S\n]*=[^\S\n]*((?:(?![^\S\n]+\w+[^\S\n]*=)[^;\n])*)")


def read_booksim(path: Path, request_bytes: int) -> dict[str, Any]:
    """The settings of a network of routers, or none for a crossbar."""
    text = re.sub(r"(//|#).*", "", "\n".join(read_text(path).splitlines()))
    config = {key.lower(): value.strip().rstrip(",").strip("'\"") for key, value in _SETTING.findall(text)}
    try:
        if _count(config, "subnets", 1) != 1:
            raise Error("only one subnet is modelled")
        topology, stages = config.get("topology", "torus").lower(), config.get("n", "2")
        if topology == "anynet":
            return _anynet(config, path.parent)
        if topology != "fly" or stages != "1":
            raise Error(
                f"the topology {topology} with n = {stages} is not modelled; list its links as an anynet, or use a "
                "single-stage butterfly (topology = fly, n = 1), or icnt_type: simple"
            )
        if _count(config, "flit_size", request_bytes) < request_bytes:
            raise Error(f"a butterfly is modelled only if its flit_size holds a request of {request_bytes} bytes")
    except Error as error:
        raise Error(f"{path}: {error}") from None
    return {}


def _count(config: Mapping[str, str], key: str, default: int) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", value := config.get(key, str(default))):
        raise Error(f"{key} is {value!r}, but must be a whole number")
    return int(value)


def _anynet(config: Mapping[str, str], folder: Path) -> dict[str, Any]:
    if (routing := config.get("routing_function", "min")).lower() != "min":
        raise Error(f"the routing_function {routing} is not modelled; use min")
    if _count(config, "use_map", 0):
        raise Error("use_map is not modelled; set it to 0, and number the cores' ports first and then the channels")
    if not (named := config.get("network_file")):
        raise Error("an anynet needs a network_file")
    file = locate(named, folder, elsewhere=True)
    try:
        text = read_text(Path(file))
    except Error as error:
        raise Error(f"network_file: {error}{advice(named, folder)}") from None
    try:
        network = parse_network(text)
    except Error as error:
        raise Error(f"network_file: {file}: {error}") from None
    stages = {key: _count(config, key, default) for key, default in _STAGES.items()}
    # A speculative router allocates its channel and its switch at the same time.
    overlap = min(stages["vc_alloc_delay"], stages["sw_alloc_delay"]) if _count(config, "speculative", 0) else 0
    values = (str(network), max(1, sum(stages.values()) - overlap), _count(config, "flit_size", 0))
    settings = {key: convert(key, value) for key, value in zip(NETWORK_KEYS, values, strict=True)}
    return settings | {"file_notes": tuple(moved_note("network_file", named, file))}
