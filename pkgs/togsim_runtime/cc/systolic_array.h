// The queues and weight slots of one array. Pushes never hold the core; a pop has to wait for its rows.
#pragma once

#include <deque>
#include <vector>

#include "config.h"

namespace togsim {

class SystolicArray {
 public:
  // The cycles at which the first and the last of some rows can be popped.
  struct Ready {
    Int first, last;
  };

  explicit SystolicArray(const ArrayConfig& config) : config_(config), slots_(config.slots) {}

  // The core pushes the rows between the cycles `first` and `last`.
  void PushWeights(Int slot, Int rows, Int first, Int last);
  void PushInputs(Int slot, Int rows, Int first, Int last);

  Ready Pop(Int rows);

  Int unpopped_rows() const { return unpopped_rows_; }

 private:
  struct Slot {
    Int loaded = 0, released = 0;
  };
  // Rows that become ready one a cycle.
  struct Results {
    Int ready, rows;
  };

  Slot& At(Int slot);

  ArrayConfig config_;
  std::vector<Slot> slots_;
  Int weights_free_ = 0, inputs_free_ = 0, unpopped_rows_ = 0;
  std::deque<Results> results_;
};

}  // namespace togsim
