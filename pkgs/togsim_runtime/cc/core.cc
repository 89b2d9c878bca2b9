#include "core.h"

#include <algorithm>
#include <string>
#include <utility>

namespace togsim {
namespace {

constexpr Int kMaxNames = 1 << 20;
// A core that computes more than this for each cycle that it waits hardly depends on the latency of memory.
constexpr Int kWorkPerWait = 8;

void CheckIndex(Int index, Int size, const char* what) {
  if (index < 0 || index >= size) {
    throw Error(std::string(what) + " " + std::to_string(index) + " is out of range; there are " +
                std::to_string(size));
  }
}

template <typename T>
T& Named(std::vector<T>& table, Int index, const char* what) {
  CheckIndex(index, kMaxNames, what);
  if (index >= std::ssize(table)) table.resize(index + 1);
  return table[index];
}

}  // namespace

Core::Core(const CoreConfig& config, MemorySystem& memory, Scheduler& scheduler, Int numa_group)
    : config_(config), port_(memory, scheduler, numa_group), dma_(config.dma, port_) {}

void Core::BeginLaunch(const Assignment& assignment, Account& account) {
  cycle_ = assignment.start_cycle;
  tiles_ = assignment.tiles;
  regions_.clear();
  tags_.clear();
  before_next_tile_ = {};
  arrays_.assign(config_.arrays.count, SystolicArray(config_.arrays, cycle_, assignment.track_spans));
  port_.ChargeTo(account);
  dma_.BeginLaunch(cycle_, assignment.offsets, assignment.track_spans);
  cycles_ = {};
  track_ = Track(assignment.track_spans);
  Hold(config_.launch_cycles + assignment.extra_launch_cycles, cycles_.launch);
}

void Core::EndLaunch() {
  for (const SystolicArray& array : arrays_) {
    if (array.unpopped_rows() > 0)
      throw Error("it ends with " + std::to_string(array.unpopped_rows()) + " rows left in an array");
  }
  if (dma_.unused_offsets() > 0) {
    throw Error(std::to_string(dma_.unused_offsets()) + " of the offsets given belong to no indirect transfer");
  }
  WaitFor(dma_.issued());
  dma_.EndLaunch(cycle_);
}

void Core::Dma(const togsim_transfer& transfer) {
  const bool store = transfer.flags & TOGSIM_DMA_STORE;
  const bool reads_offsets = (transfer.flags & TOGSIM_DMA_INDIRECT) && transfer.offset_region >= 0;
  Fence after;
  if (reads_offsets) Settled(transfer.offset_region, "an indirect transfer takes its offsets from");
  if (store) {
    Settled(transfer.region, "a store reads");
  } else {
    after = Named(regions_, transfer.region, "region").readers;
  }

  Hold(config_.dma_issue_cycles, cycles_.issue);
  const bool memory_bound = (cycles_.load + cycles_.store) * kWorkPerWait >= cycles_.busy + cycles_.array;
  const Fence fence = dma_.Issue(transfer, cycle_, after, memory_bound);
  if (reads_offsets) regions_[transfer.offset_region].readers |= fence;
  if (store) regions_[transfer.region].readers |= fence;
  if (!(transfer.flags & TOGSIM_DMA_ASYNC)) return WaitFor(fence);

  Tag& tag = Named(tags_, transfer.tag, "tag");
  tag.transfers |= fence;
  if (!store && (tag.regions.empty() || tag.regions.back() != transfer.region)) {
    tag.regions.push_back(transfer.region);
    ++regions_[transfer.region].unawaited_tags;
  }
}

void Core::Uses(Int region, bool writes) {
  const Region& state = Settled(region, writes ? "a tile writes" : "a tile reads");
  if (writes) before_next_tile_ |= state.readers;
}

void Core::Compute(Int tile) {
  CheckIndex(tile, std::ssize(tiles_), "compute tile");
  WaitFor(std::exchange(before_next_tile_, {}));
  const TileCost& cost = tiles_[tile];
  Hold(config_.tile_call_cycles, cycles_.issue);
  const Int stall = ReplayTraffic(cost, cycle_);
  track_.Add(cycle_, cycle_ + cost.cycles + stall, cost.cycles);
  Hold(cost.cycles, cycles_.busy);
  Hold(stall, cycles_.array);
}

// Returns how long the tile's pops hold it up. The core is in order, so a stall delays all that follows it.
Int Core::ReplayTraffic(const TileCost& tile, Int start) {
  Int stall = 0;
  for (const ArrayTraffic& traffic : tile.traffic) {
    if (traffic.rows <= 0) continue;
    CheckIndex(traffic.array, std::ssize(arrays_), "array");
    SystolicArray& array = arrays_[traffic.array];
    const Int first = start + stall + traffic.first_cycle, last = start + stall + traffic.last_cycle;
    if (traffic.port == kWeights) {
      array.PushWeights(traffic.slot, traffic.rows, first, last);
    } else if (traffic.port == kInputs) {
      array.PushInputs(traffic.slot, traffic.rows, first, last);
    } else {
      const SystolicArray::Ready ready = array.Pop(traffic.rows);
      stall += std::max<Int>({0, ready.first - first, ready.last - last});
    }
  }
  return stall;
}

void Core::Barrier(Int tag) {
  Tag& state = Named(tags_, tag, "tag");
  WaitFor(state.transfers);
  for (const Int region : state.regions) --regions_[region].unawaited_tags;
  state.regions.clear();
}

Core::Region& Core::Settled(Int region, const char* use) {
  Region& state = Named(regions_, region, "region");
  if (state.unawaited_tags == 0) return state;
  const auto tag = std::ranges::find_if(tags_, [&](const Tag& t) { return std::ranges::count(t.regions, region) > 0; });
  throw Error("missing wait: " + std::string(use) + " scratchpad region " + std::to_string(region) +
              " while an asynchronous load may still be filling it; wait for tag " +
              std::to_string(tag - tags_.begin()) + " first");
}

void Core::WaitFor(Fence fence) {
  WaitUntil(dma_.Landed({.loads = fence.loads}), cycles_.load);
  WaitUntil(dma_.Landed({.stores = fence.stores}), cycles_.store);
}

void Core::WaitUntil(Time time, Int& cause) {
  if (time <= cycle_) return;
  const Int end = CeilTick(time);
  for (SystolicArray& array : arrays_) array.NoteMemoryWait(cycle_, end);
  Hold(end - cycle_, cause);
}

void Core::Hold(Int cycles, Int& cause) {
  cause += cycles;
  cycle_ += cycles;
}

}  // namespace togsim
