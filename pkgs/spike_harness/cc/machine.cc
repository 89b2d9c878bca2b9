#include "pkgs/spike_harness/cc/machine.h"

#include <xmmintrin.h>

namespace togsim::spike {
namespace {

// The caller's thread may flush denormals to zero, as PyTorch can ask of it.
class StandardFloats {
 public:
  StandardFloats() { _mm_setcsr(_MM_MASK_MASK); }
  ~StandardFloats() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
};

bool MovesOneElement(std::string_view mnemonic) {
  return mnemonic == "vmv_x_s" || mnemonic == "vmv_s_x" || mnemonic == "vfmv_f_s" || mnemonic == "vfmv_s_f";
}

}  // namespace

bool TunedPath::Run(const TunedOp& op) {
  const VectorState vectors = VectorStateOf(hart_.processor());
  if (!op.handler) return false;
  const bool ignores_vtype = op.word.is_vector_memory() && op.word.addressing() == Addressing::kWholeRegisters;
  if (ignores_vtype ? hart_.processor().VU.vstart->read() != 0 : !vectors.ordinary || vectors.vl == 0) return false;
  state_t& state = hart_.state();
  const TunedUnit unit{vectors,
                       const_cast<uint64_t*>(&state.XPR[0]),
                       state.FPR[op.word.rs1()].v[0],
                       static_cast<unsigned>(state.frm->read()),
                       &hart_.memory(),
                       tuning_,
                       staging_.get(),
                       flags_.get()};
  return op.handler(op, unit);
}

Machine::Machine(const Settings& settings, Tuning tuning)
    : tuning_(tuning),
      hart_(settings),
      extension_(settings, hart_, tuning),
      tuned_path_(hart_, tuning),
      added_(settings),
      poison_(settings["poison"] < 0 ? kPoison : settings["poison"]) {}

void Machine::Start(const Image& image, uint64_t entry, std::span<const uint64_t> arguments,
                    std::span<const Region> dram, bool record_offsets) {
  hart_.Load(image);
  hart_.PoisonStorage(poison_);
  hart_.PrepareCall(arguments, kPoison);
  extension_.BeginKernel(dram, record_offsets);
  steps_.assign(hart_.instruction_count(), {});
  pc_ = entry;
}

Machine::Step Machine::Decode(uint64_t pc) {
  const Fetched fetched = hart_.Fetch(pc);
  const Word word = fetched.word;
  if (!word.is_vector_arithmetic() && !word.is_vector_memory()) return {fetched, nullptr, added_.Find(word)};
  const auto [place, fresh] = vector_ops_.try_emplace(word.bits);
  if (fresh && tuning_ != Tuning::kReference) place->second.tuned = FindTunedOp(word);
  return {fetched, &place->second};
}

bool Machine::Resume(std::chrono::milliseconds slice) {
  constexpr unsigned kStepsBetweenClocks = 256;
  const StandardFloats standard_floats;
  request_.reset();
  const auto deadline = std::chrono::steady_clock::now() + slice;
  for (unsigned count = 1; pc_ != kReturnAddress; ++count) {
    if (count % kStepsBetweenClocks == 0 && std::chrono::steady_clock::now() > deadline) return false;
    Step& step = steps_[hart_.InstructionIndex(pc_)];
    if (!step.fetched.handler) step = Decode(pc_);
    if (step.vector) {
      if (tuned_path_.Run(step.vector->tuned)) {
        pc_ += 4;
        continue;
      }
      ++step.vector->fallbacks;
    } else if (step.added) {
      request_ = added_.Prepare(*step.added, step.fetched.word, VectorStateOf(hart_.processor()));
      pc_ += 4;
      return false;
    }
    pc_ = hart_.Execute(step.fetched, pc_);
  }
  extension_.EndKernel();
  return true;
}

std::map<std::string_view, uint64_t> Machine::Fallbacks() const {
  std::map<std::string_view, uint64_t> counts;
  for (const auto& [bits, op] : vector_ops_) {
    if (op.fallbacks == 0) continue;
    const std::string_view mnemonic = VectorMnemonic({bits});
    if (!mnemonic.empty() && !MovesOneElement(mnemonic)) counts[mnemonic] += op.fallbacks;
  }
  return counts;
}

}  // namespace togsim::spike
