#include "pkgs/spike_harness/cc/vector/elementwise_loop.h"

namespace togsim::spike {
namespace {

template <class T, bool kSigned>
using Integer = std::conditional_t<kSigned, std::make_signed_t<T>, T>;

template <Rounding kMode, class F>
F Round(F x) {
  if constexpr (kMode == kNearestEven) return std::nearbyint(x);
  if constexpr (kMode == kTowardZero) return std::trunc(x);
  if constexpr (kMode == kDown) return std::floor(x);
  if constexpr (kMode == kUp) return std::ceil(x);
  if constexpr (kMode == kNearestAway) return std::round(x);
}

// Saturates, and takes a NaN to the greatest value.
template <class I, class F, Rounding kMode>
ElementwiseLoop ToInteger(unsigned roundings = 1 << kMode) {
  constexpr auto kConvert = []<class Wide>(Wide x) {
    using Limits = std::numeric_limits<I>;
    constexpr Wide kLeast = Limits::min(), kPastGreatest = static_cast<Wide>(Limits::max() / 2 + 1) * 2;
    const Wide rounded = Round<kMode>(x);
    const bool fits = rounded < kPastGreatest;
    const I result = static_cast<I>(fits && rounded > kLeast ? rounded : kLeast);
    return fits ? result : Limits::max();
  };
  return Unary<I, F, kConvert>(roundings);
}

template <class To, class From>
ElementwiseLoop Convert(unsigned roundings = kOnlyNearest) {
  return Unary<To, From, kIdentity>(roundings);
}

template <class To, class From>
ElementwiseLoop Extend() {
  return Unary<To, From, kIdentity>(kIgnoresRounding, sizeof(To));
}

template <bool kSigned>
void AddBothSigns(LoopTable& table) {
  using I8 = Integer<uint8_t, kSigned>;
  using I16 = Integer<uint16_t, kSigned>;
  using I32 = Integer<uint32_t, kSigned>;
  using I64 = Integer<uint64_t, kSigned>;
  const auto at = [&](const char* is_signed, const char* is_unsigned) -> auto& {
    return table[kSigned ? is_signed : is_unsigned];
  };
  at("vsext_vf2", "vzext_vf2") = {Extend<I16, I8>(), Extend<I32, I16>(), Extend<I64, I32>()};
  at("vsext_vf4", "vzext_vf4") = {Extend<I32, I8>(), Extend<I64, I16>()};
  at("vsext_vf8", "vzext_vf8") = {Extend<I64, I8>()};

  at("vfcvt_f_x_v", "vfcvt_f_xu_v") = {Convert<Half, I16>(), Convert<float, I32>(), Convert<double, I64>()};
  at("vfwcvt_f_x_v", "vfwcvt_f_xu_v") = {Convert<Half, I8>(), Convert<float, I16>(), Convert<double, I32>()};
  at("vfncvt_f_x_w", "vfncvt_f_xu_w") = {Convert<Half, I32>(), Convert<float, I64>()};

  at("vfcvt_rtz_x_f_v", "vfcvt_rtz_xu_f_v") = {ToInteger<I16, Half, kTowardZero>(kAnyRounding),
                                               ToInteger<I32, float, kTowardZero>(kAnyRounding),
                                               ToInteger<I64, double, kTowardZero>(kAnyRounding)};
  at("vfwcvt_rtz_x_f_v", "vfwcvt_rtz_xu_f_v") = {ToInteger<I32, Half, kTowardZero>(kAnyRounding),
                                                 ToInteger<I64, float, kTowardZero>(kAnyRounding)};
  at("vfncvt_rtz_x_f_w", "vfncvt_rtz_xu_f_w") = {ToInteger<I8, Half, kTowardZero>(kAnyRounding),
                                                 ToInteger<I16, float, kTowardZero>(kAnyRounding),
                                                 ToInteger<I32, double, kTowardZero>(kAnyRounding)};
}

// LLVM writes floor, ceil and round as this conversion under a rounding mode.
template <Rounding... kModes>
std::vector<ElementwiseLoop> Rounded() {
  return {ToInteger<int32_t, float, kModes>()..., ToInteger<int64_t, double, kModes>()...};
}

}  // namespace

void AddConversionLoops(LoopTable& table) {
  AddBothSigns<true>(table);
  AddBothSigns<false>(table);
  table["vfcvt_x_f_v"] = Rounded<kNearestEven, kTowardZero, kDown, kUp, kNearestAway>();
  table["vfwcvt_f_f_v"] = {Convert<float, Half>(kAnyRounding), Convert<double, float>(kAnyRounding)};
  table["vfncvt_f_f_w"] = {Convert<Half, float>(), Convert<float, double>()};
  table["vfwcvtbf16_f_f_v"] = {Convert<float, BFloat>(kAnyRounding)};
  table["vfncvtbf16_f_f_w"] = {Convert<BFloat, float>()};
}

}  // namespace togsim::spike
