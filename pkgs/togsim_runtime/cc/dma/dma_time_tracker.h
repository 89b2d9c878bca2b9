// Where a DMA engine's time goes during a launch.
#pragma once

#include <algorithm>
#include <deque>

#include "pkgs/togsim_runtime/cc/common/config.h"

namespace togsim {

// The engine is `busy` sending requests, or stalled by a transfer's `setup`, its `dependency` on an earlier one, or the
// wait for `memory` to answer.
struct DmaTimes {
  Time busy = 0, setup = 0, dependency = 0, memory = 0;
};

// A pause between transfers is a wait for memory as long as one is in flight, which is only known once it has
// completed.
class DmaTimeTracker {
 public:
  explicit DmaTimeTracker(Time start = 0) : free_(start) {}

  Time free() const { return free_; }
  const DmaTimes& times() const { return times_; }

  // The core has handed over a transfer at `issued`, which is set up by `ready` and sent from `start` to `end`.
  void Send(Time issued, Time ready, Time start, Time end) {
    Pause(issued);
    times_.setup += std::max(ready, free_) - free_;
    times_.dependency += start - std::max(ready, free_);
    times_.busy += end - start;
    free_ = end;
  }

  // The engine has nothing to send before `until`.
  void Pause(Time until) {
    if (until <= free_) return;
    Cover(pauses_.emplace_back(free_, until), completed_);
    free_ = until;
  }

  // A transfer that started at `start` has completed. None that is still in flight started before `oldest`.
  void Complete(Time start, Time completed, Time oldest) {
    completed_ = std::max(completed_, completed);
    auto pause = std::ranges::lower_bound(pauses_, start, {}, &Interval::begin);
    for (; pause != pauses_.end() && pause->begin < completed; ++pause) Cover(*pause, completed);
    while (!pauses_.empty() && pauses_.front().end <= oldest) pauses_.pop_front();
  }

 private:
  // The part of a pause that no transfer is known to have been in flight for.
  struct Interval {
    Time begin, end;
  };

  void Cover(Interval& pause, Time completed) {
    const Time begin = std::clamp(completed, pause.begin, pause.end);
    times_.memory += begin - pause.begin;
    pause.begin = begin;
  }

  Time free_, completed_ = 0;
  std::deque<Interval> pauses_;
  DmaTimes times_;
};

}  // namespace togsim
