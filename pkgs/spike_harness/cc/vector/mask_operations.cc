// Fast handlers for instructions on mask registers, 64 elements at a time.
#include <map>

#include "pkgs/spike_harness/cc/vector/elementwise_loop.h"

namespace togsim::spike {
namespace {

const uint64_t* Bits(const HandlerContext& context, unsigned number) {
  return reinterpret_cast<uint64_t*>(context.Register(number));
}

// The bits of word i that are below vl.
uint64_t Body(size_t vl, size_t i) { return vl - 64 * i >= 64 ? UINT64_MAX : (uint64_t{1} << vl % 64) - 1; }

template <auto kOperation>
bool MaskLogic(const FastOp& op, const HandlerContext& context) {
  uint64_t* result = reinterpret_cast<uint64_t*>(context.Register(op.word.rd()));
  const uint64_t *left = Bits(context, op.word.rs2()), *right = Bits(context, op.word.rs1());
  for (size_t i = 0, vl = context.vl; 64 * i < vl; ++i) {
    result[i] = (kOperation(left[i], right[i]) & Body(vl, i)) | (result[i] & ~Body(vl, i));
  }
  return true;
}

uint64_t ActiveBits(Word word, const HandlerContext& context, size_t i) {
  return Bits(context, word.rs2())[i] & Body(context.vl, i) & (word.masked() ? Bits(context, 0)[i] : UINT64_MAX);
}

bool PopCount(const FastOp& op, const HandlerContext& context) {
  uint64_t count = 0;
  for (size_t i = 0; 64 * i < context.vl; ++i) count += std::popcount(ActiveBits(op.word, context, i));
  if (op.word.rd() != 0) context.integers[op.word.rd()] = count;
  return true;
}

bool FindFirstSet(const FastOp& op, const HandlerContext& context) {
  int64_t first = -1;
  for (size_t i = 0; 64 * i < context.vl && first < 0; ++i) {
    if (const uint64_t bits = ActiveBits(op.word, context, i)) first = 64 * i + std::countr_zero(bits);
  }
  if (op.word.rd() != 0) context.integers[op.word.rd()] = first;
  return true;
}

}  // namespace

FastOp FindMaskOperation(Word word, std::string_view mnemonic) {
  static const std::map<std::string_view, decltype(FastOp::handler)> kHandlers = {
      {"vmand_mm", MaskLogic<kAnd>},
      {"vmor_mm", MaskLogic<kOr>},
      {"vmxor_mm", MaskLogic<kXor>},
      {"vmnand_mm", MaskLogic<[](auto a, auto b) { return ~(a & b); }>},
      {"vmnor_mm", MaskLogic<[](auto a, auto b) { return ~(a | b); }>},
      {"vmxnor_mm", MaskLogic<[](auto a, auto b) { return ~(a ^ b); }>},
      {"vmandn_mm", MaskLogic<[](auto a, auto b) { return a & ~b; }>},
      {"vmorn_mm", MaskLogic<[](auto a, auto b) { return a | ~b; }>},
      {"vcpop_m", PopCount},
      {"vfirst_m", FindFirstSet},
  };
  const auto found = kHandlers.find(mnemonic);
  return found == kHandlers.end() ? FastOp{} : FastOp{found->second, word};
}

}  // namespace togsim::spike
