"""Makes the text model of a config, without weights."""

import copy
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from togsim_llm.config import brief
from togsim_target import Error

_DRAFT_LAYERS = ("num_nextn_predict_layers", "mtp_num_hidden_layers", "num_mtp_layers")


class _WithHead(nn.Module):
    """A text model that transformers has only within a multimodal one, with that one's output projection."""

    def __init__(self, model: Any, is_tied: bool) -> None:
        super().__init__()
        self.model, self.config, self.device = model, model.config, model.device
        self.lm_head = nn.Linear(model.config.hidden_size, model.config.vocab_size, bias=False, dtype=model.dtype)
        if is_tied:
            self.lm_head.weight = model.get_input_embeddings().weight

    def set_attn_implementation(self, name: str) -> None:
        self.model.set_attn_implementation(name)

    def forward(self, tokens: Tensor, logits_to_keep: slice | Tensor = slice(None), **options: Any) -> Any:
        return SimpleNamespace(logits=self.lm_head(self.model(tokens, **options).last_hidden_state[:, logits_to_keep]))


def model_without_weights(config: Any, dtype: torch.dtype) -> Any:
    if getattr(config, "is_encoder_decoder", False):
        raise Error(f"a {config.model_type} model has an encoder and cross-attention, which are not modelled")
    text, options = copy.deepcopy(config.get_text_config()), {"dtype": dtype, "trust_remote_code": False}
    is_inner = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING and type(text) is not type(config)
    try:
        with torch.device("meta"):
            if is_inner and type(text) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
                is_tied = any(getattr(each, "tie_word_embeddings", False) for each in (config, text))
                return _WithHead(transformers.AutoModel.from_config(text, **options), is_tied)  # type: ignore[no-untyped-call]
            return transformers.AutoModelForCausalLM.from_config(text, **options)  # type: ignore[no-untyped-call]
    except Exception as error:
        raise Error(f"transformers makes no causal language model of this config: {brief(error)}") from error


def config_notes(config: Any) -> Iterator[str]:
    """What `model_without_weights` assumes or leaves out."""
    text = config.get_text_config()
    if shipped := getattr(config, "shipped_type", None):
        yield f"The {shipped} config is timed as transformers' {config.model_type} model. Its own code is not run."
    if text is not config:
        yield f"Only the text model of this {config.model_type} config is timed, and only its weights take DRAM."
    if any(getattr(text, key, 0) for key in _DRAFT_LAYERS):
        yield "The layers for multi-token prediction are left out, so a decode step gives one token."
