// The queues and weight slots of one array. Pushes never hold the core; a pop has to wait for its rows.
#pragma once

#include <deque>
#include <vector>

#include "config.h"
#include "track.h"

namespace togsim {

// Taking input rows; and, before the last of them, having none while the core waits for a transfer, having some
// while their weights still load, and having none while the core does anything else.
struct ArrayCycles {
  Int busy = 0, memory = 0, weights = 0, core = 0;
};

class SystolicArray {
 public:
  // The cycles at which the first and the last of some rows can be popped.
  struct Ready {
    Int first, last;
  };

  SystolicArray(const ArrayConfig& config, Int cycle, Int track_spans)
      : config_(config), slots_(config.slots), inputs_free_(cycle), track_(track_spans) {}

  // The core pushes the rows between the cycles `first` and `last`.
  void PushWeights(Int slot, Int rows, Int first, Int last);
  void PushInputs(Int slot, Int rows, Int first, Int last);

  Ready Pop(Int rows);

  // The core waits for a transfer between these cycles.
  void NoteMemoryWait(Int begin, Int end) { starved_ += std::max<Int>(0, end - std::max(begin, inputs_free_)); }

  Int unpopped_rows() const { return unpopped_rows_; }
  const ArrayCycles& cycles() const { return cycles_; }
  const Track& track() const { return track_; }

 private:
  struct Slot {
    Int loaded = 0, released = 0;
    bool unused = false;  // no row has met its latest weights
  };
  // Rows that become ready one a cycle.
  struct Results {
    Int ready, rows;
  };

  Slot& At(Int slot);

  ArrayConfig config_;
  std::vector<Slot> slots_;
  Int weights_free_ = 0, inputs_free_, unpopped_rows_ = 0;
  std::deque<Results> results_;
  Int starved_ = 0;  // by memory, since the last input row
  ArrayCycles cycles_;
  Track track_;
};

}  // namespace togsim
