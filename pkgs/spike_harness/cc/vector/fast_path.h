// Runs vector instructions as host SIMD code, in place of Spike's own handlers.
#pragma once

#include "pkgs/spike_harness/cc/hart/hart.h"
#include "pkgs/spike_harness/cc/vector/handlers.h"

namespace togsim::spike {

class FastPath {
 public:
  FastPath(Hart& hart, SimdLevel simd_level) : hart_(hart), simd_level_(simd_level) {}

  // Returns false, and changes nothing, if the instruction is left to Spike.
  bool Run(const FastOp& op);

 private:
  Hart& hart_;
  SimdLevel simd_level_;
  AlignedBytes staging_{kMaxGroupBytes}, flags_{kMaxGroupBytes};
};

}  // namespace togsim::spike
