#include "pkgs/spike_harness/cc/matrix_unit/row_formats.h"

#include <array>
#include <cmath>

#include "pkgs/spike_harness/cc/common/elements.h"
#include "pkgs/spike_harness/cc/common/fault.h"

namespace togsim::spike {
namespace {

using enum isa::ByteFormat;

template <class T>
void WidenAll(float* result, const void* source, size_t count) {
  for (size_t i = 0; i < count; ++i) result[i] = Widen(static_cast<const T*>(source)[i]);
}

// These two are an fp16 with its fields moved down, which scales normal and subnormal numbers alike.
float FromE4m3(uint8_t code) {
  return (code & 0x7f) == 0x7f ? NAN : 0x1p8f * Widen(static_cast<Half>((code & 0x80) << 8 | (code & 0x7f) << 7));
}
float FromE2m1(uint8_t code) { return 0x1p14f * Widen(static_cast<Half>((code & 8) << 12 | (code & 7) << 9)); }

float FirstNumber(uint8_t code, isa::ByteFormat bytes) {
  switch (bytes) {
    case kI8:
      return static_cast<int8_t>(code);
    case kU8:
      return code;
    case kE4m3:
      return FromE4m3(code);
    case kE5m2:
      return Widen(static_cast<Half>(code << 8));
    case kI4x2:
      return static_cast<int8_t>(code << 4) >> 4;
    case kU4x2:
      return code & 15;
    default:
      return FromE2m1(code);
  }
}

const std::array<float, 256>& FirstNumbers(isa::ByteFormat bytes) {
  static const auto kTables = [] {
    std::array<std::array<float, 256>, static_cast<size_t>(kE2m1x2) + 1> tables;
    for (size_t format = 0; format < tables.size(); ++format) {
      for (int code = 0; code < 256; ++code)
        tables[format][code] = FirstNumber(code, static_cast<isa::ByteFormat>(format));
    }
    return tables;
  }();
  return kTables[static_cast<size_t>(bytes)];
}

}  // namespace

unsigned ElementBytes(isa::ArrayType type) {
  return type == isa::ArrayType::kF32 ? 4 : type == isa::ArrayType::kI8 ? 1 : 2;
}

RowFormat RowFormat::Of(uint32_t word) {
  const RowFormat format{.input_bytes = static_cast<isa::ByteFormat>(isa::ArrayFormat::input_bytes(word)),
                         .weight_bytes = static_cast<isa::ByteFormat>(isa::ArrayFormat::weight_bytes(word)),
                         .side = static_cast<isa::Side>(isa::ArrayFormat::side(word)),
                         .planes = isa::ArrayFormat::extra_planes(word) + 1};
  if (format.input_bytes > kE2m1x2 || format.weight_bytes > kE2m1x2) Fail("config_array names no format of bytes");
  return format;
}

size_t RowFormat::lane_depth() const { return NumbersPerElement(isa::ArrayType::kI8, input_bytes); }

float RowFormat::Scale(uint8_t code) const {
  if (side == isa::Side::kE4m3Per16) return FromE4m3(code);
  return code == 0xff ? NAN : code == 0 ? 0x1p-127f : std::bit_cast<float>(uint32_t{code} << 23);
}

bool AreIntegers(isa::ArrayType type, isa::ByteFormat bytes) {
  return type == isa::ArrayType::kI8 && (bytes == kI8 || bytes == kU8 || bytes == kI4x2 || bytes == kU4x2);
}

size_t NumbersPerElement(isa::ArrayType type, isa::ByteFormat bytes) {
  return type == isa::ArrayType::kI8 && bytes >= kI4x2 ? 2 : 1;
}

void ToFloats(float* result, const void* source, size_t elements, isa::ArrayType type, isa::ByteFormat bytes,
              SimdLevel simd_level) {
  if (type != isa::ArrayType::kI8 || bytes == kI8) {
    const auto& widen = type == isa::ArrayType::kF32    ? kVariantsOf<WidenAll<float>>
                        : type == isa::ArrayType::kBf16 ? kVariantsOf<WidenAll<BFloat>>
                        : type == isa::ArrayType::kF16  ? kVariantsOf<WidenAll<Half>>
                                                        : kVariantsOf<WidenAll<int8_t>>;
    return widen[simd_level](result, source, elements);
  }
  const std::array<float, 256>& numbers = FirstNumbers(bytes);
  for (size_t i = 0; i < elements; ++i) {
    const uint8_t code = static_cast<const uint8_t*>(source)[i];
    *result++ = numbers[code];
    if (bytes >= kI4x2) *result++ = numbers[code >> 4];
  }
}

}  // namespace togsim::spike
