"""What `serve` prints and keeps."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TextIO

from togsim_command.tables import Chart, print_table, to_csv, to_png
from togsim_serving import Served, course_of, request_rows
from togsim_toolchain import OutputFolder

NAMES = ("serve.json", "requests.csv", "serve.png", "load.png")
_INTERVALS = 400
_LATENCIES = {"ttft_ms": "Time to first token", "tpot_ms": "Time per token"}
_RANKS = ("p50", "p99")


def print_summary(results: Sequence[Mapping[str, Any]], file: TextIO) -> None:
    """A column for each rate."""
    columns = [dict(_lines(figures)) for figures in results]
    heads = ["as traced" if each["rate"] is None else f"rate {each['rate']:g}" for each in results]
    print_table(
        [{"figure": key} | dict(zip(heads, (each[key] for each in columns), strict=True)) for key in columns[0]], file
    )
    replay, points = results[0]["replay"], results[0]["table_points"]
    if count := len(replay["steps"]):
        steps = f"{count} step{'s' * (count > 1)}"
        print(
            f"Step costs come from {points} simulations. On an exact replay of {steps}, they are off by "
            f"{replay['mean_error']:.1%} on average, and {replay['largest_error']:.1%} at most.",
            file=file,
        )
    for note in results[0]["notes"]:
        print(f"Note: {note}", file=file)


def _lines(figures: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
    yield from ((key, figures[key]) for key in ("requests", "output_tokens", "duration_s", "tokens_per_s"))
    for key in (*_LATENCIES, "latency_ms"):
        yield from ((f"{key} {rank}", "" if figures[key][rank] is None else figures[key][rank]) for rank in _RANKS)
    for key in ("joules_per_token", "busy_share", "mean_batch", "preemptions", "peak_cache_bytes", "cache_bytes"):
        yield key, figures[key]


def keep_files(files: OutputFolder, results: Sequence[Served], rates: Sequence[float | None]) -> None:
    pairs, several = list(zip(rates, results, strict=True)), len(results) > 1
    rows = [({"rate": rate} if several else {}) | row for rate, each in pairs for row in request_rows(each.run)]
    files.write("requests.csv", to_csv(rows))
    courses = {f"{rate:g} a second" if several else "": course_of(each.run, _INTERVALS) for rate, each in pairs}

    def over_time(title: str, key: str, unit: str, scale: float = 1) -> Chart:
        lines = {
            label: [(time_s, value * scale) for time_s, value in zip(course["time_s"], course[key], strict=True)]
            for label, course in courses.items()
        }
        return Chart(title, "seconds", unit, lines, marker="")

    size = results[0].figures["cache_bytes"]
    cache = over_time("Cache", "cache_bytes", f"% of {size / 2**20:,.0f} MiB", 100 / size)
    batch, queue = over_time("Batch", "batch", "requests in a step"), over_time("Queue", "waiting", "waiting requests")
    files.write("serve.png", to_png([batch, cache, queue]))
    if several:
        files.write("load.png", to_png([_under_load(key, results) for key in _LATENCIES]))


def _under_load(key: str, results: Sequence[Served]) -> Chart:
    known = [each.figures for each in results if each.figures[key]["p50"] is not None]
    lines = {rank: [(figures["tokens_per_s"], figures[key][rank]) for figures in known] for rank in _RANKS}
    return Chart(_LATENCIES[key], "output tokens a second", "milliseconds", lines)
