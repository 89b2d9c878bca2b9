"""The options that `llm` and `serve` share."""

import argparse
import re
from typing import TYPE_CHECKING

from togsim_command.loading import loading
from togsim_target import Target

if TYPE_CHECKING:
    from togsim_llm import Study

_DTYPES = {"bf16": "bfloat16", "fp16": "float16", "fp32": "float32"}
_ALIASES = {long: short for short, long in _DTYPES.items()}


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("config", help="a Hugging Face config.json, its folder, or a model's name on the hub")
    add("--dtype", type=lambda name: _ALIASES.get(name, name), choices=_DTYPES, default="bf16", help="(default: bf16)")
    add(
        "--weights", choices=("bf16", "fp8", "int8", "int4", "mxfp4", "nvfp4"), help="(default: as the config has them)"
    )
    add("--kv-dtype", choices=("bf16", "fp8", "int8"), help="(default: as the config has it, or --dtype)")
    add("--routing", default="uniform", metavar="uniform|zipf[:S]|FILE.json", help="of experts (default: uniform)")
    add("--page-tokens", type=count, metavar="N", help="gather the KV cache from pages of this many tokens")
    add("--block-table", metavar="shuffled|sequential|FILE.json", help="where the pages lie (default: shuffled)")


def check_model_options(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    if options.block_table and not options.page_tokens:
        parser.error("--block-table needs --page-tokens")


def count(text: str) -> int:
    match = re.fullmatch(r"([1-9]\d{0,8})([kK]?)", text.strip())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} must be a count from 1, as in 512 or 2k")
    return int(match[1]) * (1024 if match[2] else 1)


def files_read(options: argparse.Namespace) -> list[str]:
    return [options.config, options.routing, options.block_table or ""]


def study_of(options: argparse.Namespace, target: Target) -> "Study":
    with loading():
        from togsim_llm import ORDERS, Options, Paging, Routing, Study, load_config
    served = Options(
        dtype=_DTYPES[options.dtype],
        weights=options.weights,
        kv_dtype=options.kv_dtype,
        paging=Paging.read(options.page_tokens, options.block_table or ORDERS[0]) if options.page_tokens else None,
        routing=Routing.read(options.routing),
        allow_host_ops=options.allow_host_ops,
    )
    config = load_config(options.config)
    with loading():
        return Study(config, target, served)
