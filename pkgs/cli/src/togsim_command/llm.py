"""The `llm` command."""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from togsim_command.arguments import ExitStatus, output_folder, parser_for, status_of, stdout_to_stderr, target_of
from togsim_command.loading import loading
from togsim_command.progress import Progress
from togsim_command.tables import Chart, print_table, to_csv, to_png

_DTYPES = {"bf16": "bfloat16", "fp16": "float16", "fp32": "float32"}
_ALIASES = {long: short for short, long in _DTYPES.items()}
_TITLES = {"prefill": ("Time to first token", "prompt, tokens"), "decode": ("Time per token", "context, tokens")}


def main(arguments: Sequence[str]) -> ExitStatus:
    parser = parser_for("llm", "Times the prefill and the decode steps of a language model, without its weights.")
    add = parser.add_argument
    add("config", help="a Hugging Face config.json, its folder, or a model's name on the hub")
    add("--batch", type=_count, default=1, help="sequences in each step (default: %(default)s)")
    add("--dtype", type=lambda name: _ALIASES.get(name, name), choices=_DTYPES, default="bf16", help="(default: bf16)")
    add("--prefill", type=_counts, metavar="N,...", help="prompt lengths, as in 512,2k")
    add("--decode", type=_counts, metavar="N,...", help="contexts of decode steps, counting the new token")
    add("--page-tokens", type=_count, metavar="N", help="page the KV cache, with this many tokens a page")
    add("--block-table", metavar="shuffled|sequential|FILE.json", help="where the pages lie (default: shuffled)")
    add("--out", type=Path, metavar="DIR", help="keep llm.csv, llm.png and each step's report there")
    add("--json", action="store_true", help="print the rows as JSON, and nothing else, on standard output")
    options = parser.parse_args(arguments)
    if options.block_table and not options.page_tokens:
        parser.error("--block-table needs --page-tokens")
    if not options.prefill and not options.decode:
        options.prefill, options.decode = [512], [512, 1024, 2048]
    return status_of(lambda: _command(options))


def _count(text: str) -> int:
    match = re.fullmatch(r"([1-9]\d{0,8})([kK]?)", text.strip())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} must be a count from 1, as in 512 or 2k")
    return int(match[1]) * (1024 if match[2] else 1)


def _counts(text: str) -> list[int]:
    return [_count(word) for word in text.split(",")]


def _command(options: argparse.Namespace) -> ExitStatus:
    target, rows = target_of(options), []
    with loading():
        import torch

        from togsim_llm import ORDERS, Server, Study, load_config, model_without_weights
    dtype = getattr(torch, _DTYPES[options.dtype])
    steps = [("prefill", n, n) for n in options.prefill or ()] + [("decode", 1, n) for n in options.decode or ()]
    names = ["llm.csv", "llm.png", *(f"{phase}_{context}.json" for phase, _, context in steps)]
    with (
        stdout_to_stderr(),
        output_folder(options, "llm", names, target, options.config) as files,
        Progress() as output,
    ):
        server = Server(model_without_weights(load_config(options.config), dtype), options.page_tokens)
        study = Study(server, target, options.batch, options.block_table or ORDERS[0], options.allow_host_ops)
        # A block table that is too short should be refused now, not after the shorter steps.
        study.pages(max(context for _, _, context in steps))
        for phase, tokens, context in steps:
            output.progress(f"Timing {phase} at {context:,} tokens", 0, 0)
            report = study.step(tokens, context)
            rows.append({"phase": phase} | study.row(tokens, context, report))
            if files:
                files.write(f"{phase}_{context}.json", report.to_json() + "\n")
        if files:
            files.write("llm.csv", to_csv(rows))
            files.write("llm.png", to_png(_charts(rows, f"{target.name}, batch {options.batch}")))
    if options.json:
        print(json.dumps(rows, indent=2))
    else:
        print_table(rows, sys.stdout)
    return ExitStatus.GOOD


def _charts(rows: Sequence[dict[str, Any]], label: str) -> list[Chart]:
    points = {phase: [(row["context"], row["time_ms"]) for row in rows if row["phase"] == phase] for phase in _TITLES}
    return [Chart(*_TITLES[phase], "milliseconds", {label: points[phase]}) for phase in _TITLES if points[phase]]
