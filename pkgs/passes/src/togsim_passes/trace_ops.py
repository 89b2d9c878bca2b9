"""The ops that carry timing from one pass to the next, and the names that they share."""

USES = "togsim.uses"
TILE_PREFIX = "tile_"

DMA = "togsim.dma"
USES_REGION = "togsim.uses_region"
RUN_TILE = "togsim.run_tile"
MEMORY_BARRIER = "togsim.memory_barrier"
