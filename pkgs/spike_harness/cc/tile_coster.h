// The cycles of a compute tile, from its machine code. Scalar code runs for real, and vector code is only timed.
#pragma once

#include <optional>
#include <vector>

#include "pkgs/spike_harness/cc/added_instructions.h"
#include "pkgs/spike_harness/cc/hart.h"
#include "pkgs/spike_harness/cc/scalar_demand.h"
#include "pkgs/spike_harness/cc/vector_demand.h"

namespace togsim::spike {

// togsim_target's ArrayTraffic.
struct Traffic {
  int64_t port, array, slot, rows, first_cycle, last_cycle;
};

struct TileCost {
  int64_t cycles = 0;
  std::vector<Traffic> traffic;
};

class TileCoster {
 public:
  explicit TileCoster(const Settings& settings);

  TileCost Cost(const Image& image, uint64_t entry);
  uint64_t pc() const { return pc_; }

 private:
  enum class Kind {
    kUndecoded,
    kScalar,
    kArithmetic,
    kMemory,
    kSpecial,
    kAdded,
    kWeightPush,
    kInputPush,
    kPop,
    kCompute
  };
  struct Step {
    Kind kind = Kind::kUndecoded;
    Fetched fetched;
    VectorClass of = {};
    // What an instruction that writes a scalar register is taken to give.
    uint64_t scalar_result = 0;
  };

  Step Decode();
  void RunScalar(const Step& step, Pipeline& pipeline);
  void TimeVector(const Step& step, Pipeline& pipeline);
  void TimePort(Port port, unsigned array, unsigned group, unsigned immediate, Pipeline& pipeline);
  [[noreturn]] void Unknown(Word word) const;

  Settings settings_;
  Hart hart_;
  ScalarModel scalar_model_;
  VectorModel vector_model_;
  AddedInstructions added_;
  std::vector<Step> steps_;
  uint64_t pc_ = kReturnAddress;
  std::vector<Traffic> traffic_;
  // For each port of each array, the run in `traffic_` that may still grow.
  std::vector<std::array<std::optional<size_t>, kPorts>> open_runs_;
};

}  // namespace togsim::spike
