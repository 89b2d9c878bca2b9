// What a compute tile does that costs energy.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <tuple>

#include "pkgs/spike_harness/cc/costing/vector_class.h"

namespace togsim::spike {

struct TileEvents {
  // A kind of vector unit, whether it works on floats, and their width in bits.
  using Operation = std::tuple<std::string_view, bool, unsigned>;

  int64_t instructions = 0;
  // Read from and written to the vector registers; loaded and stored; and pushed into the arrays as weights.
  int64_t register_bytes = 0, scratchpad_bytes = 0, weight_bytes = 0;
  std::map<Operation, int64_t> vector_elements;
  // By the number of the added instruction.
  std::map<unsigned, int64_t> added_elements;

  void CountArithmetic(Word word, const VectorClass& vector_class, const ResourceUsage& usage,
                       const VectorState& state);
  void CountMemory(Word word, const ResourceUsage& usage, const VectorState& state);
  void CountSpecial(const VectorState& state);
  // So many whole vectors pass between the registers and a unit.
  void CountOperands(unsigned vectors, const VectorState& state);
};

}  // namespace togsim::spike
