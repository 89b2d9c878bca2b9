// The contract between a kernel's trace and the timing engine. It includes nothing, so a trace builds without a libc.
//
// A trace library exports `togsim_trace_abi`, an int equal to TOGSIM_TRACE_ABI, and `togsim_trace`, a togsim_trace_fn.
// The trace makes the calls below in program order. The core is in order: a call takes effect once the one before it
// has released the core.
#pragma once

#define TOGSIM_TRACE_ABI 1

// From this address on, the far side of a transfer is a tensor in the scratchpad, and not in DRAM.
#define TOGSIM_ON_CHIP_BASE (1LL << 56)

typedef long long togsim_int;

enum { TOGSIM_DMA_STORE = 1, TOGSIM_DMA_ACCUMULATE = 2, TOGSIM_DMA_INDIRECT = 4, TOGSIM_DMA_ASYNC = 8 };

// One DMA instruction. Axes run outermost first, and positions outside [low, high) on any axis touch no DRAM.
typedef struct {
  togsim_int address;  // DRAM byte address of position (0, 0, 0, 0), which may itself be masked
  togsim_int extent[4];
  togsim_int low[4];
  togsim_int high[4];
  togsim_int stride[4];  // in elements; zero repeats an element, and a negative one walks backwards
  togsim_int element_bytes;
  togsim_int lane_axis;
  togsim_int flags;
  togsim_int region;         // the scratchpad region that a load writes or a store reads
  togsim_int offset_region;  // the region of the offset tile, or -1
  togsim_int shared_axes;    // bit i: the offsets do not vary along axis i
  togsim_int tag;            // what a barrier names to wait for this transfer
  togsim_int idle_lanes;     // of each row of the scratchpad
} togsim_transfer;

// Regions and tags are small non-negative numbers, local to one launch.
typedef struct {
  void* engine;
  void (*dma)(void* engine, const togsim_transfer* transfer);
  void (*uses)(void* engine, togsim_int region, togsim_int writes);
  void (*compute)(void* engine, togsim_int tile);
  void (*memory_barrier)(void* engine, togsim_int tag);
  togsim_int (*read)(void* engine, togsim_int region);
} togsim_host;

// `arguments` are the kernel's: the DRAM address of each buffer.
typedef void togsim_trace_fn(const togsim_host* host, const togsim_int* arguments);

// Queues a transfer. Unless it is TOGSIM_DMA_ASYNC, the core waits for it.
static inline void togsim_dma(const togsim_host* host, togsim_transfer transfer) { host->dma(host->engine, &transfer); }

// Says that the next compute tile reads a region, or (writes != 0) writes it.
static inline void togsim_uses(const togsim_host* host, togsim_int region, togsim_int writes) {
  host->uses(host->engine, region, writes);
}

// Runs the kernel's compute tile of this number.
static inline void togsim_compute(const togsim_host* host, togsim_int tile) { host->compute(host->engine, tile); }

// Stalls the core until every transfer queued so far with this tag has completed.
static inline void togsim_memory_barrier(const togsim_host* host, togsim_int tag) {
  host->memory_barrier(host->engine, tag);
}

// Gives the number that the machine code read from a region at this point.
static inline togsim_int togsim_read(const togsim_host* host, togsim_int region) {
  return host->read(host->engine, region);
}
