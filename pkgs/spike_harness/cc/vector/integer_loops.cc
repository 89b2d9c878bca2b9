#include "pkgs/spike_harness/cc/vector/elementwise_loop.h"

namespace togsim::spike {
namespace {

template <class T, bool kSigned>
using Integer = std::conditional_t<kSigned, std::make_signed_t<T>, T>;

template <bool kSigned, auto kOperation, bool kMask = false>
std::vector<ElementwiseLoop> EveryWidth() {
  const auto loop = []<class U>(U) {
    using T = Integer<U, kSigned>;
    return Binary<std::conditional_t<kMask, bool, T>, T, T, kOperation>(kIgnoresRounding);
  };
  return {loop(uint8_t{}), loop(uint16_t{}), loop(uint32_t{}), loop(uint64_t{})};
}

template <auto kOperation>
constexpr auto Unsigned = EveryWidth<false, kOperation>;
template <bool kSigned, auto kOperation>
constexpr auto Comparison = EveryWidth<kSigned, kOperation, true>;

// The operation runs at twice SEW. The right operand is always narrow; the flags say what else is wide.
template <bool kSigned, auto kOperation, bool kWideResult, bool kWideLeft>
std::vector<ElementwiseLoop> MixedWidth() {
  const auto loop = []<class N, class W>(N, W) {
    using Narrow = Integer<N, kSigned>;
    using Wide = Integer<W, kSigned>;
    constexpr auto kWidely = [](Wide a, Wide b, auto... old) -> decltype(kOperation(a, b, old...)) {
      return kOperation(a, b, old...);
    };
    return Binary<std::conditional_t<kWideResult, Wide, Narrow>, std::conditional_t<kWideLeft, Wide, Narrow>, Narrow,
                  kWidely>(kIgnoresRounding);
  };
  return {loop(uint8_t{}, uint16_t{}), loop(uint16_t{}, uint32_t{}), loop(uint32_t{}, uint64_t{})};
}

// This file is built with -fwrapv, so these wrap at any type.
constexpr auto kSubtract = [](auto a, auto b) { return a - b; };
constexpr auto kMultiply = [](auto a, auto b) { return a * b; };
constexpr auto kMultiplyAdd = [](auto a, auto b, auto old) { return old + a * b; };
constexpr auto kShiftRight = [](auto a, auto b) { return a >> (b & (8 * sizeof(a) - 1)); };

constexpr auto kMultiplyHigh = []<class T>(T a, T b) {
  using Wide = std::conditional_t<sizeof(T) == 8, __int128, std::conditional_t<sizeof(T) == 4, int64_t, int32_t>>;
  return static_cast<T>(Wide{a} * Wide{b} >> 8 * sizeof(T));
};

// Doubles divide narrow integers exactly, and unlike the host's integer divide they vectorise.
template <class T>
T Quotient(T a, T b) {
  if constexpr (sizeof(T) < 8) return static_cast<int64_t>(static_cast<double>(a) / (b == 0 ? T{1} : b));
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) return -a;
  return b == 0 ? a : a / b;
}
constexpr auto kDivide = []<class T>(T a, T b) { return b == 0 ? static_cast<T>(-1) : Quotient(a, b); };
constexpr auto kRemainder = [](auto a, auto b) { return a - Quotient(a, b) * b; };

template <bool kSigned>
void AddBothSigns(LoopTable& table) {
  const auto at = [&](const char* is_signed, const char* is_unsigned) -> auto& {
    return table[kSigned ? is_signed : is_unsigned];
  };
  at("vmin_v", "vminu_v") = EveryWidth<kSigned, kMin>();
  at("vmax_v", "vmaxu_v") = EveryWidth<kSigned, kMax>();
  at("vsra_v", "vsrl_v") = EveryWidth<kSigned, kShiftRight>();
  at("vmulh_v", "vmulhu_v") = EveryWidth<kSigned, kMultiplyHigh>();
  at("vdiv_v", "vdivu_v") = EveryWidth<kSigned, kDivide>();
  at("vrem_v", "vremu_v") = EveryWidth<kSigned, kRemainder>();
  at("vmslt_v", "vmsltu_v") = Comparison<kSigned, kLess>();
  at("vmsle_v", "vmsleu_v") = Comparison<kSigned, kLessOrEqual>();
  at("vmsgt_v", "vmsgtu_v") = Comparison<kSigned, kGreater>();
  at("vwadd_v", "vwaddu_v") = MixedWidth<kSigned, kAdd, true, false>();
  at("vwadd_w", "vwaddu_w") = MixedWidth<kSigned, kAdd, true, true>();
  at("vwsub_v", "vwsubu_v") = MixedWidth<kSigned, kSubtract, true, false>();
  at("vwsub_w", "vwsubu_w") = MixedWidth<kSigned, kSubtract, true, true>();
  at("vwmul_v", "vwmulu_v") = MixedWidth<kSigned, kMultiply, true, false>();
  at("vwmacc_v", "vwmaccu_v") = MixedWidth<kSigned, kMultiplyAdd, true, false>();
  at("vnsra_w", "vnsrl_w") = MixedWidth<kSigned, kShiftRight, false, true>();
}

}  // namespace

void AddIntegerLoops(LoopTable& table) {
  AddBothSigns<true>(table);
  AddBothSigns<false>(table);
  table["vadd_v"] = Unsigned<kAdd>();
  table["vsub_v"] = Unsigned<kSubtract>();
  table["vrsub_v"] = Unsigned<[](auto a, auto b) { return b - a; }>();
  table["vsaddu_v"] = Unsigned<[]<class T>(T a, T b) { return a + kMin(b, static_cast<T>(~a)); }>();
  table["vssubu_v"] = Unsigned<[](auto a, auto b) { return a - kMin(a, b); }>();
  table["vand_v"] = Unsigned<kAnd>();
  table["vor_v"] = Unsigned<kOr>();
  table["vxor_v"] = Unsigned<kXor>();
  table["vsll_v"] = Unsigned<[](auto a, auto b) { return a << (b & (8 * sizeof(a) - 1)); }>();
  table["vmul_v"] = Unsigned<kMultiply>();
  table["vmacc_v"] = Unsigned<kMultiplyAdd>();
  table["vnmsac_v"] = Unsigned<[](auto a, auto b, auto old) { return old - a * b; }>();
  table["vmadd_v"] = Unsigned<[](auto a, auto b, auto old) { return a + b * old; }>();
  table["vnmsub_v"] = Unsigned<[](auto a, auto b, auto old) { return a - b * old; }>();
  table["vmseq_v"] = Comparison<false, kEqual>();
  table["vmsne_v"] = Comparison<false, kNotEqual>();
}

}  // namespace togsim::spike
