"""The core's address space. DRAM is a separate one, which only the DMA engine reaches."""

CODE_BASE = 0x1000_0000
SPAD_BASE = 0x4000_0000
