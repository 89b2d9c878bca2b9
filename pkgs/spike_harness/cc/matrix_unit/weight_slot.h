// One tile of weights in an array, as a dense matrix of fp32 whatever format it was pushed in.
#pragma once

#include <vector>

#include "pkgs/spike_harness/cc/common/memory.h"
#include "pkgs/spike_harness/cc/matrix_unit/gemm.h"
#include "pkgs/spike_harness/cc/matrix_unit/row_formats.h"

namespace togsim::spike {

class WeightSlot {
 public:
  // A plane of it meets at most `depth` lanes of inputs.
  WeightSlot(unsigned number, size_t lanes, size_t columns, size_t depth, SimdLevel simd_level)
      : number_(number), lanes_(lanes), columns_(columns), depth_(depth), simd_level_(simd_level) {}

  void Reset();
  void PushSide(const Rows& rows, bool first);
  void Push(const Rows& rows, bool first, const RowFormat& format);

  // Checks that it can meet inputs of this format, and returns how many numbers along K one plane has.
  size_t PlaneDepth(isa::ArrayType inputs, const RowFormat& format) const;
  bool holds_integers() const { return AreIntegers(type_, format_.weight_bytes) && !format_.has_scales(); }
  // Fills in the weights from this position of K on.
  GemmOperands From(size_t k, GemmOperands operands) const;

 private:
  size_t panel_count() const { return (columns_ + kPanelColumns - 1) / kPanelColumns; }
  float* Row(size_t k) const { return reinterpret_cast<float*>(panels_.get()) + k * kPanelColumns; }
  const uint8_t* SideRow(size_t row) const;
  void Start(isa::ArrayType type, const RowFormat& format);
  void Append(const float* rows, size_t count);
  void AppendSparse(const float* row);
  void AppendScaled(const float* row, size_t numbers);

  unsigned number_;
  size_t lanes_, columns_, depth_;
  SimdLevel simd_level_;
  AlignedBytes panels_{0};
  // These count rows: that the panels have room for, that they hold, and that have been pushed.
  size_t capacity_ = 0, k_size_ = 0, pushed_ = 0;
  bool loaded_ = false;
  isa::ArrayType type_ = {};
  RowFormat format_;
  std::vector<uint8_t> side_;
  std::vector<float> converted_, dense_;
};

}  // namespace togsim::spike
