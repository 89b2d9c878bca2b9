// The special-function unit.
#pragma once

#include <cstddef>
#include <cstdint>

#include "pkgs/spike_harness/cc/common/simd.h"

namespace togsim::spike {

bool IsSpecialFunction(uint32_t word);

// Applies the function that the instruction word selects. `result` is `source`, or does not overlap it.
void ApplySpecialFunction(uint32_t word, unsigned element_bytes, void* result, const void* source, size_t count,
                          SimdLevel simd_level);

}  // namespace togsim::spike
