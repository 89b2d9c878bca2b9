// An in-order core, driven by the calls of a trace.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "dma_engine.h"
#include "systolic_array.h"

namespace togsim {

// These three mirror togsim_target's ArrayPort, ArrayTraffic and TileCost.
enum ArrayPort : Int { kWeights, kInputs, kResults };

struct ArrayTraffic {
  Int port, array, slot, rows, first_cycle, last_cycle;
};

struct TileCost {
  Int cycles;
  std::span<const ArrayTraffic> traffic;
};

// Running a tile's code; and held by the launch, by issuing tiles and transfers, or by what it waits for.
struct CoreCycles {
  Int busy = 0, launch = 0, issue = 0, load = 0, store = 0, array = 0;
};

// What a core needs for a launch, beside the trace's calls. The spans must outlive the launch.
struct Assignment {
  Int start_cycle = 0;
  std::span<const TileCost> tiles;
  std::optional<std::span<const Int>> offsets;
  Int track_spans = 0;
  Int extra_launch_cycles = 0;
};

class Core {
 public:
  Core(const CoreConfig& config, MemorySystem& memory, Scheduler& scheduler, Int numa_group);
  Core(const Core&) = delete;

  Int cycle() const { return cycle_; }

  void BeginLaunch(const Assignment& assignment, Account& account);
  // Waits for every transfer.
  void EndLaunch();
  // Waits for DRAM to write what it has accepted.
  void AwaitWrites(Time time) { WaitUntil(time, cycles_.store); }

  // Of the last launch.
  const CoreCycles& cycles() const { return cycles_; }
  const Track& track() const { return track_; }
  const DmaEngine& dma() const { return dma_; }
  std::span<const SystolicArray> arrays() const { return arrays_; }

  // The calls of togsim_trace.h.
  void Dma(const togsim_transfer& transfer);
  void Uses(Int region, bool writes);
  void Compute(Int tile);
  void Barrier(Int tag);

 private:
  struct Region {
    Fence readers;           // stores of it, and indirect transfers that take their offsets from it
    Int unawaited_tags = 0;  // entries for it in Tag::regions
  };
  struct Tag {
    Fence transfers;
    std::vector<Int> regions;  // filled since its last barrier
  };

  // The region, which must hold no asynchronous load that is still to be waited for.
  Region& Settled(Int region, const char* use);
  void WaitFor(Fence fence);
  void WaitUntil(Time time, Int& cause);
  void Hold(Int cycles, Int& cause);
  Int ReplayTraffic(const TileCost& tile, Int start);

  CoreConfig config_;
  MemoryPort port_;
  DmaEngine dma_;
  std::vector<SystolicArray> arrays_;
  Int cycle_ = 0;

  std::span<const TileCost> tiles_;
  std::vector<Region> regions_;
  std::vector<Tag> tags_;
  Fence before_next_tile_;
  CoreCycles cycles_;
  Track track_;
};

}  // namespace togsim
