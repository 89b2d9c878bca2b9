#include "dma_engine.h"

namespace togsim {

DmaEngine::DmaEngine(const DmaConfig& config, MemorySystem& memory, Int numa_group)
    : config_(config), memory_(memory), numa_group_(numa_group), planner_(memory.request_bytes()) {}

void DmaEngine::BeginLaunch(std::optional<std::span<const Int>> offsets) {
  planner_.UseOffsets(offsets);
  loads_ = stores_ = {};
  counts_ = {};
}

Fence DmaEngine::Issue(const togsim_transfer& transfer, Int cycle, Fence after) {
  const bool store = transfer.flags & TOGSIM_DMA_STORE, accumulate = store && (transfer.flags & TOGSIM_DMA_ACCUMULATE);
  RequestPlanner::Plan& plan = planner_.Make(transfer);
  Stream& stream = store ? stores_ : loads_;

  // Stores keep their order among themselves, but one that accumulates also reads.
  if (store) after |= {.loads = LastOverlap(loads_, plan.footprint)};
  if (!store || accumulate) after |= {.stores = LastOverlap(stores_, plan.footprint)};
  const Time room = Landed(stream, stream.issued() + 1 - config_.max_in_flight);
  Time start = std::max({free_, static_cast<Time>(cycle + config_.setup_cycles), room, Landed(after)});

  if (accumulate) {
    counts_.useful_bytes += plan.useful_bytes;
    start = memory_.Finish(Send(plan.runs, start, 0));
  }
  for (Run& run : plan.runs) run.write = store;
  counts_.useful_bytes += plan.useful_bytes;
  stream.flying.push_back({Send(plan.runs, start, ScratchpadTime(transfer)), plan.footprint});
  return store ? Fence{.stores = stream.issued()} : Fence{.loads = stream.issued()};
}

MemorySystem::Access DmaEngine::Send(std::span<const Run> runs, Time start, Time scratchpad_time) {
  const Int requests = CountRequests(runs);
  counts_.fetched_bytes += requests * memory_.request_bytes();
  free_ = start + std::max(scratchpad_time, memory_.InjectionTime(requests));
  if (requests == 0) return {.ticket = {}, .served = free_};
  return memory_.Submit({runs, start, free_}, numa_group_);
}

// The engine walks every row of the tile, those that it only fills or skips too.
Time DmaEngine::ScratchpadTime(const togsim_transfer& transfer) const {
  Int rows = 1;
  for (int i = 0; i < 4; ++i) rows *= CeilDiv(transfer.extent[i], i == transfer.lane_axis ? config_.lanes : 1);
  return static_cast<Time>(rows) / config_.spad_rows_per_cycle;
}

// How many of the stream's transfers must land for none that overlaps the footprint to be in flight.
Int DmaEngine::LastOverlap(const Stream& stream, const std::optional<Footprint>& footprint) {
  if (!footprint) return 0;
  Int count = stream.issued();
  for (auto flight = stream.flying.rbegin(); flight != stream.flying.rend(); ++flight, --count) {
    if (flight->footprint && flight->footprint->Overlaps(*footprint)) return count;
  }
  // Someone has waited for the rest: this engine, or the core before it issued this transfer.
  return 0;
}

Time DmaEngine::Landed(Fence fence) {
  // The order matters to a DRAM that runs on demand, so it is not left to the compiler.
  const Time loads = Landed(loads_, fence.loads);
  return std::max(loads, Landed(stores_, fence.stores));
}

Time DmaEngine::Landed(Stream& stream, Int count) {
  if (count <= 0) return 0;
  while (std::ssize(stream.landed) < count) {
    const Time previous = stream.landed.empty() ? 0 : stream.landed.back();
    stream.landed.push_back(std::max(previous, memory_.Finish(stream.flying.front().access)));
    stream.flying.pop_front();
  }
  return stream.landed[count - 1];
}

}  // namespace togsim
