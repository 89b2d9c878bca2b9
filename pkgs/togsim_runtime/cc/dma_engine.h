// A core's DMA engine. Transfers start in the order issued, and overlap all but their data. Loads land in order, and so
// do stores.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "dma_clock.h"
#include "memory_port.h"
#include "request_planner.h"
#include "track.h"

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
  // All transfers have landed by `cycle`.
  void EndLaunch(Int cycle) { clock_.Pause(cycle); }

  // Queues a transfer that starts once `after` has landed, and returns the fence just past it.
  Fence Issue(const togsim_transfer& transfer, Int cycle, Fence after, bool memory_bound);

  // When everything before the fence has landed. The caller waits until then.
  Time Landed(Fence fence);

  Fence issued() const { return {loads_.issued(), stores_.issued()}; }
  Int unused_offsets() const { return planner_.unused_offsets(); }
  DmaCounts counts() const { return counts_; }
  const DmaTimes& times() const { return clock_.times(); }
  const Track& track(bool stores) const { return (stores ? stores_ : loads_).track; }

 private:
  struct Flight {
    Time start;
    std::optional<Footprint> footprint;
    Access access;
  };
  struct Stream {
    Int forgotten = 0;  // transfers that landed before anything that is still to be issued
    std::deque<Time> landed;
    Time last_landed = 0;
    std::deque<Flight> flying;  // those whose landing nobody has asked for yet
    Track track;
    Int known() const { return forgotten + std::ssize(landed); }
    Int issued() const { return known() + std::ssize(flying); }
  };

  Time Landed(Stream& stream, Int count);
  static Int LastOverlap(const Stream& stream, const std::optional<Footprint>& footprint);
  Time ScratchpadTime(const togsim_transfer& transfer) const;
  Time OldestFlight() const;
  void Send(const Batch& batch, Access& access);

  DmaConfig config_;
  MemoryPort& port_;
  RequestPlanner planner_;
  Stream loads_, stores_;
  DmaClock clock_;
  DmaCounts counts_;
};

}  // namespace togsim
