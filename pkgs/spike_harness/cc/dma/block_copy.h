// The fast DMA's copies, between rows of adjacent lanes and any strided layout in DRAM.
#pragma once

#include <array>
#include <cstdint>

#include "pkgs/isa_gemmini/isa.h"
#include "pkgs/spike_harness/cc/common/simd.h"

namespace togsim::spike {

// Strides count elements. The loops enumerate rows, in any order.
struct Block {
  struct Loop {
    int64_t count = 1, dram_stride = 0, spad_stride = 0;
  };

  int64_t lanes, lane_dram_stride;
  unsigned element_bytes;
  std::array<Loop, isa::kRank> loops = {};
};

void CopyBlock(Block block, uint8_t* dram, uint8_t* spad, bool store, SimdLevel simd_level);
// Adds the scratchpad's elements to DRAM's. T is an unsigned integer, or one of the four floats.
template <class T>
void AccumulateBlock(Block block, uint8_t* dram, uint8_t* spad, SimdLevel simd_level);
void FillBlock(Block block, uint8_t* spad, uint64_t fill, SimdLevel simd_level);

}  // namespace togsim::spike
