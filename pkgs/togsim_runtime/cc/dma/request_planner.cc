#include "pkgs/togsim_runtime/cc/dma/request_planner.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <string>

#include "pkgs/togsim_runtime/cc/dma/resident_tensors.h"

namespace togsim {
namespace {

// Unknown offsets fall anywhere in this many bytes, which is too many for a row buffer to help.
constexpr Int kScatterBytes = Int{256} << 20;
// These keep all address arithmetic far from overflow.
constexpr Int kMaxAddress = Int{1} << 52;
constexpr double kMaxPositions = 1 << 30;

void CheckReach(double bytes) {
  if (std::abs(bytes) > kMaxAddress) throw Error("a transfer's address, stride or offset is beyond any DRAM");
}

void Check(const togsim_transfer& transfer) {
  double positions = 1;
  for (int i = 0; i < 4; ++i) {
    if (transfer.extent[i] < 1) throw Error("a transfer has an extent of " + std::to_string(transfer.extent[i]));
    positions *= transfer.extent[i];
    CheckReach((transfer.extent[i] - 1.0) * transfer.stride[i] * transfer.element_bytes);
  }
  CheckReach(transfer.address - (IsOnChip(transfer) ? TOGSIM_ON_CHIP_BASE : 0));
  if (positions > kMaxPositions) throw Error("a transfer is larger than any scratchpad");
  if (transfer.element_bytes < 1 || transfer.element_bytes > 16) {
    throw Error("a transfer has elements of " + std::to_string(transfer.element_bytes) + " bytes");
  }
  if (transfer.lane_axis < 0 || transfer.lane_axis > 3) {
    throw Error("a transfer has the lane axis " + std::to_string(transfer.lane_axis) + ", and its axes are 0 to 3");
  }
}

}  // namespace

RequestPlanner::RequestPlanner(Int request_bytes)
    : request_bytes_(request_bytes), request_bits_(std::countr_zero(static_cast<std::uint64_t>(request_bytes))) {}

Int RequestPlanner::TakeValue() {
  if (unused_offsets() == 0) throw Error("its loops depend on data whose values are not known");
  return TakeOffsets(1)[0];
}

RequestPlanner::Plan& RequestPlanner::Make(const togsim_transfer& transfer) {
  Check(transfer);
  plan_.runs.clear();
  plan_.useful_bytes = 0;
  plan_.footprint.reset();
  Int address = transfer.address;
  std::array<Axis, 4> box;
  for (int i = 0; i < 4; ++i) {
    const Int low = std::max<Int>(transfer.low[i], 0), high = std::min(transfer.high[i], transfer.extent[i]);
    if (high <= low) return plan_;
    box[i] = {high - low, transfer.extent[i] > 1 ? transfer.stride[i] * transfer.element_bytes : 0};
    address += low * box[i].stride_bytes;
  }
  if (transfer.flags & TOGSIM_DMA_INDIRECT) {
    Gather(transfer, address, box);
    return plan_;
  }
  plan_.footprint.emplace(address, transfer.element_bytes, box);
  plan_.useful_bytes = plan_.footprint->Bytes();
  plan_.footprint->Spans(request_bytes_, spans_);
  for (const Span& span : spans_) Request(span);
  return plan_;
}

// Positions go out in row-major order, except that each offset fetches its whole row at once: the shared axes that are
// innermost, or contiguous in DRAM.
void RequestPlanner::Gather(const togsim_transfer& transfer, Int address, const std::array<Axis, 4>& box) {
  std::array<Axis, 4> inner = box, outer = box;
  std::array<Int, 4> offset_steps{};
  Int offset_count = 1;
  for (int i = 3; i >= 0; --i) {
    const bool shared = transfer.shared_axes >> i & 1;
    const bool in_row = shared && (offset_count == 1 || std::abs(box[i].stride_bytes) <= transfer.element_bytes);
    (in_row ? outer : inner)[i].count = 1;
    if (shared) continue;
    offset_steps[i] = offset_count;
    offset_count *= box[i].count;
  }
  const Footprint row(0, transfer.element_bytes, inner);
  row.Spans(request_bytes_, spans_);
  const Int row_bytes = row.Bytes();

  std::vector<Int> scattered;
  if (!offsets_) {
    const Int pitch = (spans_[0].end - spans_[0].begin) / transfer.element_bytes;
    const Int choices = std::max<Int>(1, kScatterBytes / transfer.element_bytes / pitch);
    for (Int i = 0; i < offset_count; ++i) scattered.push_back(random_() % choices * pitch);
  }
  const std::span<const Int> offsets = offsets_ ? TakeOffsets(offset_count) : scattered;

  Span bounds{std::numeric_limits<Int>::max(), 0};
  std::array<Int, 4> at{};
  for (int carry = 0; carry >= 0;) {
    Int start = address, index = 0;
    for (int i = 0; i < 4; ++i) {
      start += at[i] * outer[i].stride_bytes;
      index += at[i] * offset_steps[i];
    }
    CheckReach(static_cast<double>(offsets[index]) * transfer.element_bytes);
    start += offsets[index] * transfer.element_bytes;
    for (const Span& span : spans_) Request({start + span.begin, start + span.end});
    bounds = {std::min(bounds.begin, start + row.bounds().begin), std::max(bounds.end, start + row.bounds().end)};
    plan_.useful_bytes += row_bytes;
    for (carry = 3; carry >= 0 && ++at[carry] == outer[carry].count; --carry) at[carry] = 0;
  }
  // Neighbours with one offset share a request, and their bytes are useful once.
  plan_.useful_bytes = std::min(plan_.useful_bytes, CountRequests(plan_.runs) * request_bytes_);
  // Invented addresses must not invent dependencies, so such a transfer is ordered as if its offsets were zero.
  plan_.footprint = offsets_ ? Footprint(bounds.begin, bounds.end - bounds.begin, {{{1, 0}, {1, 0}, {1, 0}, {1, 0}}})
                             : Footprint(address, transfer.element_bytes, box);
}

std::span<const Int> RequestPlanner::TakeOffsets(Int count) {
  if (count > unused_offsets()) {
    throw Error("an indirect transfer needs " + std::to_string(count) + " offsets, and only " +
                std::to_string(unused_offsets()) + " are left of those given");
  }
  const std::span<const Int> taken = offsets_->first(count);
  offsets_ = offsets_->subspan(count);
  return taken;
}

void RequestPlanner::Request(Span span) {
  if (span.begin < 0) throw Error("a transfer reaches the negative DRAM address " + std::to_string(span.begin));
  Int first = span.begin >> request_bits_;
  const Int last = (span.end - 1) >> request_bits_;
  if (!plan_.runs.empty() && plan_.runs.back().first + plan_.runs.back().count - 1 == first) ++first;
  if (first <= last) Append(plan_.runs, {first, last - first + 1, false});
}

}  // namespace togsim
