// The result rows that wait to be popped from an array.
#pragma once

#include <algorithm>
#include <deque>
#include <string>

#include "pkgs/togsim_runtime/cc/matrix_unit/matrix_unit.h"

namespace togsim {

class ResultQueue {
 public:
  // The rows become ready at an even pace, the last of them in the last of so many `cycles` from `start`.
  void Add(Int start, Int cycles, Int rows) {
    if (rows == 0) return;
    runs_.push_back({start, cycles, rows, 0});
    size_ += rows;
  }

  // Takes the rows of a run of pops, and returns the cycles for which that stalls the core.
  Int Pop(const ArrayTraffic& traffic, Int tile_start) {
    if (traffic.rows > size_) {
      throw Error("a tile pops " + std::to_string(traffic.rows) + " rows from an array that holds " +
                  std::to_string(size_));
    }
    size_ -= traffic.rows;
    const Int first = runs_.front().Ready(runs_.front().popped + 1);
    Int last = 0;
    for (Int left = traffic.rows; left > 0;) {
      Run& run = runs_.front();
      const Int taken = std::min(left, run.rows - run.popped);
      last = run.Ready(run.popped += taken);
      left -= taken;
      if (run.popped == run.rows) runs_.pop_front();
    }
    return std::max<Int>({0, first - tile_start - traffic.first_cycle, last - tile_start - traffic.last_cycle});
  }

  Int size() const { return size_; }

 private:
  struct Run {
    Int start, cycles, rows, popped;
    // The cycle from which so many of its rows can be popped.
    Int Ready(Int count) const { return start - 1 + (cycles == rows ? count : CeilDiv(count * cycles, rows)); }
  };

  std::deque<Run> runs_;
  Int size_ = 0;
};

}  // namespace togsim
