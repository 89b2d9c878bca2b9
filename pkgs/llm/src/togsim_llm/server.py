"""A language model as a server runs it: a step reads and writes the KV cache, and picks the next token."""

from typing import Any

import torch
import transformers
from torch import Tensor, nn

from togsim_llm.attention import ContiguousCache, PagedCache, cached_attention
from togsim_target import Error

_ATTENTION, _SURVEY = "togsim_cached", "togsim_survey"


class _Survey(nn.Module):
    """Stands in for a cache, to learn what a layer would keep in it."""

    def write(self, keys: Tensor, values: Tensor) -> None:
        self.kept = keys, values

    def attend(self, query: Tensor, *_: object, **extras: object) -> Tensor:
        return query.new_zeros(*query.shape[:-1], self.kept[1].shape[-1])


class Server(nn.Module):
    """Takes over the model's attention. With `page_tokens` the cache is paged, and is allocated by a block table."""

    def __init__(self, model: Any, page_tokens: int | None = None) -> None:
        super().__init__()
        self.model = model.eval()
        self.page_tokens = page_tokens
        self.vocabulary: int = model.config.get_text_config().vocab_size
        _fix_rotary_frequencies(model)
        self._layers = _attention_layers(model)
        self.decoder_layers = _decoder_layers(model, {attention for attention, _ in self._layers})

    def allocate(self, batch: int, context: int, block_table: Tensor | None = None) -> None:
        """Gives each layer an empty cache for sequences of that length."""
        if self.page_tokens is None or block_table is None:
            for layer, kept in self._layers:
                layer.kv_cache = ContiguousCache(*(x.new_zeros(batch, x.shape[1], context, x.shape[3]) for x in kept))
            return
        tokens = (int(block_table.max()) + 1) * self.page_tokens
        slots = block_table[:, :, None] * self.page_tokens + torch.arange(self.page_tokens)
        slots = slots.flatten(1)[:, :context].contiguous()
        for layer, kept in self._layers:
            keys, values = (x.new_zeros(x.shape[1], tokens, x.shape[3]) for x in kept)
            layer.kv_cache = PagedCache(keys, values, slots)

    def logits(self, tokens: Tensor, positions: Tensor) -> Tensor:
        """For the token after `tokens`, which end the sequences in the cache."""
        logits: Tensor = self.model(tokens, position_ids=positions, use_cache=False, logits_to_keep=1).logits[:, -1]
        return logits

    def forward(self, tokens: Tensor, positions: Tensor) -> Tensor:
        return self.logits(tokens, positions).argmax(-1)


def _fix_rotary_frequencies(model: nn.Module) -> None:
    """Some models choose them by the sequence's length. That is the host's choice, and changes no cycle."""
    for module in model.modules():
        if hasattr(module, "inv_freq") and getattr(module, "rope_type", None) in ("dynamic", "longrope"):
            vars(module)["rope_type"] = "default"


def _decoder_layers(model: nn.Module, attention: set[nn.Module]) -> list[nn.Module]:
    stacks = (module for module in model.modules() if isinstance(module, nn.ModuleList))
    return [layer for stack in stacks for layer in stack if not attention.isdisjoint(layer.modules())]


def _attention_layers(model: Any) -> list[tuple[Any, tuple[Tensor, Tensor]]]:
    """Each attention module, with the keys and values of one token."""
    config, found = model.config.get_text_config(), []
    token = torch.zeros(1, 1, dtype=torch.int64, device=model.device)

    def survey(module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, **options: Any) -> Any:
        if not getattr(module, "is_causal", True) or options.get("is_causal") is False:
            raise Error(f"a {config.model_type} model attends in both directions, so it has no prefill or decode step")
        # Some models give their window only to the function that makes the mask, which here is one key for each.
        module.kv_cache, module.kv_window = _Survey(), None if mask is None else mask.shape[-1]
        result = cached_attention(module, query, key, value, None, **options)
        found.append((module, module.kv_cache.kept))
        return result

    def window(local_size: int | None = None, **_: object) -> Tensor | None:
        return token.new_empty(1, 1, 1, local_size) if local_size else None

    kinds = set(getattr(config, "layer_types", None) or ()) - {"full_attention", "sliding_attention"}
    if not kinds:
        transformers.AttentionInterface.register(_SURVEY, survey)
        transformers.AttentionMaskInterface.register(_SURVEY, window)
        transformers.AttentionInterface.register(_ATTENTION, cached_attention)
        model.set_attn_implementation(_SURVEY)
        if config._attn_implementation == _SURVEY:
            with torch.no_grad():
                model(token, attention_mask=token, position_ids=token, use_cache=False)
            model.set_attn_implementation(_ATTENTION)
    if len(found) != config.num_hidden_layers:
        reason = f"it has layers of {', '.join(sorted(kinds))}" if kinds else "its attention cannot be replaced"
        raise Error(
            f"a {config.model_type} model cannot be given a KV cache here: {reason}. "
            "Write its step in a model file, and time that with --mode timing"
        )
    return found
