#pragma once

#include "pkgs/togsim_runtime/cc/dram/dram.h"

namespace togsim {

// The DRAM clock at which each request of a batch arrives.
class Arrivals {
 public:
  Arrivals(const Batch& batch, double clocks_per_cycle)
      : first_(batch.first * clocks_per_cycle), step_((batch.last - batch.first) * clocks_per_cycle / batch.requests) {}

  // When the first `requests` of them are there.
  Int After(Int requests) const { return CeilTick(first_ + step_ * requests); }

 private:
  double first_, step_;
};

}  // namespace togsim
