"""The extension module that cc/bindings/module.cc defines. Simulating releases the GIL; use an engine on one thread."""

from collections.abc import Iterable, Sequence
from typing import Any, TypedDict, type_check_only

import numpy as np
from numpy.typing import NDArray

from togsim_runtime.engine import Staging
from togsim_target import TileCost

ON_CHIP_BASE: int
TRACE_ABI: int

class EngineError(Exception):
    """A trace asked for what the hardware cannot do, a library did not load, or a setting is missing."""

class TraceLibrary:
    def __init__(self, path: bytes, entry: str) -> None: ...
    @property
    def abi(self) -> int: ...

class CorePart:
    """One core's part of a launch. The arguments are unsigned 64-bit words."""

    def __init__(self, core: int, arguments: Sequence[int], offsets: NDArray[np.int64] | None) -> None: ...

@type_check_only
class UnitCycles(TypedDict):
    busy: float
    stalled: dict[str, float]

class Engine:
    def __init__(self, settings: dict[str, object]) -> None: ...
    def keep_resident(self, address: int, size_bytes: int) -> None: ...
    def start(
        self,
        trace: TraceLibrary,
        parts: Sequence[CorePart],
        tiles: Iterable[TileCost],
        scalar_cycles: Sequence[int],
        start_cycle: int,
        extra_launch_cycles: int,
        track_spans: int,
        staging: Staging,
        partition_cores: int,
    ) -> None:
        """Starts a launch on free cores. The engine keeps what it needs of the arguments until the launch ends."""
    def forget_prefetch_destinations(self) -> None: ...
    def resume(self, milliseconds: int) -> tuple[int, dict[str, Any]] | None:
        """Runs until a launch ends, and returns its first core and its counters; or None after about that long."""
    def unit_times(self, core: int) -> dict[str, UnitCycles]:
        """Returns each unit's cycles in the core's last launch. They may be fractions."""
    def tile_calls(self, core: int) -> list[int]:
        """Returns how often each compute tile ran in the core's last launch."""
    def tracks(self, core: int) -> dict[str, NDArray[np.float64]]:
        """Returns the spans of the core's last launch, for each track that has any."""
    @property
    def failed_core(self) -> int | None:
        """After `resume` has raised, the core whose trace failed, if that is known."""

def replay_dram(settings: dict[str, object], addresses: NDArray[np.int64], writes: NDArray[np.bool_]) -> int: ...
