// The pipeline resources that scalar instructions and vsetvl use.
#pragma once

#include <optional>

#include "pkgs/spike_harness/cc/common/word.h"
#include "pkgs/spike_harness/cc/costing/pipeline.h"

namespace togsim::spike {

struct ScalarConfig {
  int64_t mul_latency_cycles, div_latency_cycles, load_latency_cycles, float_latency_cycles;
};

class ScalarModel {
 public:
  explicit ScalarModel(const ScalarConfig& config);

  // Returns nothing for an instruction that the model does not know. `base` is the value of rs1.
  std::optional<ResourceUsage> UsageOf(Word word, uint64_t base) const;

 private:
  void Divide(ResourceUsage& usage) const;
  void FloatOperation(Word word, ResourceUsage& usage) const;

  int64_t mul_latency_, div_latency_, load_latency_, float_latency_;
};

}  // namespace togsim::spike
