"""Refuses a run with values that the host's memory cannot hold, before the kernel's OOM killer ends it."""

import re
import resource
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from togsim_graph_ir import Graph, lifetimes_of
from togsim_target import Error

# Less than this is not worth the look.
_SMALL_BYTES = 64 << 20


def require_memory(needed_bytes: int, purpose: str) -> None:
    if needed_bytes > _SMALL_BYTES and needed_bytes > (free_bytes := min(_limits(), default=needed_bytes)):
        raise Error(
            f"{purpose} needs {needed_bytes / 2**30:,.1f} GiB of the host's memory, and {free_bytes / 2**30:,.1f} GiB "
            "is free. Use mode 'timing' (--mode timing), which holds no values, or a smaller batch"
        )


def require_memory_for(graph: Graph) -> None:
    """The inputs and constants exist already. Each other buffer takes memory only while it is live."""
    given = set(graph.given)
    changes: Counter[int] = Counter()
    for name, lifetime in lifetimes_of(graph).items():
        if name not in given:
            changes[lifetime.first] += graph.buffers[name].size_bytes
            changes[lifetime.last + 1] -= graph.buffers[name].size_bytes
    live = accumulate(changes[index] for index in range(len(graph.steps)))
    peak, source = max(zip(live, (step.origin.source for step in graph.steps), strict=True), default=(0, ""))
    require_memory(peak, f"{source}: computing the values here")


def _limits() -> Iterator[int]:
    """What the machine, the process's limit and each control group around it leave free."""
    yield from (1024 * size for size in _numbers("/proc/meminfo", "MemAvailable"))
    if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        yield from (limit - 1024 * size for size in _numbers("/proc/self/status", "VmSize"))
    groups = re.findall(r"^(?:0:|\d+:(memory)):/(.*)$", _text("/proc/self/cgroup"), re.MULTILINE)
    for controller, path in groups:
        limit_file, used = ("memory.limit_in_bytes", "total_rss") if controller else ("memory.max", "anon")
        for group in (Path(path), *Path(path).parents):
            folder = Path("/sys/fs/cgroup", controller, group)
            if (most := _text(folder / limit_file).strip()).isdecimal():
                yield from (int(most) - size for size in _numbers(folder / "memory.stat", used))


def _numbers(file: str | Path, key: str) -> list[int]:
    return [int(number) for number in re.findall(rf"^{key}:?\s+(\d+)", _text(file), re.MULTILINE)]


def _text(file: str | Path) -> str:
    with suppress(OSError):
        return Path(file).read_text(encoding="utf-8", errors="replace")
    return ""
