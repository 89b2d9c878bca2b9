// The tensors that stay in the scratchpad between launches, as one core's DMA engine sees them.
#pragma once

#include <algorithm>
#include <span>

#include "pkgs/togsim_runtime/cc/dma/footprint.h"
#include "pkgs/togsim_runtime/cc/dram/dram.h"
#include "pkgs/togsim_runtime/src/togsim_runtime/togsim_trace.h"

namespace togsim {

// A masked position may lie a little before its tensor.
inline bool IsOnChip(const togsim_transfer& transfer) { return transfer.address >= TOGSIM_ON_CHIP_BASE / 2; }

// Each tensor is cut into equal parts, one in the scratchpad of each of the `cores`. This is core number `core`.
struct ResidentTensors {
  std::span<const Span> tensors;
  Int core = 0, cores = 1;

  // Counts the requests that go to other cores.
  Int RemoteRequests(std::span<const BlockRun> runs, Int request_bytes) const {
    if (cores == 1 || runs.empty()) return 0;
    const auto holds = [&](Span tensor) {
      return tensor.begin <= runs[0].first * request_bytes && runs[0].first * request_bytes < tensor.end;
    };
    const auto tensor = std::ranges::find_if(tensors, holds);
    // A gather whose offsets are not known goes anywhere.
    if (tensor == tensors.end()) return CountRequests(runs) * (cores - 1) / cores;
    const auto boundary = [&](Int part) {
      return CeilDiv(tensor->begin + (tensor->end - tensor->begin) * part / cores, request_bytes);
    };
    const Int first = boundary(core), end = boundary(core + 1);
    Int remote = 0;
    for (const BlockRun& run : runs) {
      remote += run.count - std::max<Int>(0, std::min(end, run.first + run.count) - std::max(first, run.first));
    }
    return remote;
  }
};

}  // namespace togsim
