// The numbers that pushed rows stand for.
#pragma once

#include <cstddef>
#include <cstdint>

#include "pkgs/isa_gemmini/isa.h"
#include "pkgs/spike_harness/cc/common/simd.h"

namespace togsim::spike {

unsigned ElementBytes(isa::ArrayType type);

// Whole rows of lanes in a register group.
struct Rows {
  void* data;
  size_t count;
  isa::ArrayType type;
};

// What `config_array` has set.
struct RowFormat {
  isa::ByteFormat input_bytes = {}, weight_bytes = {};
  isa::Side side = {};
  size_t planes = 1;

  // Throws a Fault for a format that does not exist.
  static RowFormat Of(uint32_t word);
  bool operator==(const RowFormat&) const = default;
  // How many numbers along K a lane of inputs has.
  size_t lane_depth() const;
  bool has_scales() const { return side > isa::Side::kIndices; }
  // How many numbers along K share a scale.
  size_t block() const { return side == isa::Side::kE8m0Per32 ? 32 : 16; }
  float Scale(uint8_t code) const;
};

bool AreIntegers(isa::ArrayType type, isa::ByteFormat bytes);
size_t NumbersPerElement(isa::ArrayType type, isa::ByteFormat bytes);

// Writes the numbers of so many elements, in order.
void ToFloats(float* result, const void* source, size_t elements, isa::ArrayType type, isa::ByteFormat bytes,
              SimdLevel simd_level);

}  // namespace togsim::spike
