// DRAM as one pipe with a bandwidth and a latency. Addresses do not matter.
#pragma once

#include <algorithm>
#include <vector>

#include "dram.h"

namespace togsim {

class SimpleDram final : public Dram {
 public:
  explicit SimpleDram(const DramConfig& config)
      : cycles_per_request_(config.request_bytes / config.simple_bytes_per_cycle),
        latency_cycles_(config.simple_latency_clocks / config.clocks_per_cycle) {}

  Int Submit(const Batch& batch) override {
    free_ = std::max(std::max(free_, batch.first) + CountRequests(batch.runs) * cycles_per_request_, batch.last);
    done_.push_back(free_ + latency_cycles_);
    return std::ssize(done_) - 1;
  }

  Time Finish(Int ticket) override { return done_[ticket]; }

  Drained Drain() override {
    const Drained drained{.time = done_.empty() ? 0 : done_.back()};
    done_.clear();
    return drained;
  }

 private:
  double cycles_per_request_, latency_cycles_;
  Time free_ = 0;
  std::vector<Time> done_;
};

}  // namespace togsim
