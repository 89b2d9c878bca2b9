// Fast handlers for unmasked reductions. Floats are summed in element order, as Spike sums them.
#include <map>

#include "pkgs/spike_harness/cc/vector/elementwise_loop.h"

namespace togsim::spike {
namespace {

template <class T, auto kOperation>
bool Reduce(Word word, const HandlerContext& context) {
  if (word.masked() || !context.IsGroup(word.rs2(), sizeof(T))) return false;
  const T* elements = reinterpret_cast<const T*>(context.Register(word.rs2()));
  T result = Load<T>(context.Register(word.rs1()));
  for (size_t i = 0; i < context.vl; ++i) result = kOperation(result, elements[i]);
  Store(context.Register(word.rd()), Narrow<T>(result));
  return true;
}

template <auto kOperation, bool kSigned = false>
bool ReduceIntegers(const FastOp& op, const HandlerContext& context) {
  return WithUnsigned(context.element_bytes, [&]<class T>(T) {
    return Reduce<std::conditional_t<kSigned, std::make_signed_t<T>, T>, kOperation>(op.word, context);
  });
}

template <auto kOperation>
bool ReduceFloats(const FastOp& op, const HandlerContext& context) {
  if (context.rounding != kNearestEven || context.element_bytes < sizeof(float)) return false;
  return (context.element_bytes == sizeof(float) ? Reduce<float, kOperation> : Reduce<double, kOperation>)(op.word,
                                                                                                           context);
}

}  // namespace

FastOp FindReduction(Word word, std::string_view mnemonic) {
  static const std::map<std::string_view, decltype(FastOp::handler)> kHandlers = {
      {"vredsum_vs", ReduceIntegers<kAdd>},       {"vredand_vs", ReduceIntegers<kAnd>},
      {"vredor_vs", ReduceIntegers<kOr>},         {"vredxor_vs", ReduceIntegers<kXor>},
      {"vredminu_vs", ReduceIntegers<kMin>},      {"vredmaxu_vs", ReduceIntegers<kMax>},
      {"vredmin_vs", ReduceIntegers<kMin, true>}, {"vredmax_vs", ReduceIntegers<kMax, true>},
      {"vfredusum_vs", ReduceFloats<kAdd>},       {"vfredosum_vs", ReduceFloats<kAdd>},
      {"vfredmin_vs", ReduceFloats<kMin>},        {"vfredmax_vs", ReduceFloats<kMax>},
  };
  const auto found = kHandlers.find(mnemonic);
  return found == kHandlers.end() ? FastOp{} : FastOp{found->second, word};
}

}  // namespace togsim::spike
