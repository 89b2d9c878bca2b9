"""Reads a Hugging Face config. No code of a model's own is ever run."""

import difflib
import json
import re
import tempfile
from pathlib import Path
from typing import Any

import transformers
from transformers.utils.hub import cached_file

from togsim_target import Error

_SIZES = ("num_hidden_layers", "hidden_size", "num_attention_heads", "vocab_size")
# How alike two keys are if one is taken for a misspelling of the other.
_LIKENESS = 0.8
# Where multimodal configs of other libraries keep their text model.
_TEXT_KEYS = ("text_config", "llm_config", "language_config")
_QUANTISATION_KEYS = ("quantization_config", "quantization", "compression_config")
_MODELOPT_FILE = "hf_quant_config.json"
_FORMAT_IN_NAME = re.compile(r"\b((nv|mx)?fp[48]|int[48]|awq|gptq|w[48]a(4|8|16))\b", re.IGNORECASE)


def load_config(name: str) -> Any:
    """The config in a JSON file, in a model's folder, or on the Hugging Face hub."""
    path = Path(name).expanduser()
    path = path / "config.json" if path.is_dir() else path
    if not path.exists() and (path.suffix == ".json" or name.startswith((".", "/", "~"))):
        raise Error(f"{path}: no such file; give a config.json, its folder, or a model's name on the hub")
    try:
        if path.exists():
            beside = path.with_name(_MODELOPT_FILE) if path.name == "config.json" else None
            config = _from_settings(str(path), json.loads(path.read_bytes()), beside)
        else:
            config = _from_settings(name, transformers.PreTrainedConfig.get_config_dict(name)[0], _on_hub(name))
    except Error:
        raise
    except json.JSONDecodeError as error:
        raise Error(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except Exception as error:
        raise Error(f"{name}: cannot load this config: {brief(error)}") from error
    claim = _FORMAT_IN_NAME.search(path.parent.name if path.name == "config.json" else path.name)
    config.named_format = claim[0] if claim and not config.shipped_quantisation else None
    return config


def _on_hub(name: str) -> Path | None:
    try:
        return Path(cached_file(name, _MODELOPT_FILE) or "")
    except OSError:
        return None


def _from_settings(name: str, settings: Any, beside: Path | None) -> Any:
    if not isinstance(settings, dict) or not isinstance(settings.get("model_type"), str):
        raise Error(f'{name}: a config needs a "model_type", such as "llama"')
    quantisation = _quantisation(name, settings, beside)
    settings = _in_transformers_terms(name, {key: settings[key] for key in settings if key not in _QUANTISATION_KEYS})
    # The loader takes only UTF-8 without a byte order mark.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(settings))
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    config.name_or_path, config.shipped_quantisation = "", quantisation
    text = config.get_text_config()
    _refuse_misspelt_sizes(name, settings if text is config else settings.get("text_config") or {}, text)
    return config


def _quantisation(name: str, settings: dict[str, Any], beside: Path | None) -> dict[str, Any] | None:
    """NVIDIA's Model Optimizer may keep its settings in a file of their own."""
    places = [settings, *(settings[key] for key in _TEXT_KEYS if isinstance(settings.get(key), dict))]
    if beside and beside.exists():
        try:
            places.append({"quantization": json.loads(beside.read_bytes())["quantization"]})
        except (ValueError, KeyError, TypeError):
            raise Error(f'{beside}: it must be JSON with the key "quantization"') from None
    found = next((place[key] for place in places for key in _QUANTISATION_KEYS if place.get(key)), None)
    if found is not None and not isinstance(found, dict):
        raise Error(f"{name}: quantization_config must be an object, and is {found!r:.40}")
    return found and found.get("quantization", found)


def _in_transformers_terms(name: str, settings: dict[str, Any]) -> dict[str, Any]:
    """A type that only the model's own code knows becomes that of transformers' class of the same name."""
    kind, settings = settings["model_type"], {key: value for key, value in settings.items() if key != "auto_map"}
    inner = next((key for key in _TEXT_KEYS if isinstance(settings.get(key), dict)), None)
    if kind in transformers.CONFIG_MAPPING:
        return settings
    classes = [each for each in settings.get("architectures") or () if isinstance(each, str)]
    for each in classes:
        if config_class := getattr(getattr(transformers, each, None), "config_class", None):
            return settings | {"model_type": config_class.model_type, "shipped_type": kind}
    if inner and "model_type" in settings[inner]:
        return _in_transformers_terms(name, settings[inner]) | {"shipped_type": kind}
    raise Error(
        f"{name}: cannot load this config: transformers has no model of type {kind}"
        f"{''.join(f' and no class {each}' for each in classes)}, and no code of a model's own is run"
    )


def _refuse_misspelt_sizes(name: str, settings: dict[str, Any], config: Any) -> None:
    """transformers ignores a key that it does not know, and gives the one that was meant its default."""
    kind = type(config)
    defaults, aliases = kind().to_dict(), kind.attribute_map
    given = {aliases.get(key, key) for key in settings}
    absent = [key for key in defaults if key not in given and not key.endswith("token_id")]
    sizes = [key for key in (aliases.get(size, size) for size in _SIZES) if key in absent]
    for key, value in settings.items():
        if type(value) is int and aliases.get(key, key) not in defaults and not key.endswith(("token_id", "theta")):
            meant = difflib.get_close_matches(key, absent, 1, _LIKENESS) or difflib.get_close_matches(key, sizes, 1, 0)
            # An older spelling may have been read after all, or may agree with the default.
            if meant and not hasattr(kind, key) and getattr(config, meant[0]) != value:
                raise Error(
                    f"{name}: a {kind.model_type} config has no {key}, and the file leaves {meant[0]} at its default "
                    f"of {defaults[meant[0]]}. Give {meant[0]}, or remove {key}"
                )


def brief(error: Exception) -> str:
    return " ".join(str(error).split())[:300]
