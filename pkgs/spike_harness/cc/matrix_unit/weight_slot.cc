#include "pkgs/spike_harness/cc/matrix_unit/weight_slot.h"

#include <algorithm>
#include <cstring>

#include "pkgs/spike_harness/cc/common/fault.h"

namespace togsim::spike {
namespace {

// Under 2:4 sparsity, two of each four weights are kept, and a byte has the two-bit positions of four.
constexpr size_t kGroup = 4, kKept = 2, kIndicesPerByte = 4;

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

}  // namespace

void WeightSlot::Reset() {
  loaded_ = false;
  side_.clear();
}

void WeightSlot::PushSide(const Rows& rows, bool first) {
  if (first) side_.clear();
  if (side_.size() / lanes_ + rows.count > (depth_ << isa::ArrayFormat::extra_planes.bits)) {
    Fail("weight slot %u is given more indices or scales than it could have weights", number_);
  }
  const auto* bytes = static_cast<const uint8_t*>(rows.data);
  side_.insert(side_.end(), bytes, bytes + rows.count * lanes_);
}

const uint8_t* WeightSlot::SideRow(size_t row) const {
  if ((row + 1) * lanes_ > side_.size()) Fail("weight slot %u is given rows before their indices or scales", number_);
  return &side_[row * lanes_];
}

void WeightSlot::Start(isa::ArrayType type, const RowFormat& format) {
  loaded_ = true;
  k_size_ = pushed_ = 0;
  type_ = type;
  format_ = format;
  if (const size_t needed = depth_ * format.planes * format.lane_depth(); needed > capacity_) {
    panels_ = AlignedBytes(needed * panel_count() * kPanelColumns * sizeof(float));
    capacity_ = needed;
  }
}

void WeightSlot::Push(const Rows& rows, bool first, const RowFormat& format) {
  if (first) Start(rows.type, format);
  if (!loaded_) Fail("the kernel's earliest weight push to slot %u is not marked first", number_);
  if (type_ != rows.type || format_ != format) Fail("weight slot %u is given rows of two element types", number_);
  const bool sparse = format.side == isa::Side::kIndices;
  const size_t numbers = NumbersPerElement(type_, format.weight_bytes);
  const size_t depth = depth_ * format.planes * format.lane_depth();
  const size_t most = sparse ? depth / kGroup * kKept : depth / numbers;
  if (pushed_ + rows.count > most) {
    Fail("weight slot %u is given %zu rows, and holds %zu at this sa_rows", number_, pushed_ + rows.count, most);
  }
  if (sparse && numbers > 1) Fail("sparse weights have one number in each element");

  const float* floats = static_cast<const float*>(rows.data);
  if (type_ != isa::ArrayType::kF32) {
    converted_.resize(rows.count * lanes_ * numbers);
    ToFloats(converted_.data(), rows.data, rows.count * lanes_, type_, format.weight_bytes, simd_level_);
    floats = converted_.data();
  }
  if (format.side == isa::Side::kNone && numbers == 1) {
    Append(floats, rows.count);
    pushed_ += rows.count;
    return;
  }
  for (size_t row = 0; row < rows.count; ++row, ++pushed_) {
    sparse ? AppendSparse(floats + row * lanes_) : AppendScaled(floats + row * lanes_ * numbers, numbers);
  }
}

void WeightSlot::Append(const float* rows, size_t count) {
  kVariantsOf<PackPanels>[simd_level_](Row(k_size_), capacity_ * kPanelColumns, rows, count, lanes_, columns_);
  k_size_ += count;
}

void WeightSlot::AppendSparse(const float* row) {
  if (pushed_ % kKept == 0) dense_.assign(kGroup * lanes_, 0);
  const uint8_t* indices = SideRow(pushed_ / kIndicesPerByte);
  const unsigned shift = pushed_ % kIndicesPerByte * 2;
  for (size_t j = 0; j < columns_; ++j) dense_[(indices[j] >> shift) % kGroup * lanes_ + j] += row[j];
  if (pushed_ % kKept == kKept - 1) Append(dense_.data(), kGroup);
}

void WeightSlot::AppendScaled(const float* row, size_t numbers) {
  const uint8_t* scales = format_.has_scales() ? SideRow(k_size_ / format_.block()) : nullptr;
  dense_.assign(numbers * lanes_, 0);
  for (size_t j = 0; j < columns_; ++j) {
    const float scale = scales ? format_.Scale(scales[j]) : 1;
    for (size_t i = 0; i < numbers; ++i) dense_[i * lanes_ + j] = row[j * numbers + i] * scale;
  }
  Append(dense_.data(), numbers);
}

size_t WeightSlot::PlaneDepth(isa::ArrayType inputs, const RowFormat& format) const {
  if (!loaded_) Fail("inputs are pushed to weight slot %u, which this kernel has not loaded", number_);
  if (format != format_) Fail("the inputs and the weights in slot %u are pushed under different formats", number_);
  if (NumbersPerElement(inputs, format.input_bytes) != format.lane_depth()) Fail("pairs of inputs are pushed as bytes");
  if (k_size_ % (format.planes * format.lane_depth()) != 0 || (format.side == isa::Side::kIndices && pushed_ % kKept)) {
    Fail("the %zu rows in weight slot %u do not make %zu whole planes", pushed_, number_, format.planes);
  }
  return k_size_ / format.planes;
}

GemmOperands WeightSlot::From(size_t k, GemmOperands operands) const {
  operands.weights = Row(k);
  operands.panel_pitch = capacity_ * kPanelColumns;
  operands.panels = panel_count();
  return operands;
}

}  // namespace togsim::spike
