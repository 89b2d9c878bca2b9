// The target's settings as the engine needs them. Ranges and consistency are checked where the target is loaded.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <vector>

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
  bool output_stationary = false;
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
  // Only some standards have these. One that is 0 adds no constraint, or is the same as its ordinary kind above.
  Int bl_max = 0, rp_all = 0, ppd = 0, rtw = 0, ccd_s_write = 0, ccd_l_write = 0, ccd_r = 0, aad = 0, wck_postamble = 0;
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
  // LPDDR5 sends an ACT as two commands, and starts its data clock with another unless that is always on.
  bool lpddr = false, data_clock_always_on = false;
  // Neighbouring bank groups lie in different stacks of dies.
  Int stacks = 1;
  bool refresh;
  Int read_queue_depth, write_queue_depth;
  DramTiming timing;
};

// One direction of a link. The vertices are the nodes and then the routers, and `clocks` includes a router that it
// leaves.
struct Link {
  Int from, to, clocks;
};

struct InterconnectConfig {
  double cycles_per_clock;
  Int ports, latency_clocks, remote_latency_clocks, numa_groups;
  Int cores = 1;
  // The rest describe a network of routers. A crossbar has no links.
  std::vector<Link> links = {};
  Int data_flits = 1;                // in a packet that carries a request's bytes
  std::vector<Int> partitions = {};  // of each core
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
