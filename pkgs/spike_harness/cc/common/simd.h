// One loop, compiled for each generation of host CPU and chosen at run time.
#pragma once

#include <array>

namespace togsim::spike {

// kReference is Spike's own vector handlers and plain loops for the NPU's instructions. All give the same bits.
enum class SimdLevel { kReference, kBaseline, kAvx2, kAvx512 };

inline SimdLevel BestSimdLevel() {
  if (__builtin_cpu_supports("x86-64-v4")) return SimdLevel::kAvx512;
  return __builtin_cpu_supports("x86-64-v3") ? SimdLevel::kAvx2 : SimdLevel::kBaseline;
}

// Per-function targets, unlike per-file flags, cannot leak wide instructions into shared inline functions.
// `flatten` pulls the portable body into the function, where it is vectorised for that target.
#define TOGSIM_AVX2 gnu::target("avx2,fma,bmi2"), gnu::flatten
#define TOGSIM_AVX512 gnu::target("avx512f,avx512bw,avx512dq,avx512vl,fma,bmi2,prefer-vector-width=512"), gnu::flatten

template <class Function>
struct Variants {
  Function *baseline, *avx2, *avx512;

  Function* operator[](SimdLevel simd_level) const {
    return simd_level == SimdLevel::kAvx512 ? avx512 : simd_level == SimdLevel::kAvx2 ? avx2 : baseline;
  }
};

template <auto kBody>
struct Compiled;

template <class... Arguments, void (*kBody)(Arguments...)>
struct Compiled<kBody> {
  [[TOGSIM_AVX2]] static void Avx2(Arguments... arguments) { kBody(arguments...); }
  [[TOGSIM_AVX512]] static void Avx512(Arguments... arguments) { kBody(arguments...); }
  static constexpr Variants<void(Arguments...)> kVariants{kBody, Avx2, Avx512};
};

template <auto kBody>
inline constexpr auto kVariantsOf = Compiled<kBody>::kVariants;

}  // namespace togsim::spike
