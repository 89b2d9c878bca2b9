#include "pkgs/togsim_runtime/cc/dma/footprint.h"

#include <algorithm>

namespace togsim {
namespace {

void Join(std::vector<Span>& spans, Span span, Int gap_bytes) {
  if (!spans.empty() && span.begin - spans.back().end < gap_bytes) {
    spans.back().end = std::max(spans.back().end, span.end);
  } else {
    spans.push_back(span);
  }
}

}  // namespace

Footprint::Footprint(Int address, Int element_bytes, std::array<Axis, 4> axes) : run_bytes_(element_bytes) {
  for (Axis& axis : axes) {
    if (axis.stride_bytes >= 0) continue;
    address += (axis.count - 1) * axis.stride_bytes;
    axis.stride_bytes = -axis.stride_bytes;
  }
  std::ranges::sort(axes, {}, &Axis::stride_bytes);
  axes_.fill({1, 0});
  Int covered = element_bytes;
  for (const Axis& axis : axes) {
    if (axis.count == 1) continue;
    const Int reach = (axis.count - 1) * axis.stride_bytes;
    Axis& inner = axes_[std::max(rank_ - 1, 0)];
    if (axis.stride_bytes <= run_bytes_) {
      run_bytes_ += reach;
    } else if (rank_ > 0 && axis.stride_bytes % inner.stride_bytes == 0 &&
               axis.stride_bytes <= inner.count * inner.stride_bytes) {
      inner.count += reach / inner.stride_bytes;
    } else {
      nested_ &= axis.stride_bytes >= covered;
      axes_[rank_++] = axis;
    }
    covered += reach;
  }
  bounds_ = {address, address + covered};
}

void Footprint::Spans(Int gap_bytes, std::vector<Span>& spans) const {
  std::array<Axis, 4> axes = axes_;
  Int run_bytes = run_bytes_;
  for (Axis& axis : axes) {
    if (axis.stride_bytes - run_bytes >= gap_bytes) break;
    run_bytes += (axis.count - 1) * axis.stride_bytes;
    axis.count = 1;
  }
  std::vector<Span> unsorted;
  spans.clear();
  for (Int i = 0; i < axes[3].count; ++i) {
    for (Int j = 0; j < axes[2].count; ++j) {
      for (Int k = 0; k < axes[1].count; ++k) {
        Int begin = bounds_.begin + i * axes[3].stride_bytes + j * axes[2].stride_bytes + k * axes[1].stride_bytes;
        for (Int l = 0; l < axes[0].count; ++l, begin += axes[0].stride_bytes) {
          if (nested_) {
            Join(spans, {begin, begin + run_bytes}, gap_bytes);
          } else {
            unsorted.push_back({begin, begin + run_bytes});
          }
        }
      }
    }
  }
  std::ranges::sort(unsorted, {}, &Span::begin);
  for (const Span& span : unsorted) Join(spans, span, gap_bytes);
}

Int Footprint::Bytes() const {
  if (nested_) return run_bytes_ * axes_[0].count * axes_[1].count * axes_[2].count * axes_[3].count;
  std::vector<Span> spans;
  Spans(1, spans);
  Int bytes = 0;
  for (const Span& span : spans) bytes += span.end - span.begin;
  return bytes;
}

bool Footprint::Overlaps(const Footprint& other) const {
  if (bounds_.end <= other.bounds_.begin || other.bounds_.end <= bounds_.begin) return false;
  std::vector<Span> ours, theirs;
  Spans(1, ours);
  other.Spans(1, theirs);
  for (auto a = ours.begin(), b = theirs.begin(); a != ours.end() && b != theirs.end();) {
    if (a->begin < b->end && b->begin < a->end) return true;
    ++(a->end <= b->begin ? a : b);
  }
  return false;
}

}  // namespace togsim
