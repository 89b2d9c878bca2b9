#include "pkgs/spike_harness/cc/vector/elementwise_loop.h"

namespace togsim::spike {
namespace {

// fp32 has more than twice fp16's precision, so rounding twice is harmless for one basic operation.
template <auto kOperation>
std::vector<ElementwiseLoop> Arithmetic(unsigned roundings = kOnlyNearest) {
  return {Binary<Half, Half, Half, kOperation>(roundings), Binary<float, float, float, kOperation>(roundings),
          Binary<double, double, double, kOperation>(roundings)};
}

// That does not hold for a fused one, which at fp16 is left to Spike.
template <auto kOperation>
std::vector<ElementwiseLoop> Fused() {
  return {Binary<float, float, float, kOperation>(kOnlyNearest),
          Binary<double, double, double, kOperation>(kOnlyNearest)};
}

template <auto kOperation>
std::vector<ElementwiseLoop> Comparison() {
  return {Binary<bool, Half, Half, kOperation>(kAnyRounding), Binary<bool, float, float, kOperation>(kAnyRounding),
          Binary<bool, double, double, kOperation>(kAnyRounding)};
}

// These work on the bits, and so keep a NaN's payload.
template <auto kSignOf>
std::vector<ElementwiseLoop> SignInjection() {
  const auto loop = []<class T>(T) {
    constexpr T kSign = T{1} << (8 * sizeof(T) - 1);
    return Binary<T, T, T, [](T a, T b) { return (a & ~kSign) | (kSignOf(a, b) & kSign); }>(kAnyRounding);
  };
  return {loop(uint16_t{}), loop(uint32_t{}), loop(uint64_t{})};
}

template <auto kOperation, bool kWideLeft = false>
std::vector<ElementwiseLoop> Widening() {
  constexpr auto kInDouble = [](double a, double b, auto... old) -> decltype(kOperation(a, b, old...)) {
    return kOperation(a, b, old...);
  };
  return {Binary<float, std::conditional_t<kWideLeft, float, Half>, Half, kOperation>(kOnlyNearest),
          Binary<double, std::conditional_t<kWideLeft, double, float>, float, kInDouble>(kOnlyNearest)};
}

constexpr auto kSubtract = [](auto a, auto b) { return a - b; };
constexpr auto kMultiply = [](auto a, auto b) { return a * b; };
constexpr auto kAccumulate = [](auto a, auto b, auto old) { return std::fma(b, a, old); };
constexpr auto kSquareRoot = [](auto a) { return std::sqrt(a); };

}  // namespace

void AddFloatLoops(LoopTable& table) {
  table["vfadd_v"] = Arithmetic<kAdd>();
  table["vfsub_v"] = Arithmetic<kSubtract>();
  table["vfrsub_v"] = Arithmetic<[](auto a, auto b) { return b - a; }>();
  table["vfmul_v"] = Arithmetic<kMultiply>();
  table["vfdiv_v"] = Arithmetic<[](auto a, auto b) { return a / b; }>();
  table["vfrdiv_v"] = Arithmetic<[](auto a, auto b) { return b / a; }>();
  table["vfmin_v"] = Arithmetic<kMin>(kAnyRounding);
  table["vfmax_v"] = Arithmetic<kMax>(kAnyRounding);
  table["vfsqrt_v"] = {Unary<Half, Half, kSquareRoot>(kOnlyNearest), Unary<float, float, kSquareRoot>(kOnlyNearest),
                       Unary<double, double, kSquareRoot>(kOnlyNearest)};

  table["vfmacc_v"] = Fused<kAccumulate>();
  table["vfnmacc_v"] = Fused<[](auto a, auto b, auto old) { return std::fma(-b, a, -old); }>();
  table["vfmsac_v"] = Fused<[](auto a, auto b, auto old) { return std::fma(b, a, -old); }>();
  table["vfnmsac_v"] = Fused<[](auto a, auto b, auto old) { return std::fma(-b, a, old); }>();
  table["vfmadd_v"] = Fused<[](auto a, auto b, auto old) { return std::fma(b, old, a); }>();
  table["vfnmadd_v"] = Fused<[](auto a, auto b, auto old) { return std::fma(-b, old, -a); }>();
  table["vfmsub_v"] = Fused<[](auto a, auto b, auto old) { return std::fma(b, old, -a); }>();
  table["vfnmsub_v"] = Fused<[](auto a, auto b, auto old) { return std::fma(-b, old, a); }>();

  table["vfsgnj_v"] = SignInjection<[](auto, auto b) { return b; }>();
  table["vfsgnjn_v"] = SignInjection<[](auto, auto b) { return ~b; }>();
  table["vfsgnjx_v"] = SignInjection<kXor>();

  table["vmfeq_v"] = Comparison<kEqual>();
  table["vmfne_v"] = Comparison<kNotEqual>();
  table["vmflt_v"] = Comparison<kLess>();
  table["vmfle_v"] = Comparison<kLessOrEqual>();
  table["vmfgt_v"] = Comparison<kGreater>();
  table["vmfge_v"] = Comparison<[](auto a, auto b) { return a >= b; }>();

  table["vfwadd_v"] = Widening<kAdd>();
  table["vfwadd_w"] = Widening<kAdd, true>();
  table["vfwsub_v"] = Widening<kSubtract>();
  table["vfwsub_w"] = Widening<kSubtract, true>();
  table["vfwmul_v"] = Widening<kMultiply>();
  table["vfwmacc_v"] = Widening<kAccumulate>();
}

}  // namespace togsim::spike
