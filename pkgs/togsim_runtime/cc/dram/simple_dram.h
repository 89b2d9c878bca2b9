// DRAM as one pipe with a bandwidth and a latency. Addresses do not matter.
#pragma once

#include <algorithm>

#include "pkgs/togsim_runtime/cc/dram/dram.h"

namespace togsim {

class SimpleDram final : public Dram {
 public:
  explicit SimpleDram(const DramConfig& config)
      : cycles_per_request_(config.request_bytes / config.simple_bytes_per_cycle),
        clocks_per_cycle_(config.clocks_per_cycle),
        latency_clocks_(config.simple_latency_clocks) {}

  Time Submit(const Batch& batch, CompletionToken& token) override {
    free_ = std::max(std::max(free_, batch.first) + batch.requests * cycles_per_request_, batch.last);
    token.stats->last_clock = token.finished_clock = free_ * clocks_per_cycle_ + latency_clocks_;
    return free_;
  }

  bool Finish(CompletionToken&, Time) override { return true; }
  void Drain(Time) override {}

 private:
  double cycles_per_request_, clocks_per_cycle_, latency_clocks_;
  Time free_ = 0;
};

}  // namespace togsim
