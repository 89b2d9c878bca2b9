#include "pkgs/spike_harness/cc/matrix_unit/gemm.h"

#include <immintrin.h>

#include <cmath>

namespace togsim::spike {
namespace {

void GemmReference(const GemmOperands& p) {
  for (size_t i = 0; i < p.rows; ++i) {
    for (size_t j = 0; j < p.panels * kPanelColumns; ++j) {
      const float* column = p.weights + j / kPanelColumns * p.panel_pitch + j % kPanelColumns;
      float sum = 0;
      for (size_t k = 0; k < p.k_size; ++k)
        sum = std::fma(p.inputs[i * p.input_pitch + k], column[k * kPanelColumns], sum);
      p.results[i * p.result_pitch + j] = sum;
    }
  }
}

// kRows by two vectors of accumulators fill most of the register file.
struct Avx512 {
  using Vector = __m512;
  static constexpr size_t kWidth = 16, kRows = 8;
  [[TOGSIM_AVX512]] static void Add(Vector& sum, float x, const Vector& w) {
    sum = _mm512_fmadd_ps(_mm512_set1_ps(x), w, sum);
  }
};

struct Avx2 {
  using Vector = __m256;
  static constexpr size_t kWidth = 8, kRows = 6;
  [[TOGSIM_AVX2]] static void Add(Vector& sum, float x, const Vector& w) {
    sum = _mm256_fmadd_ps(_mm256_set1_ps(x), w, sum);
  }
};

template <class Host, size_t kRows>
void GemmMicrokernel(const GemmOperands& p, size_t rows, const float* inputs, const float* weights, float* results) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return GemmMicrokernel<Host, kRows - 1>(p, rows, inputs, weights, results);
  }
  using Vector = typename Host::Vector;
  const size_t k_size = p.k_size, input_pitch = p.input_pitch, result_pitch = p.result_pitch;
  Vector left[kRows] = {}, right[kRows] = {};
  for (size_t k = 0; k < k_size; ++k) {
    const Vector* row = reinterpret_cast<const Vector*>(weights + k * kPanelColumns);
#pragma GCC unroll 8
    for (size_t i = 0; i < kRows; ++i) {
      Host::Add(left[i], inputs[i * input_pitch + k], row[0]);
      Host::Add(right[i], inputs[i * input_pitch + k], row[1]);
    }
  }
#pragma GCC unroll 8
  for (size_t i = 0; i < kRows; ++i) {
    Vector* row = reinterpret_cast<Vector*>(results + i * result_pitch);
    row[0] = left[i];
    row[1] = right[i];
  }
}

template <class Host>
void GemmBlocked(const GemmOperands& p) {
  for (size_t j = 0; j < p.panels * kPanelColumns; j += 2 * Host::kWidth) {
    const float* weights = p.weights + j / kPanelColumns * p.panel_pitch + j % kPanelColumns;
    // The blocks have equal heights, since a short last one would wait on the latency of its few accumulators.
    size_t row = 0;
    for (size_t blocks = (p.rows + Host::kRows - 1) / Host::kRows; blocks > 0; --blocks) {
      const size_t rows = (p.rows - row + blocks - 1) / blocks;
      GemmMicrokernel<Host, Host::kRows>(p, rows, p.inputs + row * p.input_pitch, weights,
                                         p.results + row * p.result_pitch + j);
      row += rows;
    }
  }
}

[[TOGSIM_AVX512]] void MultiplyAvx512(const GemmOperands& operands) { GemmBlocked<Avx512>(operands); }
[[TOGSIM_AVX2]] void MultiplyAvx2(const GemmOperands& operands) { GemmBlocked<Avx2>(operands); }

}  // namespace

void Gemm(const GemmOperands& operands, SimdLevel simd_level) {
  constexpr Variants<void(const GemmOperands&)> kVariants{GemmReference, MultiplyAvx2, MultiplyAvx512};
  kVariants[simd_level](operands);
}

}  // namespace togsim::spike
