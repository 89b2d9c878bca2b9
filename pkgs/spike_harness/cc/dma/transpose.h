// Copies in which adjacent lanes are far apart in DRAM, and adjacent DRAM elements belong to different rows.
#pragma once

#include <cstddef>
#include <cstdint>

#include "pkgs/spike_harness/cc/common/simd.h"

namespace togsim::spike {

// Rows whose elements lie within one host vector of each other in DRAM. If bit i of `present` is set, lane 0 of the row
// at `spad_index[i]` is DRAM element `dram_index + i`. The other elements are never touched.
struct Window {
  int64_t dram_index;
  uint32_t present;
  int64_t spad_index[16];
};

struct Windows {
  const Window* windows;
  size_t count;
  uint8_t *dram, *spad;
  int64_t lanes, lane_dram_stride;
};

struct Transposer {
  // The most elements that a window may span.
  int64_t width;
  void (*move)(const Windows&);
};

Transposer ChooseTransposer(unsigned element_bytes, bool store, SimdLevel simd_level);

}  // namespace togsim::spike
