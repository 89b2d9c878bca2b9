#include "pkgs/spike_harness/cc/dma/dma_plan.h"

#include <algorithm>

#include "pkgs/spike_harness/cc/common/elements.h"
#include "pkgs/spike_harness/cc/common/fault.h"

namespace togsim::spike {
namespace {

// This type is wide enough that no descriptor overflows it.
using Wide = __int128;

// This limit bounds the time that one instruction takes. No scratchpad holds as much.
constexpr int64_t kMaxPositions = int64_t{1} << 30;

// The least and the greatest element index.
struct Span {
  Wide least = 0, greatest = 0;

  void Add(Wide one, Wide other) {
    least += std::min(one, other);
    greatest += std::max(one, other);
  }
};

bool IsWidth(unsigned bytes) { return bytes <= 8 && std::has_single_bit(bytes); }

void CheckDescriptor(const Transfer& transfer) {
  const isa::Descriptor& d = transfer.descriptor;
  if (!IsWidth(d.element_bytes)) Fail("bad descriptor: element_bytes is %u, not 1, 2, 4 or 8", d.element_bytes);
  if (d.lane_axis >= isa::kRank) Fail("bad descriptor: lane_axis is %u, of %d axes", d.lane_axis, isa::kRank);
  if (d.lane_stride == 0) Fail("bad descriptor: lane_stride is 0");
  if (d.idle_lanes >= transfer.lanes) Fail("bad descriptor: idle_lanes leaves no lane");
  if (d.channel != transfer.channel)
    Fail("bad descriptor: channel is %u, and the instruction's is %d", d.channel, transfer.channel);
  if (d.flags & ~isa::kKnownFlags) Fail("bad descriptor: flags %#x has unknown bits", d.flags);
  if (d.shared_axes >> isa::kRank)
    Fail("bad descriptor: shared_axes %#x names an axis that does not exist", d.shared_axes);
  if (transfer.has(isa::kIndirect) && !IsWidth(d.offset_element_bytes)) {
    Fail("bad descriptor: offset_element_bytes is %u, not 1, 2, 4 or 8", d.offset_element_bytes);
  }
  if (transfer.has(isa::kAccumulate)) {
    if (!transfer.is_store()) Fail("bad descriptor: only a store can accumulate");
    if (transfer.has(isa::kAsBfloat) ? d.element_bytes != 2 : transfer.has(isa::kAsFloat) && d.element_bytes == 1) {
      Fail("bad descriptor: it accumulates a kind of float that does not have %u bytes", d.element_bytes);
    }
  }
  Wide positions = 1;
  for (const int32_t extent : d.extents) {
    if (extent < 0) Fail("bad descriptor: an extent is %d", extent);
    positions *= std::max(extent, 1);
  }
  if (positions > kMaxPositions) Fail("bad descriptor: its extents span more than %ld positions", kMaxPositions);
}

// The lane axis is not affine. Its index is extreme in the first or last round of lanes, or the one beside that, and
// there at one of the few positions tried here.
Span LaneAxisSpan(const DmaPlan& plan, int64_t low, int64_t last) {
  const int64_t v = plan.descriptor.lane_stride, active = plan.active_lanes(), round = v * active;
  const Wide pitch = Wide{plan.descriptor.spad_strides[plan.descriptor.lane_axis]} * plan.lanes;
  const auto index = [&](int64_t c) { return pitch * (c / round * v + c % v) + c / v % active; };
  Span span{index(low), index(low)};
  if (v == 1 && low % active + (last - low) < active) return {span.least, span.least + (last - low)};
  for (const int64_t period : {v, round}) {
    const int64_t after_low = (low / period + 1) * period, before_last = last / period * period;
    for (const int64_t edge : {after_low, before_last}) {
      for (const int64_t c : {edge - v, edge - 1, edge, edge + v - 1, last}) {
        if (c < low || c > last) continue;
        span = {std::min(span.least, index(c)), std::max(span.greatest, index(c))};
      }
    }
  }
  return span;
}

void CheckScratchpad(const DmaPlan& plan, const Box& box, uint64_t base, unsigned bytes, const Region& scratchpad,
                     const char* what) {
  const int a = plan.descriptor.lane_axis;
  Span span = LaneAxisSpan(plan, box.low[a], box.high[a] - 1);
  for (int i = 0; i < isa::kRank; ++i) {
    const Wide pitch = Wide{plan.descriptor.spad_strides[i]} * plan.lanes;
    if (i != a) span.Add(pitch * box.low[i], pitch * (box.high[i] - 1));
  }
  const Wide start = base + span.least * bytes, end = base + (span.greatest + 1) * bytes;
  if (start < scratchpad.address || end > scratchpad.address + scratchpad.size) {
    Fail("a transfer's %s [%#lx, %#lx) leaves the kernel's scratchpad [%#lx, %#lx)", what, static_cast<uint64_t>(start),
         static_cast<uint64_t>(end), scratchpad.address, scratchpad.address + scratchpad.size);
  }
}

// Reads the offsets before anything moves, so a gather may overwrite its own offset tile. Returns the DRAM indices that
// the axes with offsets of their own reach.
Span ReadOffsets(DmaPlan& plan, const Region& scratchpad) {
  const isa::Descriptor& d = plan.descriptor;
  plan.offset_box = plan.valid;
  for (int i = 0; i < isa::kRank; ++i) {
    if (!plan.shares(i)) continue;
    plan.offset_box.low[i] = 0;
    plan.offset_box.high[i] = 1;
  }
  CheckScratchpad(plan, plan.offset_box, d.offset_address, d.offset_element_bytes, scratchpad, "offset tile");
  const uint8_t* offsets = scratchpad.At(d.offset_address);
  Span span;
  WithUnsigned(d.offset_element_bytes, [&]<class T>(T) {
    plan.offset_box.ForEach([&](const Position& c) {
      const Wide displacement =
          Wide{Load<std::make_signed_t<T>>(offsets + plan.SpadIndex(c) * sizeof(T))} * d.offset_stride;
      Wide index = displacement;
      for (int i = 0; i < isa::kRank; ++i) index += Wide{d.dram_strides[i]} * c[i];
      if (plan.displacements.empty()) span = {index, index};
      span = {std::min(span.least, index), std::max(span.greatest, index)};
      plan.displacements.push_back(static_cast<uint64_t>(displacement));
    });
  });
  return span;
}

const Region& FindRegion(const DmaPlan& plan, Span span, std::span<const Region> dram) {
  // An address below zero is one from which only the positions inside the mask come back into range.
  const Wide base = static_cast<int64_t>(plan.dram_address), bytes = plan.descriptor.element_bytes;
  const Wide start = base + span.least * bytes, end = base + (span.greatest + 1) * bytes;
  const Region *touched = nullptr, *read_only = nullptr;
  for (const Region& region : dram) {
    const Wide region_end = Wide{region.address} + region.size;
    if (start >= region.address && end <= region_end) {
      if (region.writable || !plan.is_store()) return region;
      read_only = &region;
    }
    if (start < region_end && end > region.address && !touched) touched = &region;
  }
  const char* kind = plan.is_store() ? "store to" : "load from";
  const auto first = static_cast<uint64_t>(start), past = static_cast<uint64_t>(end);
  if (read_only) Fail("a DMA store to [%#lx, %#lx) is in a read-only tensor", first, past);
  if (!touched) Fail("a DMA %s [%#lx, %#lx) is outside every tensor that the kernel was given", kind, first, past);
  Fail("a DMA %s [%#lx, %#lx) strays out of the tensor at [%#lx, %#lx)", kind, first, past, touched->address,
       touched->address + touched->size);
}

}  // namespace

DmaPlan PlanTransfer(const Transfer& transfer, const Region& scratchpad, std::span<const Region> dram) {
  CheckDescriptor(transfer);
  const isa::Descriptor& d = transfer.descriptor;
  DmaPlan plan{transfer, {}, {}, nullptr, 0, {}, {}};
  const bool masked = plan.has(isa::kMasked), indirect = plan.has(isa::kIndirect);
  for (int i = 0; i < isa::kRank; ++i) {
    plan.tile.high[i] = d.extents[i];
    plan.valid.low[i] = masked ? std::max(d.lows[i], 0) : 0;
    plan.valid.high[i] = masked ? std::min(d.highs[i], d.extents[i]) : d.extents[i];
  }

  const Box& touched = plan.is_store() ? plan.valid : plan.tile;
  if (touched.empty()) return plan;
  CheckScratchpad(plan, touched, plan.spad_address, d.element_bytes, scratchpad, "tile");
  plan.spad = scratchpad.At(plan.spad_address);
  if (plan.valid.empty()) return plan;

  Span span = indirect ? ReadOffsets(plan, scratchpad) : Span{};
  for (int i = 0; i < isa::kRank; ++i) {
    if (indirect && !plan.shares(i)) continue;
    span.Add(Wide{d.dram_strides[i]} * plan.valid.low[i], Wide{d.dram_strides[i]} * (plan.valid.high[i] - 1));
  }
  const Region& region = FindRegion(plan, span, dram);
  plan.blank = !region.data;
  plan.dram = reinterpret_cast<uintptr_t>(region.data) + (plan.dram_address - region.address);
  return plan;
}

}  // namespace togsim::spike
