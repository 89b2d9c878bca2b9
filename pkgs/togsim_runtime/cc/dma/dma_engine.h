// A core's DMA engine. Transfers start in the order issued, and overlap all but their data. Loads complete in order,
// and so do stores.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "pkgs/togsim_runtime/cc/common/track.h"
#include "pkgs/togsim_runtime/cc/dma/dma_time_tracker.h"
#include "pkgs/togsim_runtime/cc/dma/request_planner.h"
#include "pkgs/togsim_runtime/cc/memory/memory_port.h"

namespace togsim {

// A point in a launch's transfers: its first `loads` loads and its first `stores` stores.
struct Fence {
  Int loads = 0, stores = 0;

  Fence& operator|=(Fence other) {
    loads = std::max(loads, other.loads);
    stores = std::max(stores, other.stores);
    return *this;
  }
};

struct DmaCounts {
  Int useful_bytes = 0, fetched_bytes = 0;
};

class DmaEngine {
 public:
  DmaEngine(const DmaConfig& config, MemoryPort& port);

  // `offsets` are those of the launch's indirect transfers, if they are known.
  void BeginLaunch(Int cycle, std::optional<std::span<const Int>> offsets, Int track_spans);
  // All transfers have completed by `cycle`.
  void EndLaunch(Int cycle) { time_.Pause(cycle); }

  // Queues a transfer that starts once `after` has completed, and returns the fence just past it.
  Fence Issue(const togsim_transfer& transfer, Int cycle, Fence after, bool memory_bound);

  // Returns when everything before the fence has completed. The caller waits until then.
  Time CompletionTime(Fence fence);

  Fence issued() const { return {loads_.issued(), stores_.issued()}; }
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
};

}  // namespace togsim
