#include "pkgs/spike_harness/cc/plugins/added_instructions.h"

namespace togsim::spike {

std::optional<unsigned> AddedInstructions::Find(Word word) const {
  for (unsigned i = 0; i < table_.size(); ++i) {
    if ((word.bits & table_[i].mask) == table_[i].match) return i;
  }
  return {};
}

AddedInstructionCall AddedInstructions::Prepare(unsigned number, Word word, const VectorState& state) const {
  const AddedInstruction& added = table_[number];
  if (!state.legal_config || state.element_bytes != added.element_bytes) {
    Fail("the added instruction %#010x needs a legal vtype with SEW %u", word.bits, 8 * added.element_bytes);
  }
  const auto group = [&](unsigned first) {
    if (!state.IsGroup(first, added.element_bytes)) Fail("v%u does not start a register group at this LMUL", first);
    return state.Register(first);
  };
  AddedInstructionCall call{number, state.vl, state.vl * added.element_bytes, added.sources, group(word.rd()), {}};
  for (unsigned i = 0; i < added.sources; ++i) call.sources[i] = group(AddedInstruction::SourcesOf(word)[i]);
  return call;
}

}  // namespace togsim::spike
