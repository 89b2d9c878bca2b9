"""Accuracy and speed of the two bank-level DRAM models.

Given a table of reference runs, it holds both models to the table. It then holds `fast` to `exact` on seeded patterns.
"""

import argparse
import csv
import random
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from togsim_runtime import replay_dram
from togsim_target import PRESET_NAMES, Error, Target, load_target

Stream = tuple[NDArray[np.int64], NDArray[np.bool_]]

MODELS = ("exact", "fast")
TABLE_BYTES = 1 << 30


def target_for(config: str, model: str) -> Target:
    """`config` is a chip's preset or a `dram_preset`; tables may also say hbm2_bgi, and add _noref."""
    if config in PRESET_NAMES:
        return load_target(config, {"dram_model": model})
    device = config.removesuffix("_noref")
    settings = {"dram_preset": "hbm2_lin", "dram_bank_map": "bgi"} if device == "hbm2_bgi" else {"dram_preset": device}
    return load_target("tpuv3", {**settings, "dram_refresh": device == config, "dram_model": model})


def draws(count: int) -> NDArray[np.int64]:
    state, values = 1, []
    for _ in range(count):
        state = (6364136223846793005 * state + 1442695040888963407) % (1 << 64)
        values.append(state >> 33)
    return np.array(values, np.int64)


def run_starts(pattern: str, given: Mapping[str, int], run_bytes: int, runs: int) -> NDArray[np.int64]:
    step = np.arange(runs, dtype=np.int64)
    match pattern:
        case "seq_read" | "seq_write":
            return step * run_bytes
        case "rrw":
            return step % 3 * given["gap"] + step // 3 * run_bytes
        case "strided":
            return step * given["pitch"]
        case "tiled":
            across, tile = given["pitch"] // run_bytes, step // given["height"]
            row = tile // across * given["height"] + step % given["height"]
            return row * given["pitch"] + tile % across * run_bytes
        case "gather":
            return draws(runs) % (TABLE_BYTES // run_bytes) * run_bytes
        case "hot":
            coin, index = draws(2 * runs).reshape(runs, 2).T
            size = np.where(coin % 100 < given["hot_pct"], given["hot_bytes"], TABLE_BYTES)
            return np.asarray(index % (size // run_bytes) * run_bytes)
    raise Error(f"unknown pattern {pattern!r}")


def generate(pattern: str, parameters: str, requests: int, request_bytes: int) -> Stream:
    given = {key: int(value) for key, value in (item.split("=") for item in parameters.split(";") if item)}
    run_bytes = given.get("row", given.get("chunk", request_bytes))
    within = np.arange(0, run_bytes, request_bytes)
    starts = run_starts(pattern, given, run_bytes, -(-requests // len(within)))
    writes = np.arange(len(starts)) % 3 == 2 if pattern == "rrw" else np.full(len(starts), pattern == "seq_write")
    return (starts[:, None] + within).ravel()[:requests], writes.repeat(len(within))[:requests]


def seeded_cases(count: int) -> Iterator[dict[str, str]]:
    rng = random.Random(0)
    for _ in range(count):
        row = 32 * rng.choice((1, 2, 3, 5, 8, 13, 16, 24, 49, 128))
        pattern, parameters = rng.choice(
            (
                ("rrw", f"chunk={row};gap={32 * rng.randrange(1 << 18, 1 << 23)}"),
                ("strided", f"row={row};pitch={row + 32 * rng.randrange(1, 400)}"),
                ("tiled", f"row={row};pitch={row * rng.randrange(2, 40)};height={rng.choice((8, 56, 128, 512))}"),
                ("gather", f"row={row}"),
                ("hot", f"row={row};hot_bytes={row << rng.randrange(14)};hot_pct={rng.randrange(10, 100)}"),
            )
        )
        config = rng.choice(("hbm2_xor", "hbm2_lin", "hbm2_xor_page256", "hbm2_bgi", "tpuv2", "tpuv4", "tpuv6e"))
        yield {"config": config, "pattern": pattern, "parameters": parameters, "requests": "65536"}


def compare(title: str, cases: list[dict[str, str]]) -> None:
    """A case with no `dram_cycles` takes those of `exact` as its reference."""
    print(f"\n{title}\n{'':74}{'clocks':>8}" + "".join(f"{model:>9}{'Mreq/s':>8}" for model in MODELS))
    errors: dict[str, list[float]] = defaultdict(list)
    for case in cases:
        line, reference = "", int(case.get("dram_cycles", 0))
        targets = [target_for(case["config"], model) for model in MODELS]
        stream = generate(case["pattern"], case["parameters"], int(case["requests"]), targets[0].dram_req_size_byte)
        if int(case.get("address_sum", stream[0].sum())) != stream[0].sum():
            raise Error(f"the addresses generated for {case} do not have the table's sum")
        for target in targets:
            start = time.process_time()
            clocks = replay_dram(target, *stream)
            rate = len(stream[0]) / (time.process_time() - start)
            reference = reference or clocks
            errors[target.dram_model].append(abs(clocks / reference - 1))
            line += f"{clocks / reference - 1:>+9.2%}{rate / 1e6:>8.1f}"
        print(f"{case['config']:18}{case['pattern']:11}{case['parameters']:45}{reference:>8}{line}")
    for model, values in errors.items():
        print(f"{model}: mean error {statistics.mean(values):.2%}, worst {max(values):.2%}, over {len(values)} streams")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    columns = "config, pattern, parameters, requests and dram_cycles"
    parser.add_argument("table", nargs="?", type=Path, help=f"absolute path of a CSV file with the columns {columns}")
    parser.add_argument("--seeded", type=int, default=60, metavar="N", help="how many seeded patterns to run")
    arguments = parser.parse_args()
    try:
        if arguments.table:
            rows = csv.DictReader(arguments.table.read_text(encoding="utf-8-sig").splitlines())
            # Lone requests need idle time between them, which a replay has none of. The controller's tests cover them.
            compare("Against the table", [row for row in rows if row["pattern"] != "unloaded_read_latency"])
        compare("Against exact, on seeded patterns", list(seeded_cases(arguments.seeded)))
    except (Error, OSError, KeyError, ValueError) as error:
        print(f"{arguments.table}: {error!r}; expected a CSV file with the columns {columns}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
