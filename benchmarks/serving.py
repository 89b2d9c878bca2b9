"""`serve` on a whole trace, such as Azure's, which is not part of the repository."""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import python
from benchmarks.row import Row
from examples import resnet18

_COMMAND = ("-c", "import sys, togsim_command; sys.exit(togsim_command.main())", "serve", "--target=tpuv6e", "--json")
_MINUTE_SECONDS = 60
_FASTER = 2


def serving(trace: Path) -> Iterator[Row]:
    config = str(Path(resnet18.__file__).with_name("llama3_8b.json"))
    with tempfile.TemporaryDirectory() as cache:
        options: list[str] = []
        for case, minutes in (("empty cache", 10), (f"again at {_FASTER} times the rate", 1)):
            start = time.perf_counter()
            printed = python(*_COMMAND, config, f"--trace={trace}", *options, environment={"TOGSIM_CACHE_DIR": cache})
            seconds, served = time.perf_counter() - start, json.loads(printed)
            name, replay = f"{served['requests']:,} requests to Llama-3-8B on tpuv6e, {case}", served["replay"]
            yield Row("`serve` over a minute, wall", name, seconds, _MINUTE_SECONDS, high=minutes)
            steps = f"The mean of {len(replay['steps'])} replayed steps"
            yield Row("Its table's error over 5%", steps, 100 * replay["mean_error"], 5, high=1, unit="%")
            options = [f"--rate={_FASTER * served['arrivals_per_s']}"]
