"""Runs seeded random programs on random targets, compares them with eager PyTorch, and shrinks each failure."""

import argparse
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import torch

from tools.fuzz.campaign import run_seeds
from tools.fuzz.trial import Verdict
from tools.fuzz.worker import Worker

_PROGRESS_EVERY = 100


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="fuzz", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first seed; each program has the next (default: 0)")
    parser.add_argument("--count", type=int, default=100, help="how many programs (default: 100)")
    parser.add_argument("--jobs", type=int, default=1, help="how many run at once (default: 1)")
    parser.add_argument("--shrink", type=int, default=40, help="the most runs to spend on a failure (default: 40)")
    parser.add_argument("--out", type=Path, default=Path("fuzz_failures"), help="the folder for failing model files")
    arguments = parser.parse_args(argv)
    if min(arguments.count, arguments.jobs) < 1 or min(arguments.seed, arguments.shrink) < 0:
        parser.error("--count and --jobs must be positive, and --seed and --shrink must not be negative")
    return arguments


def main(argv: Sequence[str]) -> int:
    arguments = _parse(argv)
    out = Path(os.environ.get("BUILD_WORKING_DIRECTORY", "."), arguments.out)
    seeds = iter(range(arguments.seed, arguments.seed + arguments.count))
    verdicts: list[Verdict] = []
    torch.set_num_threads(1)

    def job(_: int) -> None:
        with closing(Worker()) as worker:
            for verdict in run_seeds(seeds, worker.attempt, out, arguments.shrink):
                verdicts.append(verdict)
                if len(verdicts) % _PROGRESS_EVERY == 0:
                    print(f"{len(verdicts)} of {arguments.count}", file=sys.stderr)

    # No kernel of these is wanted again, so they stay out of the user's cache.
    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(arguments.jobs) as pool:
        os.environ["TOGSIM_CACHE_DIR"] = cache
        try:
            list(pool.map(job, range(arguments.jobs)))
        finally:
            # After an interrupt, the other jobs find no seed left.
            for _ in seeds:
                pass
    counts = Counter(verdicts)
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict))
    return int(any(verdict.is_failure for verdict in counts))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
