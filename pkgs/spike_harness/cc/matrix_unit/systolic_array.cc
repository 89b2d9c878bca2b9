#include "pkgs/spike_harness/cc/matrix_unit/systolic_array.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "pkgs/spike_harness/cc/common/elements.h"

namespace togsim::spike {
namespace {

// The result queue's limit stops a loop that never pops from exhausting host memory. No scratchpad holds as much.
constexpr size_t kMaxQueueBytes = size_t{1} << 30;
// Integers are multiplied as fp32, which is exact for this many products of two bytes.
constexpr size_t kExactDepth = 256;

void AddFloats(float* sums, const float* products, size_t count) {
#pragma GCC ivdep
  for (size_t i = 0; i < count; ++i) sums[i] += products[i];
}

// The columns past the array's last hold anything, so the clamp keeps their conversion defined.
void AddIntegers(float* sums, const float* products, size_t count) {
#pragma GCC ivdep
  for (size_t i = 0; i < count; ++i) {
    const float product = products[i] > -0x1p25f ? (products[i] < 0x1p25f ? products[i] : 0) : 0;
    Store<uint32_t>(sums + i, Load<uint32_t>(sums + i) + static_cast<int32_t>(product));
  }
}

template <class T>
void Drain(void* result, const float* queue, size_t pitch, size_t rows, size_t lanes, size_t columns) {
  for (size_t row = 0; row < rows; ++row) {
    T* to = static_cast<T*>(result) + row * lanes;
#pragma GCC ivdep
    for (size_t j = 0; j < columns; ++j) to[j] = Narrow<T>(Load<T>(queue + row * pitch + j));
    std::fill(to + columns, to + lanes, 0);
  }
}

}  // namespace

SystolicArray::SystolicArray(const ArrayConfig& config, SimdLevel simd_level)
    : config_(config),
      simd_level_(simd_level),
      pitch_((config.columns + kPanelColumns - 1) / kPanelColumns * kPanelColumns) {
  const int64_t slots = std::min<int64_t>(config.weight_slots, 1 << isa::ArrayImmediate::slot.bits);
  const size_t depth = config.output_stationary ? config.lanes : config.rows;
  for (int64_t i = 0; i < slots; ++i) slots_.emplace_back(i, config.lanes, config.columns, depth, simd_level);
}

void SystolicArray::Reset() {
  for (WeightSlot& slot : slots_) slot.Reset();
  head_ = tail_ = held_rows_ = plane_ = next_row_ = 0;
  queued_.clear();
  input_scales_.clear();
}

WeightSlot& SystolicArray::SlotAt(unsigned number) {
  if (number >= slots_.size()) Fail("it names weight slot %u, and an array has %zu", number, slots_.size());
  return slots_[number];
}

void SystolicArray::PushWeights(const Rows& rows, unsigned slot, bool first, const RowFormat& format) {
  if (config_.output_stationary && format.planes > 1) Fail("an output-stationary array has no planes");
  SlotAt(slot).Push(rows, first, format);
  next_row_ = 0;
}

void SystolicArray::PushInputSide(const Rows& rows) {
  const auto* bytes = static_cast<const uint8_t*>(rows.data);
  input_scales_.assign(bytes, bytes + rows.count * config_.lanes);
}

const float* SystolicArray::Numbers(const Rows& rows, size_t depth, const RowFormat& format) {
  if (rows.type == isa::ArrayType::kF32 && !format.has_scales()) return static_cast<const float*>(rows.data);
  const size_t lanes = config_.lanes, width = lanes * NumbersPerElement(rows.type, format.input_bytes);
  converted_.resize(rows.count * width);
  ToFloats(converted_.data(), rows.data, rows.count * lanes, rows.type, format.input_bytes, simd_level_);
  if (!format.has_scales()) return converted_.data();
  if (input_scales_.size() != rows.count * lanes) Fail("each push of inputs needs a push of as many rows of scales");
  for (size_t row = 0; row < rows.count; ++row) {
    for (size_t k = 0; k < depth; ++k) {
      converted_[row * width + k] *= format.Scale(input_scales_[row * lanes + k / format.block()]);
    }
  }
  input_scales_.clear();
  return converted_.data();
}

void SystolicArray::MakeRoom(size_t rows) {
  if (tail_ + rows <= capacity_) return;
  const size_t queued = tail_ - head_, row_bytes = pitch_ * sizeof(float), needed = queued + rows;
  if (needed * row_bytes > kMaxQueueBytes) Fail("%zu result rows are queued in one array and never popped", needed);
  if (2 * needed > capacity_) {
    AlignedBytes larger(2 * needed * row_bytes);
    std::memcpy(larger.get(), QueueRow(head_), unpopped_rows() * row_bytes);
    queue_ = std::move(larger);
    capacity_ = 2 * needed;
  } else {
    std::memmove(QueueRow(0), QueueRow(head_), unpopped_rows() * row_bytes);
  }
  head_ = 0;
  tail_ = queued;
}

void SystolicArray::Accumulate(const WeightSlot& slot, size_t first_k, GemmOperands operands, size_t first_row,
                               bool integers) {
  if (held_rows_ > 0 && integers != holds_integers_) Fail("it adds integers and floats to the same sums");
  const size_t end_row = first_row + operands.rows, held = held_rows_, row_bytes = pitch_ * sizeof(float);
  MakeRoom(end_row);
  holds_integers_ = integers;
  held_rows_ = std::max(held, end_row);
  float* sums = QueueRow(tail_ + first_row);
  if (!integers && first_row >= held) {
    operands.results = sums;
    return Gemm(slot.From(first_k, operands), simd_level_);
  }
  std::memset(QueueRow(tail_ + held), 0, (held_rows_ - held) * row_bytes);
  if (operands.rows > product_rows_) products_ = AlignedBytes((product_rows_ = operands.rows) * row_bytes);
  operands.results = reinterpret_cast<float*>(products_.get());
  const size_t depth = operands.k_size, step = integers ? kExactDepth : depth;
  for (size_t k = 0; k < depth; k += step, operands.inputs += step) {
    operands.k_size = std::min(step, depth - k);
    Gemm(slot.From(first_k + k, operands), simd_level_);
    (integers ? kVariantsOf<AddIntegers> : kVariantsOf<AddFloats>)[simd_level_](sums, operands.results,
                                                                                operands.rows * pitch_);
  }
}

void SystolicArray::PushInputs(const Rows& rows, unsigned number, const RowFormat& format) {
  const WeightSlot& slot = SlotAt(number);
  const size_t depth = slot.PlaneDepth(rows.type, format);
  if (rows.count == 0) return;
  if (plane_ > 0 && (plane_ >= format.planes || rows.count != held_rows_)) {
    Fail("the input pushes of one set of planes differ in their rows or their format");
  }
  if (config_.output_stationary && next_row_ + rows.count > static_cast<size_t>(config_.rows)) {
    Fail("an array is given %zu rows of inputs for its sums, and sa_rows is %ld", next_row_ + rows.count, config_.rows);
  }
  const GemmOperands operands{.inputs = Numbers(rows, depth, format),
                              .input_pitch = config_.lanes * NumbersPerElement(rows.type, format.input_bytes),
                              .rows = rows.count,
                              .k_size = depth,
                              .result_pitch = pitch_};
  Accumulate(slot, plane_ * depth, operands, next_row_,
             slot.holds_integers() && AreIntegers(rows.type, format.input_bytes));
  if (config_.output_stationary) {
    next_row_ += rows.count;
  } else if ((plane_ = (plane_ + 1) % format.planes) == 0) {
    Release();
  }
}

void SystolicArray::Compute() {
  if (config_.output_stationary && held_rows_ > 0) Release();
}

void SystolicArray::Release() {
  if (queued_.empty() || queued_.back().integers != holds_integers_) queued_.push_back({holds_integers_, 0});
  queued_.back().rows += held_rows_;
  tail_ += std::exchange(held_rows_, 0);
  next_row_ = 0;
}

void SystolicArray::Pop(const Rows& rows) {
  if (rows.count > tail_ - head_) Fail("it pops %zu rows from an array that holds %zu", rows.count, tail_ - head_);
  if (rows.count == 0) return;
  const bool integers = rows.type == isa::ArrayType::kI8;
  ResultRows& oldest = queued_.front();
  if (oldest.integers != integers || oldest.rows < rows.count)
    Fail("it pops rows that were pushed as another element type");
  if ((oldest.rows -= rows.count) == 0) queued_.pop_front();
  const auto& drain = integers ? kVariantsOf<Drain<int32_t>> : kVariantsOf<Drain<float>>;
  drain[simd_level_](rows.data, QueueRow(head_), pitch_, rows.count, config_.lanes, config_.columns);
  head_ += rows.count;
  if (unpopped_rows() == 0) head_ = tail_ = 0;
}

}  // namespace togsim::spike
