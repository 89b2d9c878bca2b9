// Tuned unmasked reductions. Floats are summed in element order, as Spike sums them.
#include <map>

#include "pkgs/spike_harness/cc/kernel.h"

namespace togsim::spike {
namespace {

template <class T, auto kOperation>
bool Reduce(Word word, const TunedUnit& unit) {
  if (word.masked() || !unit.IsGroup(word.rs2(), sizeof(T))) return false;
  const T* elements = reinterpret_cast<const T*>(unit.Register(word.rs2()));
  T result = Load<T>(unit.Register(word.rs1()));
  for (size_t i = 0; i < unit.vl; ++i) result = kOperation(result, elements[i]);
  Store(unit.Register(word.rd()), Narrow<T>(result));
  return true;
}

template <auto kOperation, bool kSigned = false>
bool OfIntegers(const TunedOp& op, const TunedUnit& unit) {
  return WithUnsigned(unit.element_bytes, [&]<class T>(T) {
    return Reduce<std::conditional_t<kSigned, std::make_signed_t<T>, T>, kOperation>(op.word, unit);
  });
}

template <auto kOperation>
bool OfFloats(const TunedOp& op, const TunedUnit& unit) {
  if (unit.rounding != kNearestEven || unit.element_bytes < sizeof(float)) return false;
  return (unit.element_bytes == sizeof(float) ? Reduce<float, kOperation> : Reduce<double, kOperation>)(op.word, unit);
}

}  // namespace

TunedOp FindReduction(Word word, std::string_view mnemonic) {
  static const std::map<std::string_view, decltype(TunedOp::handler)> kHandlers = {
      {"vredsum_vs", OfIntegers<kAdd>},       {"vredand_vs", OfIntegers<kAnd>},       {"vredor_vs", OfIntegers<kOr>},
      {"vredxor_vs", OfIntegers<kXor>},       {"vredminu_vs", OfIntegers<kMin>},      {"vredmaxu_vs", OfIntegers<kMax>},
      {"vredmin_vs", OfIntegers<kMin, true>}, {"vredmax_vs", OfIntegers<kMax, true>}, {"vfredusum_vs", OfFloats<kAdd>},
      {"vfredosum_vs", OfFloats<kAdd>},       {"vfredmin_vs", OfFloats<kMin>},        {"vfredmax_vs", OfFloats<kMax>},
  };
  const auto found = kHandlers.find(mnemonic);
  return found == kHandlers.end() ? TunedOp{} : TunedOp{found->second, word};
}

}  // namespace togsim::spike
