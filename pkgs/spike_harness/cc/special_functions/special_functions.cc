#include "pkgs/spike_harness/cc/special_functions/special_functions.h"

#include <cmath>
#include <string_view>

#include "pkgs/isa_gemmini/isa.h"
#include "pkgs/spike_harness/cc/common/elements.h"
#include "pkgs/spike_harness/cc/common/fault.h"

namespace togsim::spike {
namespace {

// Horner's rule, from the highest power down. The polynomials below are weighted least-squares fits at Chebyshev
// points, each within a fifth of an ulp of its function's value.
template <class... Rest>
float Polynomial(float x, float sum, Rest... rest) {
  ((sum = std::fma(sum, x, rest)), ...);
  return sum;
}

float PowerOfTwo(int32_t exponent) { return std::bit_cast<float>(static_cast<uint32_t>(exponent + 127) << 23); }

float Exp(float x) {
  // The clamp takes a NaN too, which the last line restores.
  const float clamped = x > -104.0f ? (x < 89.0f ? x : 89.0f) : -104.0f;
  constexpr float kRounder = 0x1.8p23f;
  const float n = std::fma(clamped, 1.44269502f, kRounder) - kRounder;
  const float r = std::fma(n, 1.90465430e-9f, std::fma(n, -0.693147182f, clamped));
  const float series = Polynomial(r, 0.0013946218f, 0.00836915802f, 0.0416662693f, 0.166665167f, 0.5f, 1.0f, 1.0f);
  // Two factors reach the denormals and infinity, which one could not.
  const int32_t exponent = static_cast<int32_t>(n), half = exponent >> 1;
  const float result = series * PowerOfTwo(half) * PowerOfTwo(exponent - half);
  return x != x ? x : result;
}

float Tanh(float x) {
  const float a = std::fabs(x), s = x * x;
  const float series = Polynomial(s, -0.00571026746f, 0.0206441712f, -0.0537414104f, 0.133314639f, -0.333332837f);
  const float near = std::fma(series * s, a, a), far = 1.0f - 2.0f / (Exp(2.0f * a) + 1.0f);
  return std::copysign(a < 0.625f ? near : far, x);
}

float Erf(float x) {
  const float a = std::fabs(x);
  const float series = Polynomial(x * x, 7.88249381e-05f, -0.000801885093f, 0.00518931122f, -0.0268543288f,
                                  0.112835974f, -0.37612626f, 0.128379166f);
  const float log_erfc = Polynomial(a > 4.0f ? 3.0f : a - 1.0f, -2.17903798e-05f, 0.000290075724f, -0.00201306562f,
                                    0.0100475112f, -0.0415639915f, -0.843106985f, -2.63896751f, -1.84960556f);
  const float near = std::fma(series, a, a), far = 1.0f - Exp(log_erfc);
  return std::copysign(a < 1.0f ? near : far, x);
}

template <class T, auto kFunction>
void Map(void* result, const void* source, size_t count) {
#pragma GCC ivdep
  for (size_t i = 0; i < count; ++i)
    static_cast<T*>(result)[i] = Narrow<T>(kFunction(static_cast<const T*>(source)[i]));
}

using Loop = void(void*, const void*, size_t);

struct Function {
  uint32_t match, mask;
  unsigned immediate;
  Variants<Loop> of_floats;
  Loop* of_doubles;
};

// The functions that models spend time in have their own fp32 code. The rest round the C library's fp64 result.
template <auto kInDouble>
constexpr Variants<Loop> FloatLoops(std::string_view name) {
  if (name == "exp") return kVariantsOf<Map<float, Exp>>;
  if (name == "tanh") return kVariantsOf<Map<float, Tanh>>;
  if (name == "erf") return kVariantsOf<Map<float, Erf>>;
  return {Map<float, kInDouble>, Map<float, kInDouble>, Map<float, kInDouble>};
}

#define TOGSIM_IN_DOUBLE(name) [](double x) { return std::name(x); }
#define TOGSIM_FUNCTION(name, Family, immediate)                                                  \
  {isa::Family::kMatch, isa::Family::kMask, immediate, FloatLoops<TOGSIM_IN_DOUBLE(name)>(#name), \
   Map<double, TOGSIM_IN_DOUBLE(name)>},
const Function kFunctions[] = {TOGSIM_SPECIAL_FUNCTIONS(TOGSIM_FUNCTION)};

const Function* Find(uint32_t word) {
  for (const Function& each : kFunctions) {
    if ((word & each.mask) == each.match && isa::Exp::immediate(word) == each.immediate) return &each;
  }
  return nullptr;
}

}  // namespace

bool IsSpecialFunction(uint32_t word) { return Find(word) != nullptr; }

void ApplySpecialFunction(uint32_t word, unsigned element_bytes, void* result, const void* source, size_t count,
                          SimdLevel simd_level) {
  const Function* function = Find(word);
  if (!function) Fail("illegal instruction %#010x: its immediate selects no special function", word);
  if (element_bytes < sizeof(float)) Fail("a special function needs SEW 32 or 64, not %u", 8 * element_bytes);
  (element_bytes == sizeof(float) ? function->of_floats[simd_level] : function->of_doubles)(result, source, count);
}

}  // namespace togsim::spike
