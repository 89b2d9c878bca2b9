// An in-order core, driven by the calls of a trace.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "pkgs/togsim_runtime/cc/dma/dma_engine.h"
#include "pkgs/togsim_runtime/cc/matrix_unit/matrix_unit.h"

namespace togsim {

// It mirrors togsim_target's TileCost.
struct TileCost {
  Int cycles;
  std::span<const ArrayTraffic> traffic;
};

// A core's cycles: `busy` running a tile's code; stalled by the `launch` or the `issue` of tiles and transfers; or
// waiting for a `load`, a `store` or an `array`'s results.
struct CoreCycles {
  Int busy = 0, launch = 0, issue = 0, load = 0, store = 0, array = 0;
};

// What a core needs for a launch, beside the trace's calls. The spans must outlive the launch.
struct LaunchParams {
  Int start_cycle = 0;
  std::span<const TileCost> tiles;
  std::optional<std::span<const Int>> offsets;
  // The cycles of the scalar code before each transfer and compute tile. Its second half repeats if there are more.
  std::span<const Int> scalar_cycles = {};
  Int track_spans = 0;
  Int extra_launch_cycles = 0;
  ResidentTensors resident = {};
  // The launch's first core starts these copies, and then waits for so many of the oldest.
  std::span<const Prefetch> prefetches = {};
  Int awaited_prefetches = 0;
  // Without it, DRAM writes what it has accepted during the next launch.
  bool drains = true;
};

class Core {
 public:
  Core(const CoreConfig& config, MemorySystem& memory, Scheduler& scheduler, Int core);
  Core(const Core&) = delete;

  Int cycle() const { return cycle_; }

  void BeginLaunch(const LaunchParams& params, LaunchStats& stats);
  // Starts the launch's prefetches, and waits for those that it needs.
  void ServePrefetches(const LaunchParams& params);
  // The kernel starts once the launch's `first` core has done that.
  void Follow(const Core& first);
  void ForgetPrefetchDestinations() { dma_.prefetcher().ForgetDestinations(); }
  // Waits for every transfer of the kernel's own.
  void EndLaunch();
  // Waits for DRAM to write what it has accepted.
  void AwaitWrites(Time time) { WaitUntil(time, cycles_.store); }

  // These describe the last launch.
  const CoreCycles& cycles() const { return cycles_; }
  std::span<const Int> tile_calls() const { return tile_calls_; }
  const Track& track() const { return track_; }
  const DmaEngine& dma() const { return dma_; }
  std::span<const std::unique_ptr<MatrixUnit>> arrays() const { return arrays_; }

  // The calls of togsim_trace.h.
  void Dma(const togsim_transfer& transfer);
  void Uses(Int region, bool writes);
  void Compute(Int tile);
  void Barrier(Int tag);
  // Returns the next number that the kernel reads from a region.
  Int Read(Int region);

 private:
  struct Region {
    Fence readers;           // stores of it, and indirect transfers that take their offsets from it
    Int unawaited_tags = 0;  // entries for it in Tag::regions
  };
  struct Tag {
    Fence transfers;
    std::vector<Int> regions;  // filled since its last barrier
  };

  // Returns the region. Throws an Error if an asynchronous load into it has not been waited for.
  Region& CheckNoPendingLoad(Int region, const char* use);
  void RunScalarCode();
  void WaitFor(Fence fence);
  void WaitUntil(Time time, Int& cause);
  void Advance(Int cycles, Int& cause);
  Int ReplayTraffic(const TileCost& tile, Int start);

  CoreConfig config_;
  MemoryPort port_;
  DmaEngine dma_;
  std::vector<std::unique_ptr<MatrixUnit>> arrays_;
  const Prefetcher* prefetcher_ = nullptr;  // that of the launch's first core
  Int cycle_ = 0;

  std::span<const TileCost> tiles_;
  std::vector<Int> tile_calls_;  // how often each has run
  std::span<const Int> scalar_cycles_;
  std::size_t next_event_ = 0;
  std::vector<Region> regions_;
  std::vector<Tag> tags_;
  Fence before_next_tile_;
  CoreCycles cycles_;
  Track track_;
};

}  // namespace togsim
