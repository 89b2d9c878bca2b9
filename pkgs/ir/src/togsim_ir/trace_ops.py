"""The names of the ops that carry timing from one pass to the next, and of the functions that the passes make."""

USES = "togsim.uses"
DMA = "togsim.dma"
USES_REGION = "togsim.uses_region"
READ_REGION = "togsim.read_region"
RUN_TILE = "togsim.run_tile"
MEMORY_BARRIER = "togsim.memory_barrier"

TILE_PREFIX = "tile_"
TRACE_ENTRY = "togsim_trace"

# The number of axes of a `togsim_transfer` in the trace ABI, and so of a `togsim.dma`.
DMA_AXES = 4
