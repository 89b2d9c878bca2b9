// An output-stationary systolic array. Each cell keeps one sum, and both operands stream past it along K.
#pragma once

#include <algorithm>

#include "pkgs/togsim_runtime/cc/matrix_unit/matrix_unit.h"
#include "pkgs/togsim_runtime/cc/matrix_unit/result_queue.h"

namespace togsim {

class OutputStationaryArray final : public MatrixUnit {
 public:
  OutputStationaryArray(const ArrayConfig& config, Int start_cycle, Int track_spans)
      : config_(config), free_(start_cycle), track_(track_spans) {}

  Int Serve(const ArrayTraffic& traffic, Int tile_start) override;
  void NoteMemoryWait(Int begin, Int end) override { memory_stall_ += std::max<Int>(0, end - std::max(begin, free_)); }
  Int unpopped_rows() const override { return results_.size() + held_rows_; }
  const ArrayCycles& cycles() const override { return cycles_; }
  const Track& track() const override { return track_; }

 private:
  // Keeps the array busy for so many cycles, once it is free and the cycle `earliest` has come.
  void Work(Int earliest, Int cycles);

  ArrayConfig config_;
  Int free_;
  double queued_cycles_ = 0;  // of the weights that wait for their inputs
  Int pass_rows_ = 0, held_rows_ = 0;
  ResultQueue results_;
  Int memory_stall_ = 0;  // cycles since it was last busy in which the core waited for memory
  ArrayCycles cycles_;
  Track track_;
};

}  // namespace togsim
