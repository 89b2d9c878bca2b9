#include "pkgs/spike_harness/cc/vector/fast_path.h"

namespace togsim::spike {

bool FastPath::Run(const FastOp& op) {
  const VectorState vectors = VectorStateOf(hart_.processor());
  if (!op.handler) return false;
  const bool ignores_vtype = op.word.is_vector_memory() && op.word.addressing() == Addressing::kWholeRegisters;
  if (ignores_vtype ? hart_.processor().VU.vstart->read() != 0 : !vectors.legal_config || vectors.vl == 0) return false;
  state_t& state = hart_.state();
  const HandlerContext context{vectors,
                               const_cast<uint64_t*>(&state.XPR[0]),
                               state.FPR[op.word.rs1()].v[0],
                               static_cast<unsigned>(state.frm->read()),
                               &hart_.memory(),
                               simd_level_,
                               staging_.get(),
                               flags_.get()};
  return op.handler(op, context);
}

}  // namespace togsim::spike
