#include "pkgs/spike_harness/cc/matrix_unit/systolic_array.h"

#include <algorithm>
#include <cstring>

#include "pkgs/spike_harness/cc/common/elements.h"
#include "pkgs/spike_harness/cc/common/fault.h"
#include "pkgs/spike_harness/cc/matrix_unit/gemm.h"

namespace togsim::spike {
namespace {

// The result queue's limit stops a loop that never pops from exhausting host memory. No scratchpad holds as much.
constexpr size_t kMaxQueueBytes = size_t{1} << 30;

template <class T>
void ToFloats(float* result, const void* source, size_t count) {
  for (size_t i = 0; i < count; ++i) result[i] = Widen(static_cast<const T*>(source)[i]);
}

void PackPanels(float* panels, size_t panel_pitch, const float* rows, size_t count, size_t lanes, size_t columns) {
  for (size_t row = 0; row < count; ++row) {
    for (size_t column = 0; column < columns; column += kPanelColumns) {
      float* to = panels + column / kPanelColumns * panel_pitch + row * kPanelColumns;
      const float* from = rows + row * lanes + column;
      if (lanes >= kPanelColumns) {
        std::memcpy(to, from, kPanelColumns * sizeof(float));
      } else {
        std::memcpy(to, from, lanes * sizeof(float));
      }
    }
  }
}

template <class T>
void Drain(void* result, const float* queue, size_t pitch, size_t rows, size_t lanes, size_t columns) {
  for (size_t row = 0; row < rows; ++row) {
    T* to = static_cast<T*>(result) + row * lanes;
#pragma GCC ivdep
    for (size_t j = 0; j < columns; ++j) to[j] = Narrow<T>(queue[row * pitch + j]);
    std::fill(to + columns, to + lanes, 0);
  }
}

}  // namespace

unsigned ElementBytes(isa::ArrayType type) {
  return type == isa::ArrayType::kF32 ? 4 : type == isa::ArrayType::kI8 ? 1 : 2;
}

SystolicArray::SystolicArray(const ArrayConfig& config, SimdLevel simd_level)
    : simd_level_(simd_level),
      lanes_(config.lanes),
      max_k_size_(config.rows),
      columns_(config.columns),
      panels_((columns_ + kPanelColumns - 1) / kPanelColumns),
      pitch_(panels_ * kPanelColumns) {
  const int64_t slots = std::min<int64_t>(config.weight_slots, 1 << isa::ArrayImmediate::slot.bits);
  for (int64_t i = 0; i < slots; ++i) slots_.push_back({AlignedBytes(max_k_size_ * pitch_ * sizeof(float))});
}

void SystolicArray::Reset() {
  for (Slot& slot : slots_) slot.loaded = false;
  head_ = tail_ = 0;
  queued_types_.clear();
}

SystolicArray::Slot& SystolicArray::SlotAt(unsigned number) {
  if (number >= slots_.size()) Fail("it names weight slot %u, and an array has %zu", number, slots_.size());
  return slots_[number];
}

const float* SystolicArray::AsFloats(const Rows& rows) {
  if (rows.type == isa::ArrayType::kF32) return static_cast<const float*>(rows.data);
  const auto& convert = rows.type == isa::ArrayType::kBf16  ? kVariantsOf<ToFloats<BFloat>>
                        : rows.type == isa::ArrayType::kF16 ? kVariantsOf<ToFloats<Half>>
                                                            : kVariantsOf<ToFloats<int8_t>>;
  converted_.resize(rows.count * lanes_);
  convert[simd_level_](converted_.data(), rows.data, converted_.size());
  return converted_.data();
}

void SystolicArray::PushWeights(const Rows& rows, unsigned number, bool first) {
  Slot& slot = SlotAt(number);
  if (first) {
    slot.loaded = true;
    slot.k_size = 0;
    slot.type = rows.type;
  }
  if (!slot.loaded) Fail("the kernel's earliest weight push to slot %u is not marked first", number);
  if (slot.type != rows.type) Fail("weight slot %u is given rows of two element types", number);
  if (slot.k_size + rows.count > max_k_size_) {
    Fail("weight slot %u is given %zu rows, and sa_rows is %zu", number, slot.k_size + rows.count, max_k_size_);
  }
  float* start = reinterpret_cast<float*>(slot.panels.get()) + slot.k_size * kPanelColumns;
  kVariantsOf<PackPanels>[simd_level_](start, max_k_size_ * kPanelColumns, AsFloats(rows), rows.count, lanes_,
                                       columns_);
  slot.k_size += rows.count;
}

void SystolicArray::MakeRoom(size_t rows) {
  if (tail_ + rows <= capacity_) return;
  const size_t queued = queued_rows(), row_bytes = pitch_ * sizeof(float), needed = queued + rows;
  if (needed * row_bytes > kMaxQueueBytes) Fail("%zu result rows are queued in one array and never popped", needed);
  if (2 * needed > capacity_) {
    AlignedBytes larger(2 * needed * row_bytes);
    std::memcpy(larger.get(), QueueRow(head_), queued * row_bytes);
    queue_ = std::move(larger);
    capacity_ = 2 * needed;
  } else {
    std::memmove(QueueRow(0), QueueRow(head_), queued * row_bytes);
  }
  head_ = 0;
  tail_ = queued;
}

void SystolicArray::PushInputs(const Rows& rows, unsigned number) {
  const Slot& slot = SlotAt(number);
  if (!slot.loaded) Fail("inputs are pushed to weight slot %u, which this kernel has not loaded", number);
  if (slot.type != rows.type) Fail("the inputs and the weights in slot %u differ in element type", number);
  if (rows.count == 0) return;
  MakeRoom(rows.count);
  Gemm({.inputs = AsFloats(rows),
        .input_pitch = lanes_,
        .rows = rows.count,
        .k_size = slot.k_size,
        .weights = reinterpret_cast<const float*>(slot.panels.get()),
        .panel_pitch = max_k_size_ * kPanelColumns,
        .panels = panels_,
        .results = QueueRow(tail_),
        .result_pitch = pitch_},
       simd_level_);
  tail_ += rows.count;
  if (queued_types_.empty() || queued_types_.back().type != rows.type) queued_types_.push_back({rows.type, 0});
  queued_types_.back().rows += rows.count;
}

void SystolicArray::Pop(const Rows& rows) {
  if (rows.count > queued_rows()) Fail("it pops %zu rows from an array that holds %zu", rows.count, queued_rows());
  if (rows.count == 0) return;
  ResultRows& oldest = queued_types_.front();
  if (oldest.type != rows.type || oldest.rows < rows.count)
    Fail("it pops rows that were pushed as another element type");
  if ((oldest.rows -= rows.count) == 0) queued_types_.pop_front();
  const auto& drain = rows.type == isa::ArrayType::kI8 ? kVariantsOf<Drain<int32_t>> : kVariantsOf<Drain<float>>;
  drain[simd_level_](rows.data, QueueRow(head_), pitch_, rows.count, lanes_, columns_);
  head_ += rows.count;
  if (head_ == tail_) head_ = tail_ = 0;
}

}  // namespace togsim::spike
