// The pipeline resources that vector instructions use, at the present vl and vtype.
#pragma once

#include <array>

#include "pkgs/spike_harness/cc/costing/vector_class.h"
#include "pkgs/spike_harness/cc/plugins/added_instructions.h"

namespace togsim::spike {

struct VectorConfig {
  int64_t lanes, div_cycles_per_register;
  // Indexed by `Unit`.
  std::array<int64_t, kArrayPorts> latency_cycles;
};

class VectorModel {
 public:
  explicit VectorModel(const VectorConfig& config);

  // `integers` is the scalar register file.
  ResourceUsage Arithmetic(Word word, const VectorClass& vector_class, const VectorState& state,
                           const uint64_t* integers) const;
  ResourceUsage Memory(Word word, const VectorState& state, const uint64_t* integers) const;
  // An NPU instruction: it streams one group in, one out, or both, at a register a cycle.
  ResourceUsage Stream(unsigned unit, std::optional<unsigned> result, std::optional<unsigned> source,
                       const VectorState& state) const;
  ResourceUsage Added(unsigned unit, const AddedInstruction& added, Word word, const VectorState& state) const;

  int64_t Rows(size_t elements) const { return (elements + lanes_ - 1) / lanes_; }

 private:
  ResourceUsage UsageOnUnit(unsigned unit, int64_t occupancy) const;
  ResourceUsage CrossLane(size_t elements, int64_t cycles_per_row = 1) const;

  int64_t lanes_, div_cycles_per_register_;
  std::array<int64_t, kArrayPorts> latency_;
};

}  // namespace togsim::spike
