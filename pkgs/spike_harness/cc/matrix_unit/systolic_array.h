// The values of one array: its weight slots, the sums that it holds, and its queue of result rows.
#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "pkgs/spike_harness/cc/common/fault.h"
#include "pkgs/spike_harness/cc/matrix_unit/weight_slot.h"

namespace togsim::spike {

struct ArrayConfig {
  int64_t lanes, rows, columns, weight_slots;
  bool output_stationary = false;
};

// Sums and results are words, which hold an int32 if both operands are integers, and otherwise an fp32.
class SystolicArray {
 public:
  SystolicArray(const ArrayConfig& config, SimdLevel simd_level);

  void Reset();
  void PushWeightSide(const Rows& rows, unsigned slot, bool first) { SlotAt(slot).PushSide(rows, first); }
  void PushWeights(const Rows& rows, unsigned slot, bool first, const RowFormat& format = {});
  void PushInputSide(const Rows& rows);
  void PushInputs(const Rows& rows, unsigned slot, const RowFormat& format = {});
  // Ends a block of an output-stationary array.
  void Compute();
  void Pop(const Rows& rows);

  // Those that have yet to be popped, finished or not.
  size_t unpopped_rows() const { return tail_ - head_ + held_rows_; }

 private:
  struct ResultRows {
    bool integers;
    size_t rows;
  };

  WeightSlot& SlotAt(unsigned number);
  // The numbers of input rows, of which the first `depth` of each count.
  const float* Numbers(const Rows& rows, size_t depth, const RowFormat& format);
  void Accumulate(const WeightSlot& slot, size_t first_k, GemmOperands operands, size_t first_row, bool integers);
  // The sums become results.
  void Release();
  // Rows that the queue has room for, and that are not yet in it, hold the sums.
  float* QueueRow(size_t row) const { return reinterpret_cast<float*>(queue_.get()) + row * pitch_; }
  void MakeRoom(size_t rows);

  ArrayConfig config_;
  SimdLevel simd_level_;
  size_t pitch_;
  std::vector<WeightSlot> slots_;
  std::vector<float> converted_;
  std::vector<uint8_t> input_scales_;
  AlignedBytes queue_{0}, products_{0};
  size_t capacity_ = 0, head_ = 0, tail_ = 0, product_rows_ = 0;
  std::deque<ResultRows> queued_;
  // The sums; the plane that the next inputs meet; and in an output-stationary array, the row that they add to.
  size_t held_rows_ = 0, plane_ = 0, next_row_ = 0;
  bool holds_integers_ = false;
};

}  // namespace togsim::spike
