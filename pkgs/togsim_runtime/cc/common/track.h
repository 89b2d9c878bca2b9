// When one unit was at work during a launch, in a bounded number of spans.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "pkgs/togsim_runtime/cc/common/config.h"

namespace togsim {

class Track {
 public:
  // One span of activity. `busy` is less than the length where spans were joined.
  struct Span {
    Time begin, end, busy;
    double dram_bytes;
  };

  // The track keeps at most `limit` spans, and none if that is 0.
  explicit Track(Int limit = 0) : limit_(limit) {}

  // Work comes in order of time. When there is too much to keep, the track becomes coarser.
  void Add(Time begin, Time end, Time busy, double dram_bytes = 0) {
    if (limit_ == 0) return;
    Join({begin, end, busy, dram_bytes});
    while (std::ssize(spans_) > limit_) {
      max_joined_length_ =
          std::max({2 * max_joined_length_, 2 * (spans_.back().end - spans_.front().begin) / limit_, 1.0});
      for (const Span& span : std::exchange(spans_, {})) Join(span);
    }
  }

  std::span<const Span> spans() const { return spans_; }

 private:
  void Join(const Span& span) {
    if (spans_.empty() || span.end - spans_.back().begin > max_joined_length_) return spans_.push_back(span);
    Span& last = spans_.back();
    last = {last.begin, span.end, last.busy + span.busy, last.dram_bytes + span.dram_bytes};
  }

  Int limit_;
  Time max_joined_length_ = 0;  // no joined span is longer
  std::vector<Span> spans_;
};

}  // namespace togsim
