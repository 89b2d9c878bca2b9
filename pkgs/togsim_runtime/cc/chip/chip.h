// The cores and the memory that they share. Launches on different cores run at the same time.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "pkgs/togsim_runtime/cc/core/core.h"

namespace togsim {

// The counters of one launch, as togsim_runtime.KernelTiming describes them.
struct KernelTiming {
  Int start_cycle, cycles, read_bytes, write_bytes, row_hits, row_requests;
  Int array_busy_cycles, vector_busy_cycles, dma_wait_cycles;
  Int l2_hits, l2_requests, useful_bytes, fetched_bytes;
  Int on_chip_bytes, on_chip_cycles, prefetched_bytes, tile_bytes, remote_bytes, network_cycles;
  LinkFlits link_flits;
};

class Chip {
 public:
  // One core's part of a launch. `run` makes the calls of its trace.
  struct Part {
    Int core;
    LaunchParams params;
    std::function<void(Core&)> run;
  };
  struct Ended {
    Int first_core;
    KernelTiming timing;
  };

  explicit Chip(const Config& config);

  MemorySystem& memory() { return memory_; }
  Scheduler& scheduler() { return scheduler_; }
  const Core& core(Int number) const { return cores_.at(number); }

  void ForgetPrefetchDestinations() {
    for (Core& core : cores_) core.ForgetPrefetchDestinations();
  }

  // Starts a launch. The parts' cores must be free, and all parts have the same start cycle.
  void Start(std::span<const Part> parts);

  // Runs until a launch ends, or the host's clock passes the deadline.
  std::optional<Ended> Run(double deadline_seconds = kForever);

 private:
  // A launch in progress. It is stored under the number of its first core.
  struct Launch {
    Int start_cycle = 0, running = 0;
    std::vector<Int> cores;
    LaunchStats stats;
    bool drains = true;
  };

  KernelTiming End(Launch& launch);

  MemorySystem memory_;
  Scheduler scheduler_;
  std::deque<Core> cores_;
  std::vector<Launch> launches_;
  std::vector<Launch*> launch_of_;  // by core; null for a free one
};

}  // namespace togsim
