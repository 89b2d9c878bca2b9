"""Reads a Hugging Face config, and makes its model without weights."""

import difflib
import json
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers

from togsim_target import Error

_SIZES = ("num_hidden_layers", "hidden_size", "num_attention_heads", "vocab_size")
# How alike two keys are if one is taken for a misspelling of the other.
_LIKENESS = 0.8


def load_config(name: str) -> Any:
    """The config in a JSON file, in a model's folder, or on the Hugging Face hub. No code of the hub's is run."""
    path = Path(name).expanduser()
    path = path / "config.json" if path.is_dir() else path
    if not path.exists() and (path.suffix == ".json" or name.startswith((".", "/", "~"))):
        raise Error(f"{path}: no such file; give a config.json, its folder, or a model's name on the hub")
    try:
        config = (
            _from_file(path)
            if path.exists()
            else transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        )
    except Error:
        raise
    except json.JSONDecodeError as error:
        raise Error(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except Exception as error:
        raise Error(f"{name}: cannot load this config: {_brief(error)}") from error
    text = config.get_text_config()
    if any(getattr(each, key, None) for each in (config, text) for key in ("quantization_config", "quantization")):
        raise Error(f"{name}: quantised weights are not modelled. Remove quantization_config to time it in --dtype")
    if getattr(text, "kv_lora_rank", None):
        raise Error(f"{name}: latent attention (kv_lora_rank) is not modelled; its cache would be timed far too large")
    return config


def _from_file(path: Path) -> Any:
    settings = json.loads(path.read_bytes())
    if not isinstance(settings, dict) or "model_type" not in settings:
        raise Error(f'{path}: a config needs a "model_type", such as "llama"')
    # The loader takes only UTF-8 without a byte order mark.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(settings))
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    text = config.get_text_config()
    _refuse_misspelt_sizes(path, settings if text is config else settings.get("text_config") or {}, type(text))
    return config


def _refuse_misspelt_sizes(path: Path, settings: dict[str, Any], kind: Any) -> None:
    """transformers ignores a key that it does not know, and gives the one that was meant its default."""
    defaults, aliases = kind().to_dict(), kind.attribute_map
    given = {aliases.get(key, key) for key in settings}
    absent = [key for key in defaults if key not in given and not key.endswith("token_id")]
    sizes = [key for key in (aliases.get(size, size) for size in _SIZES) if key in absent]
    for key, value in settings.items():
        if type(value) is int and aliases.get(key, key) not in defaults and not key.endswith(("token_id", "theta")):
            meant = difflib.get_close_matches(key, absent, 1, _LIKENESS) or difflib.get_close_matches(key, sizes, 1, 0)
            if meant:
                raise Error(
                    f"{path}: a {kind.model_type} config has no {key}, and the file leaves {meant[0]} at its default "
                    f"of {defaults[meant[0]]}. Give {meant[0]}, or remove {key}"
                )


def model_without_weights(config: Any, dtype: torch.dtype) -> Any:
    try:
        with torch.device("meta"):
            return transformers.AutoModelForCausalLM.from_config(config, dtype=dtype, trust_remote_code=False)  # type: ignore[no-untyped-call]
    except Exception as error:
        raise Error(f"transformers makes no causal language model of this config: {_brief(error)}") from error


def _brief(error: Exception) -> str:
    return " ".join(str(error).split())[:300]
