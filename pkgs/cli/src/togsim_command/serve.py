"""The `serve` command."""

import argparse
import json
import math
import re
import sys
from collections.abc import Sequence
from itertools import count as numbers
from pathlib import Path

from togsim_command.arguments import ExitStatus, output_folder, parser_for, status_of, stdout_to_stderr, target_of
from togsim_command.language_models import add_model_options, check_model_options, count, files_read, study_of
from togsim_command.progress import Progress
from togsim_command.serving_output import NAMES, keep_files, print_summary
from togsim_serving import (
    MAX_BATCH,
    PAGE_TOKENS,
    POLICIES,
    STEP_TOKENS,
    Request,
    Settings,
    at_rate,
    load_policy,
    poisson_requests,
    read_trace,
    serve,
)

_SIZES = ("requests", "prompt_tokens", "output_tokens")
_MOST_REQUESTS = 10**7


def main(arguments: Sequence[str]) -> ExitStatus:
    parser = parser_for("serve", "Serves requests to a language model, and gives its latency and throughput.")
    add_model_options(parser)
    add = parser.add_argument
    add("--trace", type=Path, metavar="FILE.csv", help="requests, with Azure's or Vidur's columns")
    add("--rate", type=_rates, metavar="R,...", help="mean requests a second; a trace is squeezed to each rate")
    add("--requests", type=count, metavar="N", help="how many; of a trace, its first")
    add("--prompt-tokens", type=count, metavar="N", help="of each request, without a trace")
    add("--output-tokens", type=count, metavar="N", help="of each request, without a trace")
    add("--seed", type=_whole, default=0, help="for the arrivals and the replayed steps (default: 0)")
    add("--policy", default="decode_first", metavar=f"{'|'.join(POLICIES)}|FILE.py", help="(default: decode_first)")
    add("--step-tokens", type=count, metavar="N", help=f"the most tokens in a step (default: {STEP_TOKENS})")
    add(
        "--max-batch",
        "--batch",
        type=count,
        default=MAX_BATCH,
        metavar="N",
        help="the most requests at once (default: %(default)s)",
    )
    add("--replays", type=_whole, metavar="N", help="sampled steps to simulate exactly (default: up to 6)")
    add("--out", type=Path, metavar="DIR", help=f"keep {', '.join(NAMES)} there")
    add("--json", action="store_true", help="print the figures as JSON, and nothing else, on standard output")
    options = parser.parse_args(arguments)
    check_model_options(parser, options)
    if options.trace and (options.prompt_tokens or options.output_tokens):
        parser.error("a trace has its own lengths, so it takes neither --prompt-tokens nor --output-tokens")
    if not options.trace and not all(getattr(options, name) for name in ("rate", *_SIZES)):
        parser.error("give --trace, or all of --rate, --requests, --prompt-tokens and --output-tokens")
    if not options.trace and options.requests > _MOST_REQUESTS:
        parser.error(f"--requests may be at most {_MOST_REQUESTS:,}")
    return status_of(lambda: _command(options))


def _rates(text: str) -> list[float]:
    try:
        rates = [float(word) for word in text.split(",")]
    except ValueError:
        rates = [math.nan]
    if not all(0 < rate < math.inf for rate in rates):
        raise argparse.ArgumentTypeError(f"{text!r} must be requests a second above 0, as in 2.5 or 1,2,4")
    return rates


def _whole(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise argparse.ArgumentTypeError(f"{text!r} must be a whole number from 0")
    return int(text)


def _workloads(options: argparse.Namespace) -> list[list[Request]]:
    if not options.trace:
        sizes = options.requests, options.prompt_tokens, options.output_tokens
        return [poisson_requests(rate, *sizes, options.seed) for rate in options.rate]
    requests = read_trace(options.trace)[: options.requests]
    return [at_rate(requests, rate) for rate in options.rate] if options.rate else [requests]


def _command(options: argparse.Namespace) -> ExitStatus:
    target, workloads, simulations = target_of(options), _workloads(options), numbers(1)
    inputs = *files_read(options), options.trace or "", options.policy
    with stdout_to_stderr(), output_folder(options, "serve", NAMES, target, *inputs) as files, Progress() as output:
        settings = Settings(
            policy=load_policy(options.policy),
            step_tokens=options.step_tokens,
            max_batch=options.max_batch,
            page_tokens=options.page_tokens or PAGE_TOKENS,
            replays=options.replays,
            seed=options.seed,
        )
        study = study_of(options, target)
        from togsim_llm import StepCosts

        costs = StepCosts(study, lambda step: output.progress(f"Simulation {next(simulations)}: {step}", 0, 0))
        results = serve(costs, workloads, settings)
        figures = [{"rate": rate} | each.figures for rate, each in zip(options.rate or [None], results, strict=True)]
        text = json.dumps(figures if len(figures) > 1 else figures[0], indent=2)
        if files:
            files.write("serve.json", text + "\n")
            keep_files(files, results, options.rate or [None])
    if options.json:
        print(text)
    else:
        print_summary(figures, sys.stdout)
    return ExitStatus.GOOD
