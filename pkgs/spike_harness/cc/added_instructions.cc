#include "pkgs/spike_harness/cc/added_instructions.h"

namespace togsim::spike {

AddedInstructions::AddedInstructions(const Settings& settings) {
  for (int64_t i = 0; i < settings["added_instructions"]; ++i) {
    const auto field = [&](const char* name) {
      char key[64];
      std::snprintf(key, sizeof key, "added%ld_%s", i, name);
      return static_cast<uint32_t>(settings[key]);
    };
    table_.push_back({field("match"), field("mask"), field("sources"), field("element_bytes"), field("latency_cycles"),
                      field("cycles_per_register")});
  }
}

std::optional<unsigned> AddedInstructions::Find(Word word) const {
  for (unsigned i = 0; i < table_.size(); ++i) {
    if ((word.bits & table_[i].mask) == table_[i].match) return i;
  }
  return {};
}

Request AddedInstructions::Prepare(unsigned number, Word word, const VectorState& state) const {
  const AddedInstruction& added = table_[number];
  if (!state.ordinary || state.element_bytes != added.element_bytes) {
    Fail("the added instruction %#010x needs a legal vtype with SEW %u", word.bits, 8 * added.element_bytes);
  }
  const auto group = [&](unsigned first) {
    if (!state.IsGroup(first, added.element_bytes)) Fail("v%u does not start a register group at this LMUL", first);
    return state.Register(first);
  };
  Request request{number, state.vl, group(word.rd()), {}};
  for (unsigned i = 0; i < added.sources; ++i) request.sources[i] = group(AddedInstruction::SourcesOf(word)[i]);
  return request;
}

}  // namespace togsim::spike
