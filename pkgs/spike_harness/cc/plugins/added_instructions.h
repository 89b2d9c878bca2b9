// The vector instructions that plug-ins add. Python computes their values; their encodings and timing are here.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "pkgs/spike_harness/cc/common/fault.h"
#include "pkgs/spike_harness/cc/common/vector_state.h"
#include "pkgs/spike_harness/cc/common/word.h"

namespace togsim::spike {

struct AddedInstruction {
  uint32_t match, mask;
  unsigned sources, element_bytes;
  int64_t latency_cycles, cycles_per_register;

  // The registers of its sources, in order.
  static std::array<unsigned, 3> SourcesOf(Word word) { return {word.rs2(), word.rs1(), word.rd()}; }
};

// The operands of one execution, which Python carries out. The pointers are into the hart's vector registers.
struct AddedInstructionCall {
  int64_t instruction;
  uint64_t elements, operand_bytes;
  unsigned source_count;
  uint8_t* result;
  std::array<const uint8_t*, 3> sources;
};

class AddedInstructions {
 public:
  explicit AddedInstructions(std::vector<AddedInstruction> table) : table_(std::move(table)) {}

  std::optional<unsigned> Find(Word word) const;
  const AddedInstruction& operator[](unsigned number) const { return table_[number]; }
  // Throws a Fault unless the word's registers and the vector type suit the instruction.
  AddedInstructionCall Prepare(unsigned number, Word word, const VectorState& state) const;

 private:
  std::vector<AddedInstruction> table_;
};

}  // namespace togsim::spike
