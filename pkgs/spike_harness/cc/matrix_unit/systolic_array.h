// The values of one weight-stationary array: its weight slots and its queue of result rows.
#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "pkgs/isa_gemmini/isa.h"
#include "pkgs/spike_harness/cc/common/fault.h"
#include "pkgs/spike_harness/cc/common/memory.h"
#include "pkgs/spike_harness/cc/common/simd.h"

namespace togsim::spike {

unsigned ElementBytes(isa::ArrayType type);

// Whole rows of lanes in a register group.
struct Rows {
  void* data;
  size_t count;
  isa::ArrayType type;
};

struct ArrayConfig {
  int64_t lanes, rows, columns, weight_slots;
};

// Everything is held as fp32. That is exact for int8 too: 1,024 products of two bytes sum to at most 2^24.
class SystolicArray {
 public:
  SystolicArray(const ArrayConfig& config, SimdLevel simd_level);

  void Reset();
  void PushWeights(const Rows& rows, unsigned slot, bool first);
  void PushInputs(const Rows& rows, unsigned slot);
  void Pop(const Rows& rows);
  size_t queued_rows() const { return tail_ - head_; }

 private:
  struct Slot {
    AlignedBytes panels;
    bool loaded = false;
    size_t k_size = 0;
    isa::ArrayType type = {};
  };
  struct ResultRows {
    isa::ArrayType type;
    size_t rows;
  };

  Slot& SlotAt(unsigned number);
  const float* AsFloats(const Rows& rows);
  float* QueueRow(size_t row) const { return reinterpret_cast<float*>(queue_.get()) + row * pitch_; }
  void MakeRoom(size_t rows);

  SimdLevel simd_level_;
  size_t lanes_, max_k_size_, columns_, panels_, pitch_;
  std::vector<Slot> slots_;
  std::vector<float> converted_;
  AlignedBytes queue_{0};
  size_t capacity_ = 0, head_ = 0, tail_ = 0;
  std::deque<ResultRows> queued_types_;
};

}  // namespace togsim::spike
