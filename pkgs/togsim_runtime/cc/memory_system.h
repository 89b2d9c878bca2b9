// Everything beyond a core's DMA engine: crossbar, L2 and DRAM. Cores share one, and call it in order of time.
#pragma once

#include <memory>
#include <optional>

#include "crossbar.h"
#include "dram.h"
#include "l2_cache.h"

namespace togsim {

struct MemoryCounts {
  Int read_bytes = 0, write_bytes = 0;  // at DRAM
  Int row_hits = 0, row_requests = 0, l2_hits = 0, l2_requests = 0;
};

class MemorySystem {
 public:
  struct Access {
    std::optional<Int> ticket;  // none if nothing went to DRAM
    Time served = 0;            // the earliest that the crossbar and the L2 allow
    Time return_latency = 0;
  };
  struct Summary {
    Time idle;
    MemoryCounts counts;
  };

  explicit MemorySystem(const MemoryConfig& config);
  MemorySystem(const MemorySystem&) = delete;

  Int request_bytes() const { return config_.dram.request_bytes; }
  Time InjectionTime(Int requests) const { return crossbar_.InjectionTime(requests); }

  void KeepResident(Int address, Int bytes);

  // The batch's times are those at which it leaves the core. The caller of Finish and Drain waits, as for a Dram.
  Access Submit(const Batch& batch, Int numa_group);
  Time Finish(const Access& access);
  Summary Drain();

 private:
  std::optional<Int> ToDram(const Batch& batch);

  MemoryConfig config_;
  AddressMap map_;
  Crossbar crossbar_;
  std::optional<L2Cache> l2_;
  std::unique_ptr<Dram> dram_;
  MemoryCounts counts_;
};

}  // namespace togsim
