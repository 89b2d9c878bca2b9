"""A language model as a server runs it: a step reads and writes the KV cache, and picks the next token."""

import json
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from togsim_llm.attention import ContiguousCache, PagedCache, cached_attention
from togsim_target import Error

_ATTENTION = "togsim_cached"


def load_config(name: str) -> Any:
    """The config in a JSON file, in a model's folder, or on the Hugging Face hub. No code of the hub's is run."""
    path = Path(name).expanduser()
    path = path / "config.json" if path.is_dir() else path
    if not path.exists() and (path.suffix == ".json" or name.startswith((".", "/", "~"))):
        raise Error(f"{path}: no such file; give a config.json, its folder, or a model's name on the hub")
    try:
        if not path.exists():
            return transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        settings = json.loads(path.read_bytes())
        if not isinstance(settings, dict) or "model_type" not in settings:
            raise Error(f'{path}: a config needs a "model_type", such as "llama"')
        return transformers.AutoConfig.for_model(**settings)
    except Error:
        raise
    except json.JSONDecodeError as error:
        raise Error(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except Exception as error:
        raise Error(f"{name}: cannot load this config: {_brief(error)}") from error


def model_without_weights(config: Any, dtype: torch.dtype) -> Any:
    try:
        with torch.device("meta"):
            return transformers.AutoModelForCausalLM.from_config(config, dtype=dtype, trust_remote_code=False)  # type: ignore[no-untyped-call]
    except Exception as error:
        raise Error(f"transformers makes no causal language model of this config: {_brief(error)}") from error


def _brief(error: Exception) -> str:
    return " ".join(str(error).split())[:300]


class _Survey(nn.Module):
    """Stands in for a cache, to learn what a layer would keep in it."""

    def write(self, keys: Tensor, values: Tensor, slots: Tensor | None) -> None:
        self.kept, self.slots = (keys, values), slots

    def attend(self, query: Tensor, *_: object, **extras: object) -> Tensor:
        return query.new_zeros(*query.shape[:-1], self.kept[1].shape[-1])


class Server(nn.Module):
    """Takes over the model's attention. With `page_tokens` the cache is paged, and is allocated by a block table."""

    def __init__(self, model: Any, page_tokens: int | None = None) -> None:
        super().__init__()
        self.model = model.eval()
        self.page_tokens = page_tokens
        self.vocabulary: int = model.config.get_text_config().vocab_size
        self._layers = _attention_layers(model)
        _mark_decoder_layers(model, {attention for attention, _ in self._layers})

    def allocate(self, batch: int, context: int, block_table: Tensor | None = None) -> Tensor | None:
        """Gives each layer an empty cache for sequences of that length. Returns each token's slot in a paged one."""
        if self.page_tokens is None or block_table is None:
            for layer, kept in self._layers:
                layer.kv_cache = ContiguousCache(*(x.new_zeros(batch, x.shape[1], context, x.shape[3]) for x in kept))
            return None
        tokens = (int(block_table.max()) + 1) * self.page_tokens
        for layer, kept in self._layers:
            layer.kv_cache = PagedCache(*(x.new_zeros(x.shape[1], tokens, x.shape[3]) for x in kept))
        slots = block_table[:, :, None] * self.page_tokens + torch.arange(self.page_tokens)
        return slots.flatten(1)[:, :context].contiguous()

    def logits(self, tokens: Tensor, positions: Tensor, slots: Tensor | None) -> Tensor:
        """For the token after `tokens`, which end the sequences in the cache."""
        output = self.model(tokens, position_ids=positions, use_cache=False, logits_to_keep=1, cache_slots=slots)
        logits: Tensor = output.logits[:, -1]
        return logits

    def forward(self, tokens: Tensor, positions: Tensor, slots: Tensor | None) -> Tensor:
        return self.logits(tokens, positions, slots).argmax(-1)


def _mark_decoder_layers(model: nn.Module, attention: set[nn.Module]) -> None:
    """Makes each layer a compile region, so that those that do the same are traced and lowered once."""
    stacks = (module for module in model.modules() if isinstance(module, nn.ModuleList))
    layers = [layer for stack in stacks for layer in stack if not attention.isdisjoint(layer.modules())]
    for kind in dict.fromkeys(type(layer) for layer in layers):
        forward = torch.compiler.nested_compile_region(kind.forward, max_reuse_entries=len(layers))
        marked = type(kind.__name__, (kind,), {"forward": forward})
        for layer in (layer for layer in layers if type(layer) is kind):
            layer.__class__ = marked


def _attention_layers(model: Any) -> list[tuple[Any, tuple[Tensor, Tensor]]]:
    """Each attention module, with the keys and values of one token."""
    config, found = model.config.get_text_config(), []
    token = torch.zeros(1, 1, dtype=torch.int64, device=model.device)

    def survey(module: Any, *arguments: Any, **options: Any) -> Any:
        module.kv_cache = _Survey()
        result = cached_attention(module, *arguments, **options)
        if module.kv_cache.slots is token:
            found.append((module, module.kv_cache.kept))
        return result

    kinds = set(getattr(config, "layer_types", None) or ()) - {"full_attention", "sliding_attention"}
    if not kinds and model.is_backend_compatible():
        transformers.AttentionInterface.register(_ATTENTION, survey)
        model.set_attn_implementation(_ATTENTION)
        with torch.no_grad():
            model(token, position_ids=token, use_cache=False, cache_slots=token)
        transformers.AttentionInterface.register(_ATTENTION, cached_attention)
    if len(found) != config.num_hidden_layers:
        reason = f"it has layers of {', '.join(sorted(kinds))}" if kinds else "its attention cannot be replaced"
        raise Error(
            f"a {config.model_type} model cannot be given a KV cache here: {reason}. "
            "Write its step in a model file, and time that with --mode timing"
        )
    return found
