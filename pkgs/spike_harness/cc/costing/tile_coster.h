// The cycles of a compute tile, from its machine code. Scalar code runs for real, and vector code is only timed.
#pragma once

#include <optional>
#include <vector>

#include "pkgs/spike_harness/cc/costing/scalar_model.h"
#include "pkgs/spike_harness/cc/costing/tile_events.h"
#include "pkgs/spike_harness/cc/costing/vector_model.h"
#include "pkgs/spike_harness/cc/hart/hart.h"
#include "pkgs/spike_harness/cc/plugins/added_instructions.h"

namespace togsim::spike {

// A run of pushes or pops on one port of one array, as togsim_target.ArrayTraffic describes it. Its rate follows
// from the `isa::ArrayType` of its elements, and the word of the last `config_array`, which is 0 before the first.
struct ArrayTraffic {
  int64_t port, array, slot, rows, first_cycle, last_cycle, element = 0, format = 0;
};

struct TileCost {
  int64_t cycles = 0;
  std::vector<ArrayTraffic> traffic;
  TileEvents events;
  std::map<std::string, int64_t> causes;
};

struct CostConfig {
  HartConfig hart;
  PipelineConfig pipeline;
  ScalarConfig scalar;
  VectorConfig vector;
  std::vector<AddedInstruction> added;
};

class TileCoster {
 public:
  explicit TileCoster(const CostConfig& config);

  TileCost Cost(const Image& image, uint64_t entry);
  // Runs a kernel without its transfers and its `tiles`. Returns the cycles of the code before each of the first of
  // those events. Any number that the kernel reads from data is taken to be the largest.
  std::vector<int64_t> ScalarCycles(const Image& image, uint64_t entry, std::span<const uint64_t> arguments,
                                    std::span<const uint64_t> tiles, size_t most_events);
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
    kCompute,
    kSetFormat,
    kWeightSidePush,
    kInputSidePush,
    kConfigure,
    kTransfer
  };
  struct DecodedInstruction {
    Kind kind = Kind::kUndecoded;
    FetchedInstruction fetched;
    VectorClass vector_class = {};
    // What an instruction that writes a scalar register is taken to give.
    uint64_t scalar_result = 0;
  };

  void Start(const Image& image, uint64_t entry, std::span<const uint64_t> arguments);
  const DecodedInstruction& Next();
  DecodedInstruction Decode();
  void RunScalar(const DecodedInstruction& decoded, Pipeline& pipeline);
  void TimeVector(const DecodedInstruction& decoded, Pipeline& pipeline);
  void TimePort(Port port, unsigned array, unsigned group, unsigned immediate, Pipeline& pipeline);
  // Indices and scales pass their port, and travel on with the rows that they describe.
  void TimeSidePush(Port port, unsigned array, unsigned group, Pipeline& pipeline);
  void TimeDrain(unsigned array, Pipeline& pipeline);
  unsigned PortUnit(Port port, unsigned array) const;
  [[noreturn]] void FailUnknownInstruction(Word word) const;

  CostConfig config_;
  Hart hart_;
  ScalarModel scalar_model_;
  VectorModel vector_model_;
  AddedInstructions added_;
  std::vector<DecodedInstruction> decoded_;
  uint64_t pc_ = kReturnAddress;
  std::vector<ArrayTraffic> traffic_;
  uint32_t format_ = 0;
  TileEvents events_;
  // For each port of each array, the run in `traffic_` that may still grow.
  std::vector<std::array<std::optional<size_t>, kPorts>> open_runs_;
};

}  // namespace togsim::spike
