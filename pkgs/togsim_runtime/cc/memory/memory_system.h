// Everything beyond a core's DMA engine: interconnect, L2 and DRAM. Cores share one, and call it in order of time.
#pragma once

#include <memory>
#include <optional>

#include "pkgs/togsim_runtime/cc/dram/dram.h"
#include "pkgs/togsim_runtime/cc/interconnect/interconnect.h"
#include "pkgs/togsim_runtime/cc/memory/l2_cache.h"

namespace togsim {

struct MemoryCounts {
  Int read_bytes = 0, write_bytes = 0;  // at DRAM
  Int row_hits = 0, row_requests = 0, l2_hits = 0, l2_requests = 0;
};

// The memory traffic of one launch so far.
struct LaunchStats {
  MemoryCounts counts;
  DramStats dram;
  LinkFlits link_flits;
};

// The requests of one transfer while they are in flight. It must not move until they have completed.
struct MemoryAccess {
  CompletionToken token;
  Time served = 0;  // the earliest that the interconnect and the L2 allow
  Time return_latency = 0;
  Int dram_bytes = 0;
};

// Times are those at the cores' ports.
class MemorySystem {
 public:
  struct Summary {
    Time idle;
    MemoryCounts counts;
    LinkFlits link_flits;
    Time busiest_link;  // how long it was busy
  };

  explicit MemorySystem(const MemoryConfig& config);
  MemorySystem(const MemorySystem&) = delete;

  Int request_bytes() const { return config_.dram.request_bytes; }
  Int channels() const { return map_.channels(); }
  // Whether traffic between cores contends with any other.
  bool has_links() const { return !config_.interconnect.links.empty(); }
  Time InjectionTime(Int requests) const { return interconnect_->InjectionTime(requests); }
  // Returns the least time that DRAM takes for a request to each channel.
  Time StripeTime() const;

  void KeepResident(Int address, Int bytes);

  // Adds a batch to the access. Returns when memory had room for its last request.
  Time Submit(const Batch& batch, Int core, MemoryAccess& access, LaunchStats& stats);
  // Returns when the last reply is back.
  Time Exchange(const PeerBatch& batch, Int core, LaunchStats& stats) {
    return interconnect_->Exchange(batch, core, stats.link_flits);
  }
  // Returns when the access completes, or nothing if that depends on what other cores send from `horizon` on.
  std::optional<Time> Finish(MemoryAccess& access, Time horizon);
  // Lets DRAM write what it has accepted, until other cores need it. Returns the stats, and clears them.
  Summary Drain(LaunchStats& stats, Time horizon);

 private:
  Time SubmitToDram(const Batch& batch, CompletionToken& token, MemoryAccess& access, LaunchStats& stats);
  Time EarliestDramArrival(Time time) const;

  MemoryConfig config_;
  AddressMap map_;
  std::unique_ptr<Interconnect> interconnect_;
  std::optional<L2Cache> l2_;
  std::unique_ptr<Dram> dram_;
};

}  // namespace togsim
