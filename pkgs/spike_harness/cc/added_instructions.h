// The vector instructions that plug-ins add. Python works out their values, so only their encodings and times are here.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "pkgs/spike_harness/cc/settings.h"
#include "pkgs/spike_harness/cc/vector_state.h"
#include "pkgs/spike_harness/cc/word.h"

namespace togsim::spike {

struct AddedInstruction {
  uint32_t match, mask;
  unsigned sources, element_bytes;
  int64_t latency_cycles, cycles_per_register;

  // The registers of its sources, in order.
  static std::array<unsigned, 3> SourcesOf(Word word) { return {word.rs2(), word.rs1(), word.rd()}; }
};

// One execution, for Python to carry out. Laid out as togsim_spike.native.Request.
struct Request {
  int64_t instruction;
  uint64_t elements;
  uint8_t* result;
  std::array<const uint8_t*, 3> sources;
};

class AddedInstructions {
 public:
  explicit AddedInstructions(const Settings& settings);

  std::optional<unsigned> Find(Word word) const;
  const AddedInstruction& operator[](unsigned number) const { return table_[number]; }
  // Throws a Fault unless the word's registers and the vector type suit the instruction.
  Request Prepare(unsigned number, Word word, const VectorState& state) const;

 private:
  std::vector<AddedInstruction> table_;
};

}  // namespace togsim::spike
