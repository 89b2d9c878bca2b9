// A core's DMA engine. Transfers start in the order issued, and overlap all but their data. Loads complete in order,
// and so do stores. Those whose far side is the scratchpad have a queue of their own.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "pkgs/togsim_runtime/cc/common/track.h"
#include "pkgs/togsim_runtime/cc/dma/dma_time_tracker.h"
#include "pkgs/togsim_runtime/cc/dma/prefetcher.h"
#include "pkgs/togsim_runtime/cc/dma/request_planner.h"
#include "pkgs/togsim_runtime/cc/dma/resident_tensors.h"
#include "pkgs/togsim_runtime/cc/memory/memory_port.h"

namespace togsim {

// A point in a launch's transfers: its first `loads` loads and its first `stores` stores of DRAM, and the
// on-chip ones, whose times are known at once.
struct Fence {
  Int loads = 0, stores = 0;
  Time on_chip_loads = 0, on_chip_stores = 0;

  Fence& operator|=(Fence other) {
    loads = std::max(loads, other.loads);
    stores = std::max(stores, other.stores);
    on_chip_loads = std::max(on_chip_loads, other.on_chip_loads);
    on_chip_stores = std::max(on_chip_stores, other.on_chip_stores);
    return *this;
  }
};

struct DmaCounts {
  Int useful_bytes = 0, fetched_bytes = 0, on_chip_bytes = 0;
  Time on_chip_cycles = 0;
  // The tiles that it wrote or read, with their padding; and what moved to or from other cores' scratchpads.
  Int tile_bytes = 0, remote_bytes = 0;
};

class DmaEngine {
 public:
  DmaEngine(const DmaConfig& config, MemoryPort& port);

  // `offsets` are those of the launch's indirect transfers, if they are known.
  void BeginLaunch(Int cycle, std::optional<std::span<const Int>> offsets, Int track_spans, ResidentTensors resident);
  // All transfers have completed by `cycle`.
  void EndLaunch(Int cycle) { time_.Pause(cycle); }

  // Queues a transfer that starts once `after` has completed, and returns the fence just past it.
  Fence Issue(const togsim_transfer& transfer, Int cycle, Fence after, bool memory_bound);

  // Returns when everything before the fence has completed. The caller waits until then.
  Time CompletionTime(Fence fence);

  Fence issued() const { return {loads_.issued(), stores_.issued(), on_chip_.on_chip_loads, on_chip_.on_chip_stores}; }

  Prefetcher& prefetcher() { return prefetcher_; }
  const Prefetcher& prefetcher() const { return prefetcher_; }
  // The core has reached `cycle` with no other transfer to issue, so prefetches could use the time until then.
  void CatchUp(Int cycle) { prefetcher_.Fill(std::max(time_.free(), last_wait_), cycle); }
  Time AwaitPrefetch() { return last_wait_ = std::max(last_wait_, prefetcher_.Await(time_.free())); }
  Int TakeValue() { return planner_.TakeValue(); }
  Int unused_offsets() const { return planner_.unused_offsets(); }
  DmaCounts counts() const { return counts_; }
  const DmaTimes& times() const { return time_.times(); }
  const Track& track(bool stores) const { return (stores ? stores_ : loads_).track; }

 private:
  struct InFlightTransfer {
    Time start;
    std::optional<Footprint> footprint;
    MemoryAccess access;
  };
  struct Stream {
    Int retired = 0;  // transfers that completed before anything that is still to be issued
    std::deque<Time> completed;
    Time last_completed = 0;
    std::deque<InFlightTransfer> in_flight;  // those whose completion nobody has asked for yet
    Track track;
    Int known() const { return retired + std::ssize(completed); }
    Int issued() const { return known() + std::ssize(in_flight); }
  };

  Fence IssueOnChip(const togsim_transfer& transfer, Int cycle, Fence after);
  Time CompletionTime(Stream& stream, Int count);
  static Int LastOverlap(const Stream& stream, const std::optional<Footprint>& footprint);
  Time ScratchpadTime(const togsim_transfer& transfer) const;
  Time OldestInFlightStart() const;
  void Send(const Batch& batch, MemoryAccess& access);

  DmaConfig config_;
  MemoryPort& port_;
  RequestPlanner planner_;
  Stream loads_, stores_;
  DmaTimeTracker time_;
  DmaCounts counts_;
  Prefetcher prefetcher_;
  ResidentTensors resident_;
  Fence on_chip_;       // past the last such load and store
  Time rows_free_ = 0;  // both queues move rows through the scratchpad
  Time last_wait_ = 0;  // DRAM has been simulated up to here, so nothing can be sent earlier
};

}  // namespace togsim
