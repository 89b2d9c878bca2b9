// The target's settings as the engine needs them. Ranges and consistency are checked where the target is loaded.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <stdexcept>

namespace togsim {

using Int = std::int64_t;

// Time counts core cycles. Parts on other clocks, and parts that do several things a cycle, finish at fractions of one.
using Time = double;
inline constexpr Time kForever = std::numeric_limits<Time>::infinity();

// Returns the first whole tick at or after `time`. The slack absorbs the rounding of clock ratios.
inline Int CeilTick(double time) { return static_cast<Int>(std::ceil(time - 1e-4)); }

inline Int CeilDiv(Int a, Int b) { return (a + b - 1) / b; }

// A trace or a request that the hardware could not carry out.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct ArrayConfig {
  Int count, rows, cols, slots, weight_rows_per_cycle, switch_cycles;
};

struct DmaConfig {
  Int lanes, setup_cycles, spad_rows_per_cycle, max_in_flight;
};

struct CoreConfig {
  Int launch_cycles, tile_call_cycles, dma_issue_cycles;
  ArrayConfig arrays;
  DmaConfig dma;
};

// The JEDEC timing parameters, in DRAM clocks.
struct DramTiming {
  Int bl, cl, cwl, rcd_read, rcd_write, rp, ras, rc, wr, rtp, ccd_s, ccd_l, rrd_s, rrd_l, wtr_s, wtr_l, faw, rfc, refi;
};

enum class DramModel { kSimple, kExact, kFast };

struct DramConfig {
  DramModel model;
  double clocks_per_cycle;
  Int request_bytes, channels;
  bool xor_channels;

  Int simple_latency_clocks;
  double simple_bytes_per_cycle;

  // A unit is a pseudo-channel or a rank: banks that share a data bus.
  Int units, bank_groups, banks_per_group, page_bytes;
  bool interleave_bank_groups;
  // A few columns at a time go to one unit and group, which the higher address bits permute.
  bool hash_bank_groups = false;
  // HBM has separate row and column command buses, and an ACT takes two clocks of the former.
  bool hbm;
  bool refresh;
  Int read_queue_depth, write_queue_depth;
  DramTiming timing;
};

struct InterconnectConfig {
  double cycles_per_clock;
  Int ports, latency_clocks, remote_latency_clocks, numa_groups;
};

// One channel's slice of the L2. A chip without an L2 has 0 sets.
struct CacheConfig {
  Int sets, ways, sectors_per_line, hit_cycles;
  bool lru, write_back, write_allocate;
  bool fetch_on_write_miss = false;
};

struct MemoryConfig {
  InterconnectConfig interconnect;
  CacheConfig l2;
  DramConfig dram;
};

struct Config {
  Int cores = 1;
  CoreConfig core;
  MemoryConfig memory;
};

}  // namespace togsim
