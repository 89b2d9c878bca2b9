#include "pkgs/spike_harness/cc/dma/dma.h"

#include <algorithm>

#include "pkgs/spike_harness/cc/common/elements.h"
#include "pkgs/spike_harness/cc/dma/block_copy.h"
#include "pkgs/spike_harness/cc/dma/dma_plan.h"

namespace togsim::spike {
namespace {

// Calls `visit` with a zero of the type in which the transfer accumulates.
template <class Visit>
void WithAccumulatorType(const DmaPlan& plan, Visit visit) {
  const unsigned bytes = plan.descriptor.element_bytes;
  if (plan.has(isa::kAsBfloat)) return visit(BFloat{});
  if (!plan.has(isa::kAsFloat)) return WithUnsigned(bytes, visit);
  return bytes == 2 ? visit(Half{}) : bytes == 4 ? visit(float{}) : visit(double{});
}

// The definition of a transfer: one position at a time, in row-major order.
template <class T>
void TransferReference(const DmaPlan& plan) {
  if (!plan.is_store()) {
    const T fill = static_cast<T>(plan.descriptor.fill);
    plan.tile.ForEach(
        [&](const Position& c) { Store(plan.SpadAt(c), plan.valid.Contains(c) ? Load<T>(plan.DramAt(c)) : fill); });
  } else if (!plan.has(isa::kAccumulate)) {
    plan.valid.ForEach([&](const Position& c) { Store(plan.DramAt(c), Load<T>(plan.SpadAt(c))); });
  } else {
    WithAccumulatorType(plan, [&]<class Sum>(Sum) {
      plan.valid.ForEach([&](const Position& c) {
        uint8_t* sum = plan.DramAt(c);
        Store(sum, Narrow<Sum>(Widen(Load<Sum>(sum)) + Widen(Load<Sum>(plan.SpadAt(c)))));
      });
    });
  }
}

// Calls `visit(corner, block)` for parts of the box in which both addresses are affine: a ragged first round of lanes,
// the whole rounds, and a ragged last one.
template <class Visit>
void ForEachBlock(const DmaPlan& plan, const Box& box, Visit visit) {
  if (box.empty()) return;
  const isa::Descriptor& d = plan.descriptor;
  const int a = d.lane_axis;
  for (Position corner = box.low; corner[a] < box.high[a];) {
    const int64_t active = plan.active_lanes(), left = box.high[a] - corner[a];
    const int64_t lanes = std::min(left, active - corner[a] % active);
    const int64_t rounds = lanes == active ? left / lanes : 1;
    Block block{
        .lanes = lanes, .lane_dram_stride = lanes > 1 ? d.dram_strides[a] : 0, .element_bytes = d.element_bytes};
    for (int i = 0; i < isa::kRank; ++i) {
      const int64_t count = i == a ? rounds : box.high[i] - box.low[i];
      if (count == 1) continue;
      block.loops[i] = {count, static_cast<int64_t>(static_cast<uint64_t>(d.dram_strides[i]) * (i == a ? lanes : 1)),
                        d.spad_strides[i] * plan.lanes};
    }
    visit(corner, block);
    corner[a] += lanes * rounds;
  }
}

struct Step {
  uint64_t stride;
  int64_t count;
};

// Whether loops with these strides reach each address at most once. It may say no when they do.
template <size_t kLoops>
bool IsInjective(std::array<Step, kLoops> steps) {
  std::ranges::sort(steps, {}, &Step::stride);
  uint64_t reach = 1;
  for (const Step& step : steps) {
    if (step.count <= 1) continue;
    if (step.stride < reach) return false;
    reach += step.stride * (step.count - 1);
  }
  return true;
}

uint64_t Magnitude(int64_t stride) { return stride < 0 ? -static_cast<uint64_t>(stride) : stride; }

// Blocks move positions in their own order, which is only right if no two positions of one write the same place.
bool MayMoveInBlocks(const DmaPlan& plan) {
  const isa::Descriptor& d = plan.descriptor;
  if (d.lane_stride != 1) return false;
  const bool indirect = plan.has(isa::kIndirect);
  std::array<Step, isa::kRank> steps{};
  int64_t block_positions = 1;
  for (int i = 0; i < isa::kRank; ++i) {
    const int64_t count = plan.valid.high[i] - plan.valid.low[i];
    const bool in_block = !indirect || plan.shares(i);
    if (plan.is_store()) {
      // Two offsets may be equal, and then the later position must win: a block's axes have to be the innermost.
      if (!in_block && count > 1 && block_positions > 1) return false;
      steps[i] = {Magnitude(d.dram_strides[i]), in_block ? count : 1};
    } else {
      steps[i] = {Magnitude(d.spad_strides[i]),
                  i == d.lane_axis ? (d.extents[i] + plan.active_lanes() - 1) / plan.active_lanes() : d.extents[i]};
    }
    if (in_block) block_positions *= std::max<int64_t>(count, 1);
  }
  constexpr int64_t kWorthwhilePositions = 16;
  return IsInjective(steps) && (!indirect || block_positions >= kWorthwhilePositions);
}

void FillOutside(const DmaPlan& plan, SimdLevel simd_level) {
  const auto fill = [&](const Box& box) {
    ForEachBlock(plan, box, [&](const Position& corner, const Block& block) {
      FillBlock(block, plan.SpadAt(corner), plan.descriptor.fill, simd_level);
    });
  };
  if (plan.valid.empty()) return fill(plan.tile);
  Box rest = plan.tile;
  for (int i = 0; i < isa::kRank; ++i) {
    Box before = rest, after = rest;
    before.high[i] = rest.low[i] = plan.valid.low[i];
    after.low[i] = rest.high[i] = plan.valid.high[i];
    fill(before);
    fill(after);
  }
}

void MoveInBlocks(const DmaPlan& plan, SimdLevel simd_level) {
  if (!plan.is_store()) FillOutside(plan, simd_level);
  if (plan.valid.empty()) return;
  const auto move = [&](const Box& box) {
    ForEachBlock(plan, box, [&](const Position& corner, const Block& block) {
      uint8_t *dram = plan.DramAt(corner), *spad = plan.SpadAt(corner);
      if (!plan.has(isa::kAccumulate)) return CopyBlock(block, dram, spad, plan.is_store(), simd_level);
      WithAccumulatorType(plan, [&]<class Sum>(Sum) { AccumulateBlock<Sum>(block, dram, spad, simd_level); });
    });
  };
  if (!plan.has(isa::kIndirect)) return move(plan.valid);
  plan.offset_box.ForEach([&](const Position& c) {
    Box sharing = plan.valid;
    for (int i = 0; i < isa::kRank; ++i) {
      if (plan.shares(i)) continue;
      sharing.low[i] = c[i];
      sharing.high[i] = c[i] + 1;
    }
    move(sharing);
  });
}

int64_t MovedBytes(const DmaPlan& plan) {
  if (plan.valid.empty()) return 0;
  int64_t bytes = plan.descriptor.element_bytes * (plan.has(isa::kAccumulate) ? 2 : 1);
  for (int i = 0; i < isa::kRank; ++i) {
    const bool repeats = plan.descriptor.dram_strides[i] == 0 && (!plan.has(isa::kIndirect) || plan.shares(i));
    if (!repeats) bytes *= plan.valid.high[i] - plan.valid.low[i];
  }
  return bytes;
}

}  // namespace

int64_t RunTransfer(const Transfer& transfer, const Region& scratchpad, std::span<const Region> dram,
                    SimdLevel simd_level, std::vector<int64_t>* offsets) {
  const DmaPlan plan = PlanTransfer(transfer, scratchpad, dram);
  if (offsets) offsets->insert(offsets->end(), plan.displacements.begin(), plan.displacements.end());
  if (plan.blank) return 0;
  if (simd_level != SimdLevel::kReference && MayMoveInBlocks(plan)) {
    MoveInBlocks(plan, simd_level);
  } else {
    WithUnsigned(plan.descriptor.element_bytes, [&]<class T>(T) { TransferReference<T>(plan); });
  }
  return MovedBytes(plan);
}

}  // namespace togsim::spike
