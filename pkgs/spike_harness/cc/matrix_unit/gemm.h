// The array's GEMM. Every variant sums in the same order, with fused multiply-adds, and so gives the same bits.
#pragma once

#include <cstddef>

#include "pkgs/spike_harness/cc/common/simd.h"

namespace togsim::spike {

// Weights lie in panels of this many columns, row after row, so that the panel in use stays in the host's L1 cache.
inline constexpr size_t kPanelColumns = 32;

// results[i][j] = sum over k < k_size of inputs[i][k] * weights[k][j]. Pitches count floats. Weights and result rows
// start on cache lines.
struct GemmOperands {
  const float* inputs;
  size_t input_pitch, rows, k_size;
  const float* weights;
  size_t panel_pitch, panels;
  float* results;
  size_t result_pitch;
};

void Gemm(const GemmOperands& operands, SimdLevel simd_level);

}  // namespace togsim::spike
