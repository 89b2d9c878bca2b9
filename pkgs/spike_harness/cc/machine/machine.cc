#include "pkgs/spike_harness/cc/machine/machine.h"

#include <xmmintrin.h>

namespace togsim::spike {
namespace {

// The caller's thread may flush denormals to zero, as PyTorch can ask of it.
class ScopedIeeeFloatMode {
 public:
  ScopedIeeeFloatMode() { _mm_setcsr(_MM_MASK_MASK); }
  ~ScopedIeeeFloatMode() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
};

bool MovesOneElement(std::string_view mnemonic) {
  return mnemonic == "vmv_x_s" || mnemonic == "vmv_s_x" || mnemonic == "vfmv_f_s" || mnemonic == "vfmv_s_f";
}

}  // namespace

Machine::Machine(const MachineConfig& config, SimdLevel simd_level)
    : simd_level_(simd_level),
      hart_(config.hart),
      extension_(config.array, config.array_count, hart_, simd_level),
      fast_path_(hart_, simd_level),
      added_(config.added),
      poison_(config.poison) {}

void Machine::Start(const Image& image, uint64_t entry, std::span<const uint64_t> arguments,
                    std::span<const Region> dram, bool record_offsets) {
  pc_ = kReturnAddress;
  pending_call_.reset();
  hart_.Load(image);
  hart_.PoisonStorage(poison_);
  hart_.PrepareCall(arguments, kPoison);
  extension_.BeginKernel(dram, record_offsets);
  decoded_.assign(hart_.instruction_count(), {});
  pc_ = entry;
}

Machine::DecodedInstruction Machine::Decode(uint64_t pc) {
  const FetchedInstruction fetched = hart_.Fetch(pc);
  const Word word = fetched.word;
  if (!word.is_vector_arithmetic() && !word.is_vector_memory()) return {fetched, nullptr, added_.Find(word)};
  const auto [place, fresh] = vector_ops_.try_emplace(word.bits);
  if (fresh && simd_level_ != SimdLevel::kReference) place->second.fast = FindFastOp(word);
  return {fetched, &place->second};
}

bool Machine::Resume(std::chrono::milliseconds slice) {
  constexpr unsigned kInstructionsPerDeadlineCheck = 256;
  const ScopedIeeeFloatMode float_mode;
  pending_call_.reset();
  const auto deadline = std::chrono::steady_clock::now() + slice;
  for (unsigned count = 1; pc_ != kReturnAddress; ++count) {
    if (count % kInstructionsPerDeadlineCheck == 0 && std::chrono::steady_clock::now() > deadline) return false;
    DecodedInstruction& decoded = decoded_[hart_.InstructionIndex(pc_)];
    if (!decoded.fetched.handler) decoded = Decode(pc_);
    if (decoded.vector) {
      if (fast_path_.Run(decoded.vector->fast)) {
        pc_ += 4;
        continue;
      }
      ++decoded.vector->fallbacks;
    } else if (decoded.added) {
      pending_call_ = added_.Prepare(*decoded.added, decoded.fetched.word, VectorStateOf(hart_.processor()));
      pc_ += 4;
      return false;
    } else if (decoded.fetched.word.marks_value()) {
      extension_.Record(hart_.state().XPR[decoded.fetched.word.rs1()]);
    }
    pc_ = hart_.Execute(decoded.fetched, pc_);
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
