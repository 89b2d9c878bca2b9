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

// Laid out as togsim_runtime.KernelTiming's fields.
struct KernelTiming {
  Int start_cycle, cycles, read_bytes, write_bytes, row_hits, row_requests;
  Int array_busy_cycles, vector_busy_cycles, dma_wait_cycles;
  Int l2_hits, l2_requests, useful_bytes, fetched_bytes;
};

class Core {
 public:
  Core(const CoreConfig& config, MemorySystem& memory, Int numa_group = 0);

  Int cycle() const { return cycle_; }

  // Both spans must outlive the launch.
  void BeginLaunch(std::span<const TileCost> tiles, std::optional<std::span<const Int>> offsets = {});
  KernelTiming EndLaunch();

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
  void WaitUntil(Time time);
  Int ReplayTraffic(const TileCost& tile, Int start);

  CoreConfig config_;
  MemorySystem& memory_;
  DmaEngine dma_;
  std::vector<SystolicArray> arrays_;
  Int cycle_ = 0;

  std::span<const TileCost> tiles_;
  std::vector<Region> regions_;
  std::vector<Tag> tags_;
  Fence before_next_tile_;
  KernelTiming timing_{};
};

}  // namespace togsim
