// What scalar instructions, and vsetvl, ask of the pipeline.
#pragma once

#include <optional>

#include "pkgs/spike_harness/cc/pipeline.h"
#include "pkgs/spike_harness/cc/word.h"

namespace togsim::spike {

class ScalarModel {
 public:
  explicit ScalarModel(const Settings& settings);

  // Nothing for an instruction that the model does not know. `base` is the value of rs1.
  std::optional<Demand> DemandOf(Word word, uint64_t base) const;

 private:
  void Divide(Demand& demand) const;
  void FloatOperation(Word word, Demand& demand) const;

  int64_t mul_latency_, div_latency_, load_latency_, float_latency_;
};

}  // namespace togsim::spike
