#include "pkgs/togsim_runtime/cc/dma/dma_engine.h"

namespace togsim {
namespace {

// A transfer of more requests than this is bound by bandwidth, not by latency.
constexpr Int kShortRequests = 1024;

}  // namespace

DmaEngine::DmaEngine(const DmaConfig& config, MemoryPort& port)
    : config_(config), port_(port), planner_(port.memory().request_bytes()), prefetcher_(port) {}

void DmaEngine::BeginLaunch(Int cycle, std::optional<std::span<const Int>> offsets, Int track_spans,
                            ResidentTensors resident) {
  prefetcher_.BeginLaunch(cycle, track_spans);
  resident_ = resident;
  on_chip_ = {};
  planner_.UseOffsets(offsets);
  loads_ = stores_ = {.track = Track(track_spans)};
  time_ = DmaTimeTracker(cycle);
  counts_ = {};
}

Fence DmaEngine::Issue(const togsim_transfer& transfer, Int cycle, Fence after, bool memory_bound) {
  const togsim_int* extent = transfer.extent;
  counts_.tile_bytes += extent[0] * extent[1] * extent[2] * extent[3] * transfer.element_bytes;
  if (IsOnChip(transfer)) return IssueOnChip(transfer, cycle, after);
  const bool store = transfer.flags & TOGSIM_DMA_STORE, accumulate = store && (transfer.flags & TOGSIM_DMA_ACCUMULATE);
  RequestPlanner::Plan& plan = planner_.Make(transfer);
  Stream& stream = store ? stores_ : loads_;
  for (; !stream.completed.empty() && stream.completed.front() <= cycle; ++stream.retired) stream.completed.pop_front();

  // Stores keep their order among themselves, but one that accumulates also reads.
  if (store) after |= {.loads = LastOverlap(loads_, plan.footprint)};
  if (!store || accumulate) after |= {.stores = LastOverlap(stores_, plan.footprint)};
  const Time queue_free = CompletionTime(stream, stream.issued() + 1 - config_.max_in_flight);
  const Time ready = cycle + config_.setup_cycles,
             start = std::max({time_.free(), prefetcher_.free(), ready, queue_free, CompletionTime(after)});

  const bool strided = !(transfer.flags & TOGSIM_DMA_INDIRECT);
  const Int requests = CountRequests(plan.runs);
  const bool latency_critical = memory_bound && requests <= kShortRequests;
  const Time injection = port_.memory().InjectionTime(requests);
  const Time duration = std::max(ScratchpadTime(transfer), injection);
  rows_free_ = std::max(rows_free_, ready) + ScratchpadTime(transfer);
  InFlightTransfer& entry = stream.in_flight.emplace_back(start, plan.footprint);
  time_.Send(cycle, ready, start, start + (accumulate ? injection : duration));
  Time sent = start;
  if (accumulate) {
    MemoryAccess read;
    Send({plan.runs, start, time_.free(), strided, requests, latency_critical}, read);
    sent = std::max(time_.free(), port_.Finish(read));
    time_.Complete(start, sent, OldestInFlightStart());
    time_.Send(sent, sent, sent, sent + duration);
    entry.access.dram_bytes = read.dram_bytes;
  }
  if (store) {
    for (BlockRun& run : plan.runs) run.write = true;
  }
  Send({plan.runs, sent, time_.free(), strided, requests, latency_critical}, entry.access);
  counts_.useful_bytes += plan.useful_bytes * (accumulate ? 2 : 1);
  return store ? Fence{.stores = stream.issued()} : Fence{.loads = stream.issued()};
}

Fence DmaEngine::IssueOnChip(const togsim_transfer& transfer, Int cycle, Fence after) {
  const RequestPlanner::Plan& plan = planner_.Make(transfer);
  const MemorySystem& memory = port_.memory();
  const bool store = transfer.flags & TOGSIM_DMA_STORE;
  const Int passes = store && (transfer.flags & TOGSIM_DMA_ACCUMULATE) ? 2 : 1;
  // The far side is read or written a row at a time too, and a shorter run still takes one.
  Int far_rows = 0;
  for (const BlockRun& run : plan.runs) {
    far_rows += CeilDiv(run.count * memory.request_bytes(), config_.lanes * transfer.element_bytes);
  }
  const Time duration =
      passes * std::max(ScratchpadTime(transfer), static_cast<Time>(far_rows) / config_.spad_rows_per_cycle);
  const Time ready = cycle + config_.setup_cycles, start = std::max({ready, rows_free_, CompletionTime(after)});
  Time end = rows_free_ = start + duration;
  if (const Int remote = passes * resident_.RemoteRequests(plan.runs, memory.request_bytes())) {
    const Time first = std::max({start, time_.free(), prefetcher_.free()});
    time_.Send(cycle, ready, first, first + memory.InjectionTime(remote));
    end = std::max(end, port_.Exchange({remote, store, first, time_.free()}));
    counts_.remote_bytes += remote * memory.request_bytes();
  }
  counts_.on_chip_bytes += passes * plan.useful_bytes;
  counts_.on_chip_cycles += duration;
  // They complete in order, so a load sees every store before it.
  end = std::max({end, on_chip_.on_chip_loads, on_chip_.on_chip_stores});
  const Fence fence = store ? Fence{.on_chip_stores = end} : Fence{.on_chip_loads = end};
  on_chip_ |= fence;
  return fence;
}

void DmaEngine::Send(const Batch& batch, MemoryAccess& access) {
  counts_.fetched_bytes += batch.requests * port_.memory().request_bytes();
  access.served = batch.last;
  if (!batch.runs.empty()) port_.Send(batch, access);
}

Time DmaEngine::OldestInFlightStart() const {
  const auto oldest = [](const Stream& stream) {
    return stream.in_flight.empty() ? kForever : stream.in_flight[0].start;
  };
  return std::min(oldest(loads_), oldest(stores_));
}

// The engine walks every row of the tile, those that it only fills or skips too.
Time DmaEngine::ScratchpadTime(const togsim_transfer& transfer) const {
  const Int active = std::max<Int>(1, config_.lanes - transfer.idle_lanes);
  Int rows = 1;
  for (int i = 0; i < 4; ++i) rows *= CeilDiv(transfer.extent[i], i == transfer.lane_axis ? active : 1);
  return static_cast<Time>(rows) / config_.spad_rows_per_cycle;
}

// Returns how many of the stream's transfers must complete for none that overlaps the footprint to be in flight.
Int DmaEngine::LastOverlap(const Stream& stream, const std::optional<Footprint>& footprint) {
  if (!footprint) return 0;
  Int count = stream.issued();
  for (auto entry = stream.in_flight.rbegin(); entry != stream.in_flight.rend(); ++entry, --count) {
    if (entry->footprint && entry->footprint->Overlaps(*footprint)) return count;
  }
  // Someone has waited for the rest: this engine, or the core before it issued this transfer.
  return 0;
}

Time DmaEngine::CompletionTime(Fence fence) {
  // The order matters to a DRAM that runs on demand, so it is not left to the compiler.
  const Time loads = CompletionTime(loads_, fence.loads);
  return std::max({loads, CompletionTime(stores_, fence.stores), fence.on_chip_loads, fence.on_chip_stores});
}

Time DmaEngine::CompletionTime(Stream& stream, Int count) {
  if (count <= stream.retired) return 0;
  while (stream.known() < count) {
    InFlightTransfer& entry = stream.in_flight.front();
    const Time start = entry.start, begin = std::max(start, stream.last_completed);
    stream.last_completed = std::max(stream.last_completed, port_.Finish(entry.access));
    last_wait_ = std::max(last_wait_, stream.last_completed);
    stream.completed.push_back(stream.last_completed);
    stream.track.Add(begin, stream.last_completed, stream.last_completed - begin, entry.access.dram_bytes);
    stream.in_flight.pop_front();
    time_.Complete(start, stream.last_completed, OldestInFlightStart());
  }
  return stream.completed[count - 1 - stream.retired];
}

}  // namespace togsim
