// Small machines with round numbers, so that expected cycles can be worked out by hand.
#pragma once

#include <limits>

#include "pkgs/togsim_runtime/cc/common/config.h"
#include "pkgs/togsim_runtime/src/togsim_runtime/togsim_trace.h"

namespace togsim {

inline DramConfig Hbm2(DramModel model = DramModel::kExact, Int channels = 16) {
  return {.model = model,
          .clocks_per_cycle = 1,
          .request_bytes = 32,
          .channels = channels,
          .xor_channels = true,
          .simple_latency_clocks = 100,
          .simple_bytes_per_cycle = std::numeric_limits<double>::infinity(),
          .units = 2,
          .bank_groups = 4,
          .banks_per_group = 4,
          .page_bytes = 1024,
          .interleave_bank_groups = false,
          .hbm = true,
          .refresh = true,
          .read_queue_depth = 64,
          .write_queue_depth = 64,
          .timing = {2, 13, 5, 13, 11, 13, 31, 44, 15, 5, 2, 4, 4, 4, 6, 8, 15, 329, 3666}};
}

inline DramConfig Ddr4() {
  DramConfig config = Hbm2(DramModel::kExact, 1);
  config.units = 1;
  config.hbm = false;
  config.timing = {4, 22, 16, 22, 22, 22, 52, 74, 24, 12, 4, 8, 4, 8, 4, 12, 34, 576, 12480};
  return config;
}

// LPDDR5-6400, with a 16-bit channel.
inline DramConfig Lpddr5() {
  DramConfig config = Ddr4();
  config.lpddr = true;
  config.page_bytes = 2048;
  config.timing = {2, 17, 9, 15, 15, 15, 34, 49, 28, 8, 2, 4, 4, 4, 5, 10, 16, 168, 3125, 4, 17, 2, 0, 2, 4, 0, 8, 1};
  return config;
}

// Ideal memory. A lone transfer completes 5 + its data + 10 + 100 + 10 cycles after its issue ends.
inline Config SmallChip() {
  return {
      .core = {.launch_cycles = 50,
               .tile_call_cycles = 4,
               .dma_issue_cycles = 8,
               .arrays = {.count = 2, .rows = 8, .cols = 8, .slots = 2, .weight_rows_per_cycle = 1, .switch_cycles = 0},
               .dma = {.lanes = 8, .setup_cycles = 5, .spad_rows_per_cycle = 8, .max_in_flight = 256}},
      .memory = {
          .interconnect =
              {.cycles_per_clock = 1, .ports = 1, .latency_clocks = 10, .remote_latency_clocks = 20, .numa_groups = 1},
          .l2 = {},
          .dram = Hbm2(DramModel::kSimple)}};
}

// An unmasked tile of 4-byte elements, with its columns on the lanes. Its tag is its region.
inline togsim_transfer Tile(Int address, Int rows, Int columns, Int pitch, Int flags = 0, Int region = 0) {
  return {.address = address,
          .extent = {1, 1, rows, columns},
          .low = {},
          .high = {1, 1, rows, columns},
          .stride = {0, 0, pitch, 1},
          .element_bytes = 4,
          .lane_axis = 3,
          .flags = flags,
          .region = region,
          .offset_region = -1,
          .shared_axes = 0,
          .tag = region,
          .idle_lanes = 0};
}

}  // namespace togsim
