// A weight-stationary systolic array, with its queues and weight slots. Only a pop can stall the core.
#pragma once

#include <algorithm>
#include <vector>

#include "pkgs/togsim_runtime/cc/matrix_unit/matrix_unit.h"
#include "pkgs/togsim_runtime/cc/matrix_unit/result_queue.h"

namespace togsim {

class WeightStationaryArray final : public MatrixUnit {
 public:
  WeightStationaryArray(const ArrayConfig& config, Int start_cycle, Int track_spans)
      : config_(config), slots_(config.slots), inputs_free_(start_cycle), track_(track_spans) {}

  Int Serve(const ArrayTraffic& traffic, Int tile_start) override;
  void NoteMemoryWait(Int begin, Int end) override {
    memory_stall_ += std::max<Int>(0, end - std::max(begin, inputs_free_));
  }

  Int unpopped_rows() const override { return results_.size(); }
  const ArrayCycles& cycles() const override { return cycles_; }
  const Track& track() const override { return track_; }

 private:
  struct Slot {
    Int loaded = 0, released = 0;
    bool unused = false;  // no row has met its latest weights
  };

  // The core pushes the rows between the cycles `first` and `last`.
  void PushWeights(const ArrayTraffic& traffic, Int first, Int last);
  void PushInputs(const ArrayTraffic& traffic, Int first, Int last);
  Slot& At(Int slot);

  ArrayConfig config_;
  std::vector<Slot> slots_;
  Int weights_free_ = 0, inputs_free_;
  ResultQueue results_;
  Int memory_stall_ = 0;  // cycles since the last input row in which the core waited for memory
  ArrayCycles cycles_;
  Track track_;
};

}  // namespace togsim
