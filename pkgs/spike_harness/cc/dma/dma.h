// The DMA engine's values: one transfer between DRAM and the banked scratchpad.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "pkgs/isa_gemmini/isa.h"
#include "pkgs/spike_harness/cc/common/memory.h"
#include "pkgs/spike_harness/cc/common/simd.h"

namespace togsim::spike {

struct Transfer {
  isa::Descriptor descriptor;
  int channel;
  uint64_t dram_address, spad_address;
  int64_t lanes;

  bool is_store() const { return channel == isa::Mvout::kChannel; }
  bool has(unsigned flag) const { return descriptor.flags & flag; }
};

// Checks every address first, so a transfer that faults has moved nothing. An indirect one appends to `offsets`
// what each of its offsets adds to the DRAM index. Returns the bytes moved, counting an element that it repeats once.
int64_t RunTransfer(const Transfer& transfer, const Region& scratchpad, std::span<const Region> dram,
                    SimdLevel simd_level, std::vector<int64_t>* offsets = nullptr);

}  // namespace togsim::spike
