#include "pkgs/togsim_runtime/cc/core/core.h"

#include <algorithm>
#include <string>
#include <utility>

namespace togsim {
namespace {

constexpr Int kMaxRegionsOrTags = 1 << 20;
// A core that computes more than this for each cycle that it waits hardly depends on the latency of memory.
constexpr Int kWorkPerWait = 8;

void CheckIndex(Int index, Int size, const char* what) {
  if (index < 0 || index >= size) {
    throw Error(std::string(what) + " " + std::to_string(index) + " is out of range; there are " +
                std::to_string(size));
  }
}

// The first byte within the clamp, if there is one.
Span FirstByte(const togsim_transfer& transfer) {
  Int address = transfer.address;
  for (int i = 0; i < 4; ++i) {
    const Int low = std::max<Int>(transfer.low[i], 0);
    if (std::min(transfer.high[i], transfer.extent[i]) <= low) return {};
    address += low * transfer.stride[i] * transfer.element_bytes;
  }
  return {address, address + 1};
}

template <typename T>
T& GrowToIndex(std::vector<T>& table, Int index, const char* what) {
  CheckIndex(index, kMaxRegionsOrTags, what);
  if (index >= std::ssize(table)) table.resize(index + 1);
  return table[index];
}

}  // namespace

Core::Core(const CoreConfig& config, MemorySystem& memory, Scheduler& scheduler, Int core)
    : config_(config), port_(memory, scheduler, core), dma_(config.dma, port_) {}

void Core::BeginLaunch(const LaunchParams& params, LaunchStats& stats) {
  cycle_ = params.start_cycle;
  tiles_ = params.tiles;
  tile_calls_.assign(tiles_.size(), 0);
  regions_.clear();
  tags_.clear();
  before_next_tile_ = {};
  arrays_.resize(config_.arrays.count);
  for (auto& array : arrays_) array = MakeMatrixUnit(config_.arrays, cycle_, params.track_spans);
  port_.RecordStatsIn(stats);
  dma_.BeginLaunch(cycle_, params.offsets, params.track_spans, params.resident);
  prefetcher_ = &dma_.prefetcher();
  scalar_cycles_ = params.scalar_cycles;
  next_event_ = 0;
  cycles_ = {};
  track_ = Track(params.track_spans);
  Advance(config_.launch_cycles + params.extra_launch_cycles, cycles_.launch);
}

void Core::ServePrefetches(const LaunchParams& params) {
  for (const Prefetch& copy : params.prefetches) {
    Advance(config_.dma_issue_cycles, cycles_.issue);
    dma_.prefetcher().Add(copy, cycle_ + config_.dma.setup_cycles);
  }
  for (Int count = 0; count < params.awaited_prefetches; ++count) {
    dma_.CatchUp(cycle_);
    WaitUntil(dma_.AwaitPrefetch(), cycles_.load);
  }
}

void Core::Follow(const Core& first) {
  prefetcher_ = first.prefetcher_;
  WaitUntil(first.cycle_, cycles_.load);
}

void Core::EndLaunch() {
  for (const auto& array : arrays_) {
    if (array->unpopped_rows() > 0)
      throw Error("it ends with " + std::to_string(array->unpopped_rows()) + " rows left in an array");
  }
  if (dma_.unused_offsets() > 0) {
    throw Error(std::to_string(dma_.unused_offsets()) + " of the offsets given belong to no indirect transfer");
  }
  WaitFor(dma_.issued());
  dma_.CatchUp(cycle_);
  dma_.EndLaunch(cycle_);
}

void Core::Dma(const togsim_transfer& transfer) {
  const bool store = transfer.flags & TOGSIM_DMA_STORE;
  const bool reads_offsets = (transfer.flags & TOGSIM_DMA_INDIRECT) && transfer.offset_region >= 0;
  Fence after;
  if (reads_offsets) CheckNoPendingLoad(transfer.offset_region, "an indirect transfer takes its offsets from");
  if (store) {
    CheckNoPendingLoad(transfer.region, "a store reads");
  } else {
    after = GrowToIndex(regions_, transfer.region, "region").readers;
  }

  if (IsOnChip(transfer) && prefetcher_->IsFilling(FirstByte(transfer))) {
    throw Error("missing wait: a transfer uses a tensor in the scratchpad while a prefetch may still be filling it");
  }
  RunScalarCode();
  Advance(config_.dma_issue_cycles, cycles_.issue);
  dma_.CatchUp(cycle_);
  const bool memory_bound = (cycles_.load + cycles_.store) * kWorkPerWait >= cycles_.busy + cycles_.array;
  const Fence fence = dma_.Issue(transfer, cycle_, after, memory_bound);
  if (reads_offsets) regions_[transfer.offset_region].readers |= fence;
  if (store) regions_[transfer.region].readers |= fence;
  if (!(transfer.flags & TOGSIM_DMA_ASYNC)) return WaitFor(fence);

  Tag& tag = GrowToIndex(tags_, transfer.tag, "tag");
  tag.transfers |= fence;
  if (!store && (tag.regions.empty() || tag.regions.back() != transfer.region)) {
    tag.regions.push_back(transfer.region);
    ++regions_[transfer.region].unawaited_tags;
  }
}

void Core::Uses(Int region, bool writes) {
  const Region& state = CheckNoPendingLoad(region, writes ? "a tile writes" : "a tile reads");
  if (writes) before_next_tile_ |= state.readers;
}

void Core::Compute(Int tile) {
  CheckIndex(tile, std::ssize(tiles_), "compute tile");
  RunScalarCode();
  WaitFor(std::exchange(before_next_tile_, {}));
  const TileCost& cost = tiles_[tile];
  ++tile_calls_[tile];
  Advance(config_.tile_call_cycles, cycles_.issue);
  const Int stall = ReplayTraffic(cost, cycle_);
  track_.Add(cycle_, cycle_ + cost.cycles + stall, cost.cycles);
  Advance(cost.cycles, cycles_.busy);
  Advance(stall, cycles_.array);
}

// Returns how long the tile's pops stall it. The core is in order, so a stall delays all that follows it.
Int Core::ReplayTraffic(const TileCost& tile, Int start) {
  Int stall = 0;
  for (const ArrayTraffic& traffic : tile.traffic) {
    if (traffic.rows <= 0) continue;
    CheckIndex(traffic.array, std::ssize(arrays_), "array");
    stall += arrays_[traffic.array]->Serve(traffic, start + stall);
  }
  return stall;
}

void Core::Barrier(Int tag) {
  Tag& state = GrowToIndex(tags_, tag, "tag");
  WaitFor(state.transfers);
  for (const Int region : state.regions) --regions_[region].unawaited_tags;
  state.regions.clear();
}

Int Core::Read(Int region) {
  CheckNoPendingLoad(region, "scalar code reads");
  return dma_.TakeValue();
}

void Core::RunScalarCode() {
  if (scalar_cycles_.empty()) return;
  if (next_event_ == scalar_cycles_.size()) next_event_ /= 2;
  Advance(scalar_cycles_[next_event_++], cycles_.issue);
}

Core::Region& Core::CheckNoPendingLoad(Int region, const char* use) {
  Region& state = GrowToIndex(regions_, region, "region");
  if (state.unawaited_tags == 0) return state;
  const auto tag = std::ranges::find_if(tags_, [&](const Tag& t) { return std::ranges::count(t.regions, region) > 0; });
  throw Error("missing wait: " + std::string(use) + " scratchpad region " + std::to_string(region) +
              " while an asynchronous load may still be filling it; wait for tag " +
              std::to_string(tag - tags_.begin()) + " first");
}

void Core::WaitFor(Fence fence) {
  if (fence.loads > 0 || fence.stores > 0) dma_.CatchUp(cycle_);
  WaitUntil(dma_.CompletionTime({.loads = fence.loads, .on_chip_loads = fence.on_chip_loads}), cycles_.load);
  WaitUntil(dma_.CompletionTime({.stores = fence.stores, .on_chip_stores = fence.on_chip_stores}), cycles_.store);
}

void Core::WaitUntil(Time time, Int& cause) {
  if (time <= cycle_) return;
  const Int end = CeilTick(time);
  for (const auto& array : arrays_) array->NoteMemoryWait(cycle_, end);
  Advance(end - cycle_, cause);
}

void Core::Advance(Int cycles, Int& cause) {
  cause += cycles;
  cycle_ += cycles;
}

}  // namespace togsim
