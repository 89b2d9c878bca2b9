"""Runs PyTorch's operator database on the NPU, and counts the ops that pass, are refused, are wrong and crash."""

import argparse
import multiprocessing
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from fnmatch import fnmatchcase
from pathlib import Path

import togsim
from tools.conformance import database, results
from tools.conformance.judge import judge
from tools.conformance.results import Outcome, Verdict

type Key = tuple[str, str]


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="conformance", description=__doc__)
    parser.add_argument("ops", nargs="*", default=["*"], metavar="OP", help="names or shell patterns; by default, all")
    parser.add_argument("--suite", action="append", choices=database.SUITES, help="by default, float32 and int32")
    parser.add_argument(
        "--samples", type=int, default=3, help="calls of each op, besides an empty and a one-element one"
    )
    parser.add_argument("--large", action="store_true", help="enlarge the samples to 131,072 elements or more")
    parser.add_argument("--target", default="small8", help="a preset or a YAML file")
    parser.add_argument("--jobs", type=int, default=1, help="worker processes")
    parser.add_argument("--results", type=Path, help="a file to which each outcome is added as it arrives")
    parser.add_argument("--resume", action="store_true", help="skip what the results file has as passed")
    parser.add_argument("--docs", type=Path, help="a Markdown page whose tables are replaced")
    options = parser.parse_args(arguments)
    if min(options.samples, options.jobs) < 1:
        parser.error("--samples and --jobs must be at least 1")
    if options.resume and not options.results:
        parser.error("--resume needs --results")
    if options.docs and not options.docs.is_file():
        parser.error(f"--docs: there is no file {options.docs}")
    if options.results and (options.results.is_dir() or not options.results.parent.is_dir()):
        parser.error(f"--results: {options.results} must be a file in a folder that exists")
    try:
        togsim.load_target(options.target)
    except togsim.Error as error:
        parser.error(str(error))
    options.suite = list(dict.fromkeys(options.suite or database.SUITES[:2]))
    for pattern in options.ops:
        if not any(fnmatchcase(name, pattern) for suite in options.suite for name in database.names(suite)):
            parser.error(f"no op matches {pattern!r}; names are like add, div.floor_rounding and nn.functional.relu")
    return options


def _judged(keys: Sequence[Key], options: argparse.Namespace) -> Iterator[tuple[Key, Outcome]]:
    """Each thread has a worker process of its own, so the death of one is the outcome of just one entry."""
    local = threading.local()

    def in_worker(key: Key) -> tuple[Key, Outcome]:
        if not hasattr(local, "worker"):
            local.worker = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            return key, local.worker.submit(judge, *key, options.samples, options.target, options.large).result()
        except BrokenProcessPool:
            del local.worker
            return key, Outcome(Verdict.CRASHED, "the process died")
        except Exception as error:
            return key, Outcome(Verdict.CRASHED, f"{type(error).__name__}: {error}")

    threads = ThreadPoolExecutor(options.jobs)
    try:
        yield from (future.result() for future in as_completed([threads.submit(in_worker, key) for key in keys]))
    finally:
        threads.shutdown(cancel_futures=True)


def main(arguments: Sequence[str]) -> int:
    """Exits with 1 if any op is wrong or crashes."""
    options = _parse(arguments)
    keys = [
        (name, suite)
        for suite in options.suite
        for name in database.names(suite)
        if any(fnmatchcase(name, pattern) for pattern in options.ops)
    ]
    settled = (Verdict.PASSED, Verdict.RANDOM)
    earlier = results.load(options.results) if options.resume else {}
    outcomes = {key: earlier[key] for key in keys if key in earlier and earlier[key].verdict in settled}
    for key, outcome in _judged([key for key in keys if key not in outcomes], options):
        outcomes[key] = outcome
        if options.results:
            results.append(options.results, *key, outcome)
        print(f"{outcome.verdict.word:8}{key[0]} {key[1]} {' '.join(outcome.detail.split())[:240]}", flush=True)
    print(results.summary(outcomes), end="")
    if options.docs:
        options.docs.write_text(results.with_tables(options.docs.read_text(), outcomes))
    return int(any(outcome.verdict >= Verdict.WRONG for outcome in outcomes.values()))


if __name__ == "__main__":
    os.chdir(os.environ.get("BUILD_WORKING_DIRECTORY", "."))
    sys.exit(main(sys.argv[1:]))
