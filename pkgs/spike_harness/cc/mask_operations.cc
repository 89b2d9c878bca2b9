// Tuned instructions on mask registers, 64 elements at a time.
#include <map>

#include "pkgs/spike_harness/cc/kernel.h"

namespace togsim::spike {
namespace {

const uint64_t* Bits(const TunedUnit& unit, unsigned number) {
  return reinterpret_cast<uint64_t*>(unit.Register(number));
}

// The bits of word i that are below vl.
uint64_t Body(size_t vl, size_t i) { return vl - 64 * i >= 64 ? UINT64_MAX : (uint64_t{1} << vl % 64) - 1; }

template <auto kOperation>
bool Logic(const TunedOp& op, const TunedUnit& unit) {
  uint64_t* result = reinterpret_cast<uint64_t*>(unit.Register(op.word.rd()));
  const uint64_t *left = Bits(unit, op.word.rs2()), *right = Bits(unit, op.word.rs1());
  for (size_t i = 0, vl = unit.vl; 64 * i < vl; ++i) {
    result[i] = (kOperation(left[i], right[i]) & Body(vl, i)) | (result[i] & ~Body(vl, i));
  }
  return true;
}

uint64_t Active(Word word, const TunedUnit& unit, size_t i) {
  return Bits(unit, word.rs2())[i] & Body(unit.vl, i) & (word.masked() ? Bits(unit, 0)[i] : UINT64_MAX);
}

bool Count(const TunedOp& op, const TunedUnit& unit) {
  uint64_t count = 0;
  for (size_t i = 0; 64 * i < unit.vl; ++i) count += std::popcount(Active(op.word, unit, i));
  if (op.word.rd() != 0) unit.integers[op.word.rd()] = count;
  return true;
}

bool First(const TunedOp& op, const TunedUnit& unit) {
  int64_t first = -1;
  for (size_t i = 0; 64 * i < unit.vl && first < 0; ++i) {
    if (const uint64_t bits = Active(op.word, unit, i)) first = 64 * i + std::countr_zero(bits);
  }
  if (op.word.rd() != 0) unit.integers[op.word.rd()] = first;
  return true;
}

}  // namespace

TunedOp FindMaskOperation(Word word, std::string_view mnemonic) {
  static const std::map<std::string_view, decltype(TunedOp::handler)> kHandlers = {
      {"vmand_mm", Logic<kAnd>},
      {"vmor_mm", Logic<kOr>},
      {"vmxor_mm", Logic<kXor>},
      {"vmnand_mm", Logic<[](auto a, auto b) { return ~(a & b); }>},
      {"vmnor_mm", Logic<[](auto a, auto b) { return ~(a | b); }>},
      {"vmxnor_mm", Logic<[](auto a, auto b) { return ~(a ^ b); }>},
      {"vmandn_mm", Logic<[](auto a, auto b) { return a & ~b; }>},
      {"vmorn_mm", Logic<[](auto a, auto b) { return a | ~b; }>},
      {"vcpop_m", Count},
      {"vfirst_m", First},
  };
  const auto found = kHandlers.find(mnemonic);
  return found == kHandlers.end() ? TunedOp{} : TunedOp{found->second, word};
}

}  // namespace togsim::spike
