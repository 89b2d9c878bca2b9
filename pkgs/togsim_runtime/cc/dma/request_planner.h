// Turns a DMA instruction into the requests that the hardware sends for it.
#pragma once

#include <optional>
#include <random>
#include <span>
#include <vector>

#include "pkgs/togsim_runtime/cc/dma/footprint.h"
#include "pkgs/togsim_runtime/cc/dram/dram.h"
#include "pkgs/togsim_runtime/src/togsim_runtime/togsim_trace.h"

namespace togsim {

class RequestPlanner {
 public:
  struct Plan {
    std::vector<BlockRun> runs;  // as reads
    Int useful_bytes = 0;
    // It is absent if the clamp box is empty. An indirect transfer's runs from its lowest to its highest byte.
    std::optional<Footprint> footprint;
  };

  explicit RequestPlanner(Int request_bytes);

  // The element offsets of the indirect transfers to come, in order. Without them, addresses are scattered.
  void UseOffsets(std::optional<std::span<const Int>> offsets) { offsets_ = offsets; }
  Int unused_offsets() const { return offsets_ ? std::ssize(*offsets_) : 0; }
  // A number that the kernel reads from data stands among the offsets.
  Int TakeValue();

  // The plan is valid until the next call.
  Plan& Make(const togsim_transfer& transfer);

 private:
  void Gather(const togsim_transfer& transfer, Int address, const std::array<Axis, 4>& box);
  std::span<const Int> TakeOffsets(Int count);
  void Request(Span span);

  Int request_bytes_;
  int request_bits_;
  std::optional<std::span<const Int>> offsets_;
  std::mt19937_64 random_;  // the standard fixes its sequence
  std::vector<Span> spans_;
  Plan plan_;
};

}  // namespace togsim
