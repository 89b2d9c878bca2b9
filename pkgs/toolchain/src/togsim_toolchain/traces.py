"""Builds kernels' traces for the timing engine, many to a library, and loads each once."""

import tempfile
from collections.abc import Iterable
from itertools import batched
from pathlib import Path

from togsim_runtime import Trace
from togsim_toolchain import llvm
from togsim_toolchain.cache import Cache
from togsim_toolchain.keys import digest

# Starting the compiler takes as long as ten traces. A change to one kernel builds its whole library again.
_TRACES_PER_LIBRARY = 64
# By their source. A library stays loaded for the life of the process.
_loaded: dict[bytes, Trace] = {}


def load_traces(sources: Iterable[bytes], cache: Cache) -> list[Trace]:
    sources = list(sources)
    for some in batched(dict.fromkeys(source for source in sources if source not in _loaded), _TRACES_PER_LIBRARY):
        library = cache.call(llvm.build_traces, some)
        # The loader takes a path, and a private copy cannot change under it as a file in the cache could.
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, f"{digest(library)}.so")
            path.write_bytes(library)
            _loaded.update({source: Trace(path, llvm.trace_entry(number)) for number, source in enumerate(some)})
    return [_loaded[source] for source in sources]
