"""Runs one token through a model, to learn what state its layers keep, and refuses any that is not modelled."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor

from togsim_llm.attention import cached_attention
from togsim_llm.config import brief
from togsim_llm.groups import override
from togsim_llm.kv_cache import KVCache
from togsim_llm.latent import LatentAttention
from togsim_serving import Reach
from togsim_target import Error

_ATTENTION, _SURVEY = "togsim_cached", "togsim_survey"
# What a layer of each of transformers' types keeps.
_STATES = {
    "full_attention": ("attention",),
    "sliding_attention": ("attention",),
    "chunked_attention": ("attention",),
    "linear_attention": ("scan",),
    "hybrid": ("attention", "scan"),
    "hybrid_sliding": ("attention", "scan"),
    "conv": ("convolution",),
    "mlp": (),
    "moe": (),
}
_KNOWN_TENSORS = {"s_aux", "position_ids", "cache_position"}


def survey(model: Any, mixers: Sequence[Any]) -> list[Any]:
    """Gives each attention module its `kv_cache`, and returns those modules. The mixers get their states on the way."""
    config = model.config.get_text_config()
    kinds = getattr(config, "layer_types", None) or ["full_attention"] * getattr(config, "num_hidden_layers", 1)
    if unknown := sorted(set(kinds) - _STATES.keys()):
        raise _refusal(config, f"its layers of {', '.join(unknown)} are not modelled")
    for module in model.modules():
        if hasattr(module, "expand_kv"):
            override(module, LatentAttention)
    expected = Counter(state for kind in kinds for state in _STATES[kind])
    attention = _Surveyor(config, kinds, model.device).run(model, has_attention="attention" in expected)
    scans = sum(any(state.is_scan for state in mixer.states) for mixer in mixers)
    if len(attention) != expected["attention"]:
        raise _refusal(config, "its attention cannot be replaced")
    if (scans, len(mixers) - scans) != (expected["scan"], expected["convolution"]):
        raise _refusal(config, "its recurrent layers are none of Mamba, Mamba-2 and the gated delta rule")
    return attention


def _refusal(config: Any, reason: str) -> Error:
    return Error(
        f"a {config.model_type} model cannot be given a KV cache here: {reason}. "
        "Write its step in a model file, and time that with --mode timing"
    )


class _Surveyor:
    def __init__(self, config: Any, kinds: Sequence[str], device: torch.device) -> None:
        self._config, self._kinds = config, kinds
        self._token = torch.zeros(1, 1, dtype=torch.int64, device=device)
        self._keys: dict[Any, Tensor] = {}
        self._windows: set[int] = set()

    def run(self, model: Any, has_attention: bool) -> list[Any]:
        transformers.AttentionInterface.register(_SURVEY, self._attention)
        transformers.AttentionMaskInterface.register(_SURVEY, self._mask)
        transformers.AttentionInterface.register(_ATTENTION, cached_attention)
        if has_attention:
            model.set_attn_implementation(_SURVEY)
            if self._config._attn_implementation != _SURVEY:
                return []
        try:
            with torch.no_grad(), self._token.device:
                model(self._token, attention_mask=self._token + 1, position_ids=self._token, use_cache=False)
        except Error:
            raise
        except Exception as error:
            raise _refusal(self._config, f"it fails on one token ({brief(error)})") from error
        if has_attention:
            model.set_attn_implementation(_ATTENTION)
        return list(self._keys)

    def _mask(self, local_size: int | None = None, **_: object) -> Tensor | None:
        """Some models give their window only to the function that makes the mask, which here is one key for each."""
        self._windows.add(local_size or 0)
        return self._token.new_empty(1, 1, 1, local_size) if local_size else None

    def _attention(self, module: Any, query: Tensor, key: Tensor, value: Tensor, *mask: Any, **options: Any) -> Any:
        config, (mask,) = self._config, mask or (options.pop("attention_mask", None),)
        if not getattr(module, "is_causal", True) or options.get("is_causal") is False:
            raise Error(f"a {config.model_type} model attends in both directions, so it has no prefill or decode step")
        extras = [name for name, option in options.items() if isinstance(option, Tensor) and name not in _KNOWN_TENSORS]
        if extras or (isinstance(mask, Tensor) and mask.shape[-1] not in self._windows):
            raise _refusal(config, f"its attention takes {', '.join(extras) or 'a mask'} of its own")
        if module in self._keys:
            raise _refusal(config, "several of its layers share one attention module")
        size = options.get("sliding_window") or (mask.shape[-1] if isinstance(mask, Tensor) else None)
        is_chunked = "chunked_attention" in self._kinds and self._kinds[module.layer_idx] == "chunked_attention"
        module.is_latent = isinstance(module, LatentAttention)
        entries = [torch.cat([key, value], -1)] if module.is_latent else [key, value]
        # A later layer may attend over an earlier one's keys and values.
        owner = next((other for other, keys in self._keys.items() if keys is key), None)
        module.writes_cache = owner is None
        module.kv_cache = (
            owner.kv_cache if owner else KVCache(Reach(chunk=size) if is_chunked else Reach(size), entries)
        )
        self._keys[module] = key
        width = module.v_head_dim if module.is_latent else value.shape[-1]
        return query.new_zeros(1, 1, query.shape[1], width), None
