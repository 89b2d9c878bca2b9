// Standard vector instructions as host SIMD code.
//
// A handler either does exactly what Spike's would and returns true, or changes nothing and returns false, after which
// Spike's runs. So whatever is unusual or illegal is simply declined. The sticky flags fflags and vxsat are not kept.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "pkgs/spike_harness/cc/common/memory.h"
#include "pkgs/spike_harness/cc/common/simd.h"
#include "pkgs/spike_harness/cc/common/vector_state.h"
#include "pkgs/spike_harness/cc/common/word.h"

namespace togsim::spike {

enum Rounding : unsigned { kNearestEven, kTowardZero, kDown, kUp, kNearestAway, kRoundingModes };

// What a handler sees of the hart.
struct HandlerContext : VectorState {
  uint64_t* integers;
  // The low half of the float register that rs1 names.
  uint64_t float_operand;
  unsigned rounding;
  const CoreMemory* memory;
  SimdLevel simd_level;
  // kMaxGroupBytes each: a result before it is masked, and a mask with one byte an element.
  uint8_t *staging, *flags;

  // The scalar or immediate in the rs1 field, or nothing if it is a float that is not NaN-boxed.
  std::optional<uint64_t> Scalar(Word word, bool unsigned_immediate = false) const;

  // Elements [first, vl) of `result` become those of `active`, or of `inactive` where v0's bit is clear.
  void Select(uint8_t* result, const uint8_t* active, const uint8_t* inactive, unsigned bytes, size_t first = 0) const;
  // Where an instruction builds its result, and how it then reaches the destination under the mask.
  uint8_t* Begin(Word word) const { return word.masked() ? staging : Register(word.rd()); }
  void Commit(Word word, unsigned bytes, size_t first = 0) const {
    if (word.masked()) Select(Register(word.rd()), staging, Register(word.rd()), bytes, first);
  }
  // Writes vl mask bits from bytes that are 0 or 1, under v0 if `masked`.
  void PackMask(uint8_t* result, const uint8_t* bytes, bool masked) const;
  void Splat(uint8_t* result, uint64_t value, unsigned bytes, size_t count) const;

  bool IsDestination(Word word, unsigned bytes) const {
    return IsGroup(word.rd(), bytes) && !(word.masked() && word.rd() == 0);
  }
};

struct ElementwiseLoop;

struct FastOp {
  bool (*handler)(const FastOp&, const HandlerContext&) = nullptr;
  Word word{0};
  std::span<const ElementwiseLoop> loops = {};
};

// Looks up an instruction's fast handler. The result's `handler` is null if it has none.
FastOp FindFastOp(Word word);

// Each of these looks in one family of handlers.
FastOp FindElementwise(Word word, std::string_view mnemonic);
FastOp FindMemoryAccess(Word word, std::string_view mnemonic);
FastOp FindPermutation(Word word, std::string_view mnemonic);
FastOp FindMaskOperation(Word word, std::string_view mnemonic);
FastOp FindReduction(Word word, std::string_view mnemonic);

}  // namespace togsim::spike
