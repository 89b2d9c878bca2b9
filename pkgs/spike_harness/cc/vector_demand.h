// What vector instructions ask of the pipeline, at the present vl and vtype.
#pragma once

#include <array>

#include "pkgs/spike_harness/cc/added_instructions.h"
#include "pkgs/spike_harness/cc/vector_class.h"

namespace togsim::spike {

class VectorModel {
 public:
  explicit VectorModel(const Settings& settings);

  // `integers` is the scalar register file.
  Demand Arithmetic(Word word, const VectorClass& of, const VectorState& state, const uint64_t* integers) const;
  Demand Memory(Word word, const VectorState& state, const uint64_t* integers) const;
  // An NPU instruction: it streams one group in, one out, or both, at a register a cycle.
  Demand Stream(unsigned unit, std::optional<unsigned> result, std::optional<unsigned> source,
                const VectorState& state) const;
  Demand Added(unsigned unit, const AddedInstruction& added, Word word, const VectorState& state) const;

  int64_t Rows(size_t elements) const { return (elements + lanes_ - 1) / lanes_; }

 private:
  Demand On(unsigned unit, int64_t occupancy) const;
  Demand CrossLane(size_t elements, int64_t cycles_per_row = 1) const;

  int64_t lanes_, div_cycles_per_register_;
  std::array<int64_t, kArrayPorts> latency_;
};

}  // namespace togsim::spike
