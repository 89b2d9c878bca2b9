// The DRAM bytes of a strided box, in address order and each once.
#pragma once

#include <array>
#include <vector>

#include "pkgs/togsim_runtime/cc/common/config.h"

namespace togsim {

// Bytes from `begin` up to `end`.
struct Span {
  Int begin, end;
  bool operator==(const Span&) const = default;
};

struct Axis {
  Int count, stride_bytes;
};

class Footprint {
 public:
  // `address` is that of the box's first position. Counts are at least 1, and strides have any sign.
  Footprint(Int address, Int element_bytes, std::array<Axis, 4> axes);

  Span bounds() const { return bounds_; }

  // Replaces `spans` by the footprint's: sorted, disjoint, and joined across gaps of fewer than `gap_bytes`. No block
  // of that size fits in such a gap, so joining adds no request.
  void Spans(Int gap_bytes, std::vector<Span>& spans) const;

  Int Bytes() const;
  bool Overlaps(const Footprint& other) const;

 private:
  Span bounds_;
  Int run_bytes_;
  int rank_ = 0;
  std::array<Axis, 4> axes_;  // by rising stride
  bool nested_ = true;        // each axis steps over all that the ones before it cover
};

}  // namespace togsim
