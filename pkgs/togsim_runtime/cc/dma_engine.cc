#include "dma_engine.h"

namespace togsim {
namespace {

// A longer transfer takes the time of its data, more than that of any one request.
constexpr Int kShortRequests = 1024;

}  // namespace

DmaEngine::DmaEngine(const DmaConfig& config, MemoryPort& port)
    : config_(config), port_(port), planner_(port.memory().request_bytes()) {}

void DmaEngine::BeginLaunch(Int cycle, std::optional<std::span<const Int>> offsets, Int track_spans) {
  planner_.UseOffsets(offsets);
  loads_ = stores_ = {.track = Track(track_spans)};
  clock_ = DmaClock(cycle);
  counts_ = {};
}

Fence DmaEngine::Issue(const togsim_transfer& transfer, Int cycle, Fence after, bool memory_bound) {
  const bool store = transfer.flags & TOGSIM_DMA_STORE, accumulate = store && (transfer.flags & TOGSIM_DMA_ACCUMULATE);
  RequestPlanner::Plan& plan = planner_.Make(transfer);
  Stream& stream = store ? stores_ : loads_;
  for (; !stream.landed.empty() && stream.landed.front() <= cycle; ++stream.forgotten) stream.landed.pop_front();

  // Stores keep their order among themselves, but one that accumulates also reads.
  if (store) after |= {.loads = LastOverlap(loads_, plan.footprint)};
  if (!store || accumulate) after |= {.stores = LastOverlap(stores_, plan.footprint)};
  const Time room = Landed(stream, stream.issued() + 1 - config_.max_in_flight);
  const Time ready = cycle + config_.setup_cycles, start = std::max({clock_.free(), ready, room, Landed(after)});

  const bool strided = !(transfer.flags & TOGSIM_DMA_INDIRECT);
  const Int requests = CountRequests(plan.runs);
  const bool urgent = memory_bound && requests <= kShortRequests;
  const Time injection = port_.memory().InjectionTime(requests);
  const Time duration = std::max(ScratchpadTime(transfer), injection);
  Flight& flight = stream.flying.emplace_back(start, plan.footprint);
  clock_.Send(cycle, ready, start, start + (accumulate ? injection : duration));
  Time sent = start;
  if (accumulate) {
    Access read;
    Send({plan.runs, start, clock_.free(), strided, requests, urgent}, read);
    sent = std::max(clock_.free(), port_.Finish(read));
    clock_.Land(start, sent, OldestFlight());
    clock_.Send(sent, sent, sent, sent + duration);
    flight.access.dram_bytes = read.dram_bytes;
  }
  if (store) {
    for (Run& run : plan.runs) run.write = true;
  }
  Send({plan.runs, sent, clock_.free(), strided, requests, urgent}, flight.access);
  counts_.useful_bytes += plan.useful_bytes * (accumulate ? 2 : 1);
  return store ? Fence{.stores = stream.issued()} : Fence{.loads = stream.issued()};
}

void DmaEngine::Send(const Batch& batch, Access& access) {
  counts_.fetched_bytes += batch.requests * port_.memory().request_bytes();
  access.served = batch.last;
  if (!batch.runs.empty()) port_.Send(batch, access);
}

Time DmaEngine::OldestFlight() const {
  const auto oldest = [](const Stream& stream) { return stream.flying.empty() ? kForever : stream.flying[0].start; };
  return std::min(oldest(loads_), oldest(stores_));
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
  if (count <= stream.forgotten) return 0;
  while (stream.known() < count) {
    Flight& flight = stream.flying.front();
    const Time start = flight.start, begin = std::max(start, stream.last_landed);
    stream.last_landed = std::max(stream.last_landed, port_.Finish(flight.access));
    stream.landed.push_back(stream.last_landed);
    stream.track.Add(begin, stream.last_landed, stream.last_landed - begin, flight.access.dram_bytes);
    stream.flying.pop_front();
    clock_.Land(start, stream.last_landed, OldestFlight());
  }
  return stream.landed[count - 1 - stream.forgotten];
}

}  // namespace togsim
