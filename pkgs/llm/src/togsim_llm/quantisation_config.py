"""Reads the `quantization_config` that each quantising tool writes."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from attrs import evolve

from togsim_llm.formats import EVERY_LINEAR, FORMATS, HEAD, Format, Scheme
from togsim_target import Error

type _Settings = Mapping[str, Any]

_IGNORING = ("modules_to_not_convert", "ignored_layers", "ignore", "exclude_modules")


def _refusal(what: str, option: str = "--weights") -> Error:
    return Error(f"quantization_config: {what} is not modelled. Give {option} to time the model in another format")


def scheme_of(settings: _Settings) -> Scheme:
    method = str(settings.get("quant_method") or ("modelopt" if "quant_algo" in settings else "")).lower()
    if method not in _METHODS:
        raise _refusal(f"the method {method!r:.40}" if method else "a format without a quant_method")
    try:
        scheme = _METHODS[method](settings)
        lists = [settings[key] for key in _IGNORING if settings.get(key) is not None]
        if not all(isinstance(each, list) for each in lists):
            raise TypeError("the modules that it leaves out must be a list")
        scheme = evolve(scheme, ignored=(*scheme.ignored, *(name for each in lists for name in each)))
        for pattern in (*scheme.ignored, *(each for patterns, _ in scheme.rules for each in patterns)):
            re.compile(pattern[3:] if pattern.startswith("re:") else "")
    except (AttributeError, KeyError, TypeError, ValueError, re.error) as error:
        raise Error(f"quantization_config: cannot read it as {method}: {type(error).__name__}: {error}") from None
    return scheme


def cache_type_of(settings: _Settings) -> str | None:
    """fp8 or int8, if the checkpoint was calibrated for such a KV cache."""
    given = settings.get("kv_cache_scheme") or settings.get("kv_cache_quant_algo")
    if isinstance(given, dict):
        given = f"{str(given.get('type', 'int')).replace('float', 'fp')}{given.get('num_bits', 8)}"
    if given and str(given).lower() not in ("fp8", "int8"):
        raise _refusal(f"a KV cache in {given!s:.40}", "--kv-dtype")
    return str(given).lower() if given else None


def _everywhere(each: Format) -> Scheme:
    return Scheme(((EVERY_LINEAR, each),))


def _size(value: object) -> int:
    if type(value) is not int or value < 1:
        raise ValueError(f"{value!r} is no size of a group")
    return value


def _integers(bits: object, group: object, has_zero_points: bool) -> Format:
    if bits not in (4, 8):
        raise _refusal(f"an integer of {bits!r:.40} bits")
    return Format(f"int{bits}", None if group in (None, -1) else _size(group), has_zero_points=has_zero_points)


def _fp8(settings: _Settings) -> Scheme:
    rows, group = map(_size, blocks) if (blocks := settings.get("weight_block_size")) else (1, None)
    return _everywhere(Format("fp8", group, rows or 1, narrow_activations=True))


def _awq(settings: _Settings) -> Scheme:
    bits, group = settings.get("bits", settings.get("w_bit", 4)), settings.get("q_group_size", 128)
    return _everywhere(_integers(bits, settings.get("group_size", group), bool(settings.get("zero_point", True))))


def _gptq(settings: _Settings) -> Scheme:
    def read(given: _Settings) -> Format:
        return _integers(given["bits"], given.get("group_size", 128), not given.get("sym", True))

    special, usual = settings.get("dynamic") or {}, read(settings)
    own = [
        ((f"re:{key.removeprefix('+:')}",), read({**settings, **special[key]})) for key in special if key[:2] != "-:"
    ]
    chosen = tuple(name for names in settings.get("modules_in_block_to_quantize") or () for name in names)
    ignored = [f"re:{key[2:]}" for key in special if key[:2] == "-:"] + [HEAD] * (not settings.get("lm_head"))
    reorders = settings.get("desc_act") and usual.group and not settings.get("static_groups")
    note = "The checkpoint has desc_act. Putting each matmul's inputs in the order of its groups is taken to be free."
    return Scheme((*own, (chosen or EVERY_LINEAR, usual)), tuple(ignored), (note,) if reorders else ())


def _compressed_format(group: _Settings) -> Format:
    weights = group["weights"]
    bits, size, strategy = weights["num_bits"], weights.get("group_size"), weights.get("strategy")
    size = None if strategy in ("channel", "tensor") else size
    if weights.get("type", "int") == "int":
        each = _integers(bits, size, not weights.get("symmetric", True))
    elif bits == 4 and size in (16, 32):
        each = FORMATS["nvfp4" if size == 16 else "mxfp4"]
    elif bits != 8:
        raise _refusal(f"a float of {bits!r:.40} bits in groups of {size!r:.40}")
    elif strategy == "block":
        rows, size = map(_size, weights["block_structure"])
        each = Format("fp8", size, rows)
    else:
        each = Format("mxfp8" if size == 32 else "fp8", size and _size(size))
    return evolve(each, narrow_activations=bool(group.get("input_activations")))


def _compressed_tensors(settings: _Settings) -> Scheme:
    if (settings.get("sparsity_config") or {}).get("format", "dense") != "dense":
        raise _refusal("its sparsity_config")
    if settings.get("transform_config"):
        raise _refusal("its transform_config")
    groups = [each for each in (settings.get("config_groups") or {}).values() if each.get("weights")]
    return Scheme(tuple((tuple(each.get("targets") or EVERY_LINEAR), _compressed_format(each)) for each in groups), ())


def _modelopt(settings: _Settings) -> Scheme:
    algorithm = str(settings.get("quant_algo")).upper()
    if algorithm not in _ALGORITHMS:
        raise _refusal(f"the quant_algo {algorithm:.40}")
    each = _ALGORITHMS[algorithm]
    return _everywhere(evolve(each, group=each.group and _size(settings.get("group_size") or each.group)))


_ALGORITHMS = {
    "FP8": Format("fp8", narrow_activations=True),
    "FP8_PER_CHANNEL_PER_TOKEN": Format("fp8", narrow_activations=True),
    "FP8_PB_WO": Format("fp8", 128, 128),
    "MXFP8": Format("mxfp8", 32, narrow_activations=True),
    "NVFP4": Format("nvfp4", 16, narrow_activations=True),
    "W4A16_NVFP4": FORMATS["nvfp4"],
    "W4A16_AWQ": FORMATS["int4"],
}
_METHODS: Mapping[str, Callable[[_Settings], Scheme]] = {
    "fp8": _fp8,
    "fbgemm_fp8": _fp8,
    "awq": _awq,
    "gptq": _gptq,
    "compressed-tensors": _compressed_tensors,
    "compressed_tensors": _compressed_tensors,
    "mxfp4": lambda _: _everywhere(FORMATS["mxfp4"]),
    "nvfp4": lambda _: _everywhere(_ALGORITHMS["NVFP4"]),
    "modelopt": _modelopt,
    "modelopt_fp4": lambda settings: _modelopt({"quant_algo": "NVFP4", **settings}),
}
