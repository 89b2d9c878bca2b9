#include "pkgs/spike_harness/cc/vector/handlers.h"

#include <emmintrin.h>

#include <algorithm>
#include <array>

#include "pkgs/spike_harness/cc/common/elements.h"

namespace togsim::spike {
namespace {

// Each bit of the index as a byte.
constexpr auto kBitsAsBytes = [] {
  std::array<uint64_t, 256> table{};
  for (unsigned bits = 0; bits < table.size(); ++bits) {
    for (unsigned i = 0; i < 8; ++i) table[bits] |= uint64_t{bits >> i & 1} << 8 * i;
  }
  return table;
}();

template <class T>
void SelectLoop(uint8_t* result, const uint8_t* flags, const uint8_t* active, const uint8_t* inactive, size_t first,
                size_t count) {
#pragma GCC ivdep
  for (size_t i = first; i < count; ++i) {
    const T yes = Load<T>(active + i * sizeof(T)), no = Load<T>(inactive + i * sizeof(T));
    Store(result + i * sizeof(T), flags[i] ? yes : no);
  }
}

template <class T>
void SplatLoop(uint8_t* result, uint64_t value, size_t count) {
  for (size_t i = 0; i < count; ++i) Store(result + i * sizeof(T), static_cast<T>(value));
}

}  // namespace

std::optional<uint64_t> HandlerContext::Scalar(Word word, bool unsigned_immediate) const {
  if (word.form() == Form::kImmediate) return unsigned_immediate ? word.rs1() : word.signed_immediate();
  if (word.form() != Form::kFloat) return integers[word.rs1()];
  const bool boxed = element_bytes == 8 || (element_bytes > 1 && ~float_operand >> 8 * element_bytes == 0);
  return boxed && rounding < kRoundingModes ? std::optional(float_operand) : std::nullopt;
}

void HandlerContext::Select(uint8_t* result, const uint8_t* active, const uint8_t* inactive, unsigned bytes,
                            size_t first) const {
  const uint8_t* mask = Register(0);
  uint8_t* const expanded = flags;
  for (size_t i = first / 8, end = (vl + 7) / 8; i < end; ++i) Store(expanded + 8 * i, kBitsAsBytes[mask[i]]);
  WithUnsigned(bytes,
               [&]<class T>(T) { kVariantsOf<SelectLoop<T>>[simd_level](result, flags, active, inactive, first, vl); });
}

void HandlerContext::PackMask(uint8_t* result, const uint8_t* bytes, bool masked) const {
  const uint8_t* mask = Register(0);
  const auto pack = [&](size_t i) -> uint16_t {
    return _mm_movemask_epi8(_mm_slli_epi16(Load<__m128i>(bytes + i), 7));
  };
  const size_t count = vl;
  size_t i = 0;
  for (; !masked && i + 16 <= count; i += 16) Store(result + i / 8, pack(i));
  for (; i < count; i += 16) {
    const unsigned written =
        (masked ? Load<uint16_t>(mask + i / 8) : 0xffff) & ((1u << std::min<size_t>(16, count - i)) - 1);
    Store<uint16_t>(result + i / 8, (pack(i) & written) | (Load<uint16_t>(result + i / 8) & ~written));
  }
}

void HandlerContext::Splat(uint8_t* result, uint64_t value, unsigned bytes, size_t count) const {
  WithUnsigned(bytes, [&]<class T>(T) { kVariantsOf<SplatLoop<T>>[simd_level](result, value, count); });
}

FastOp FindFastOp(Word word) {
  const std::string_view mnemonic = VectorMnemonic(word);
  if (mnemonic.empty()) return {};
  for (const auto find : {FindMemoryAccess, FindPermutation, FindMaskOperation, FindReduction, FindElementwise}) {
    if (const FastOp op = find(word, mnemonic); op.handler) return op;
  }
  return {};
}

}  // namespace togsim::spike
