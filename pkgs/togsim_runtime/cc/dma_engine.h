// A core's DMA engine. Transfers start in the order issued, and overlap all but their data. Loads land in order, and so
// do stores.
#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "memory_system.h"
#include "request_planner.h"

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
  DmaEngine(const DmaConfig& config, MemorySystem& memory, Int numa_group);

  // `offsets` are those of the launch's indirect transfers, if they are known.
  void BeginLaunch(std::optional<std::span<const Int>> offsets);

  // Queues a transfer that starts once `after` has landed, and returns the fence just past it.
  Fence Issue(const togsim_transfer& transfer, Int cycle, Fence after);

  // When everything before the fence has landed. The caller waits until then.
  Time Landed(Fence fence);

  Fence issued() const { return {loads_.issued(), stores_.issued()}; }
  Int unused_offsets() const { return planner_.unused_offsets(); }
  DmaCounts counts() const { return counts_; }

 private:
  struct Flight {
    MemorySystem::Access access;
    std::optional<Footprint> footprint;
  };
  struct Stream {
    std::vector<Time> landed;
    std::deque<Flight> flying;  // those whose landing nobody has asked for yet
    Int issued() const { return std::ssize(landed) + std::ssize(flying); }
  };

  Time Landed(Stream& stream, Int count);
  static Int LastOverlap(const Stream& stream, const std::optional<Footprint>& footprint);
  Time ScratchpadTime(const togsim_transfer& transfer) const;
  MemorySystem::Access Send(std::span<const Run> runs, Time start, Time scratchpad_time);

  DmaConfig config_;
  MemorySystem& memory_;
  Int numa_group_;
  RequestPlanner planner_;
  Stream loads_, stores_;
  Time free_ = 0;
  DmaCounts counts_;
};

}  // namespace togsim
