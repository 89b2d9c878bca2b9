// When one unit was at work during a launch, in a bounded number of spans.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "config.h"

namespace togsim {

class Track {
 public:
  // Laid out as a row of togsim_runtime's tracks. `busy` is less than the length where spans were joined.
  struct Work {
    Time begin, end, busy;
    double dram_bytes;
  };

  // With a limit of 0 it keeps nothing.
  explicit Track(Int limit = 0) : limit_(limit) {}

  // Work comes in order of time. When there is too much to keep, the track becomes coarser.
  void Add(Time begin, Time end, Time busy, double dram_bytes = 0) {
    if (limit_ == 0) return;
    Join({begin, end, busy, dram_bytes});
    while (std::ssize(spans_) > limit_) {
      grain_ = std::max({2 * grain_, 2 * (spans_.back().end - spans_.front().begin) / limit_, 1.0});
      for (const Work& work : std::exchange(spans_, {})) Join(work);
    }
  }

  std::span<const Work> spans() const { return spans_; }

 private:
  void Join(const Work& work) {
    if (spans_.empty() || work.end - spans_.back().begin > grain_) return spans_.push_back(work);
    Work& last = spans_.back();
    last = {last.begin, work.end, last.busy + work.busy, last.dram_bytes + work.dram_bytes};
  }

  Int limit_;
  Time grain_ = 0;  // no joined span is longer
  std::vector<Work> spans_;
};

}  // namespace togsim
