// A transfer whose every address has been checked, in the form that both the reference and the fast path use.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "pkgs/spike_harness/cc/dma/dma.h"

namespace togsim::spike {

using Position = std::array<int64_t, isa::kRank>;

struct Box {
  Position low, high;

  bool empty() const {
    for (int i = 0; i < isa::kRank; ++i) {
      if (high[i] <= low[i]) return true;
    }
    return false;
  }

  bool Contains(const Position& c) const {
    for (int i = 0; i < isa::kRank; ++i) {
      if (c[i] < low[i] || c[i] >= high[i]) return false;
    }
    return true;
  }

  // In row-major order.
  template <class Visit>
  void ForEach(Visit visit) const {
    static_assert(isa::kRank == 4);
    Position c;
    for (c[0] = low[0]; c[0] < high[0]; ++c[0]) {
      for (c[1] = low[1]; c[1] < high[1]; ++c[1]) {
        for (c[2] = low[2]; c[2] < high[2]; ++c[2]) {
          for (c[3] = low[3]; c[3] < high[3]; ++c[3]) visit(c);
        }
      }
    }
  }
};

// Indices count elements. DRAM arithmetic wraps, as the machine's does: only the sums are known to be in range.
struct DmaPlan : Transfer {
  // Every position, and those that reach DRAM.
  Box tile, valid;
  // Host addresses of element 0. DRAM's may lie outside its tensor, so it is no pointer.
  uint8_t* spad;
  uintptr_t dram;
  // For an indirect transfer: the positions of `valid` that have an offset of their own, and in row-major order what
  // each adds to the DRAM index.
  Box offset_box;
  std::vector<uint64_t> displacements;
  bool blank = false;

  int64_t active_lanes() const { return lanes - descriptor.idle_lanes; }
  bool shares(int axis) const { return descriptor.shared_axes >> axis & 1; }

  int64_t SpadIndex(const Position& c) const {
    const int a = descriptor.lane_axis;
    const int64_t v = descriptor.lane_stride, group = v == 1 ? c[a] : c[a] / v;
    const int64_t round =
        descriptor.idle_lanes ? group / active_lanes() : group >> std::countr_zero(static_cast<uint64_t>(lanes));
    int64_t slot = descriptor.spad_strides[a] * (round * v + c[a] - group * v);
    for (int i = 0; i < isa::kRank; ++i) slot += i == a ? 0 : descriptor.spad_strides[i] * c[i];
    return slot * lanes + group - round * active_lanes();
  }

  uint64_t DramIndex(const Position& c) const {
    uint64_t index = 0;
    for (int i = 0; i < isa::kRank; ++i) index += static_cast<uint64_t>(descriptor.dram_strides[i]) * c[i];
    if (displacements.empty()) return index;
    int64_t which = 0;
    for (int i = 0; i < isa::kRank; ++i) {
      if (!shares(i)) which = which * (offset_box.high[i] - offset_box.low[i]) + c[i] - offset_box.low[i];
    }
    return index + displacements[which];
  }

  uint8_t* SpadAt(const Position& c) const { return spad + SpadIndex(c) * descriptor.element_bytes; }
  uint8_t* DramAt(const Position& c) const {
    return reinterpret_cast<uint8_t*>(dram + DramIndex(c) * descriptor.element_bytes);
  }
};

// Throws a Fault for a bad descriptor or a stray address.
DmaPlan PlanTransfer(const Transfer& transfer, const Region& scratchpad, std::span<const Region> dram);

}  // namespace togsim::spike
