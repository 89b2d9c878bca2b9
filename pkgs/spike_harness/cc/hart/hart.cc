#include "pkgs/spike_harness/cc/hart/hart.h"

#include <riscv/disasm.h>
#include <riscv/mmu.h>

#include <cstring>
#include <mutex>

#include "pkgs/spike_harness/cc/common/fault.h"

namespace togsim::spike {
namespace {

constexpr char kIsa[] = "rv64imfdv_zicsr_zfh_zfbfmin_zvfh_zvfbfmin";
constexpr size_t kArgumentRegisters = 8;

// Kernels run in machine mode, but may do only what user code does.
bool IsPrivileged(Word word) {
  if (word.opcode() != kSystem || word.bits == MATCH_EBREAK) return false;
  const unsigned csr = word.csr();
  return word.funct3() == 0 || !((csr >= CSR_FFLAGS && csr <= CSR_VCSR) || (csr >= CSR_VL && csr <= CSR_VLENB));
}

}  // namespace

VectorState VectorStateOf(const processor_t& processor) {
  const vectorUnit_t& unit = processor.VU;
  return {.registers = static_cast<uint8_t*>(unit.reg_file),
          .register_bytes = unit.vlenb,
          .vl = unit.vl->basic_csr_t::read(),
          .vlmax = unit.vlmax,
          .element_bytes = static_cast<unsigned>(unit.vsew / 8),
          .legal_config = !unit.vill && unit.vstart->basic_csr_t::read() == 0};
}

Hart::Hart(const HartConfig& config) : memory_(config.spad_bytes) {
  debug_mmu = nullptr;
  config_.isa = kIsa;
  config_.priv = "M";
  config_.pmpregions = 0;
  config_.trigger_count = 0;
  {
    // Spike does not promise that two processors can be built at once.
    static std::mutex construction;
    const std::lock_guard lock(construction);
    processor_ = std::make_unique<processor_t>(kIsa, config_.priv, &config_, static_cast<simif_t*>(this), 0, false,
                                               nullptr, log_);
  }
  harts_[0] = processor_.get();
  state_ = processor_->get_state();
  processor_->put_csr(CSR_MSTATUS, MSTATUS_FS | MSTATUS_VS);

  // An ISA string cannot name a VLEN above 4,096.
  vectorUnit_t& unit = processor_->VU;
  unit.VLEN = config.vlen_bits;
  unit.vlenb = unit.VLEN / 8;
  unit.reset();
  // Host vectors that straddle cache lines run at half speed.
  void* aligned = std::aligned_alloc(64, kRegisters * unit.vlenb);
  if (!aligned) throw std::bad_alloc();
  std::free(unit.reg_file);
  unit.reg_file = aligned;
}

void Hart::Load(const Image& image) {
  memory_.Load(image);
  stack_top_ = image.stack_top;
  processor_->get_mmu()->flush_tlb();
}

void Hart::PoisonStorage(uint64_t pattern) {
  memory_.PoisonScratchpad(pattern);
  Poison(processor_->VU.reg_file, kRegisters * processor_->VU.vlenb, pattern);
}

void Hart::PrepareCall(std::span<const uint64_t> arguments, uint64_t register_fill) {
  for (unsigned i = 0; i < kRegisters; ++i) {
    state_->XPR.write(i, register_fill);
    state_->FPR.write(i, {{kPoison, UINT64_MAX}});
  }
  processor_->put_csr(CSR_FCSR, 0);
  processor_->put_csr(CSR_VCSR, 0);
  // An illegal vtype, so that no kernel inherits the last one's.
  processor_->VU.set_vl(0, 0, 0, UINT64_MAX);

  const size_t in_registers = std::min(arguments.size(), kArgumentRegisters);
  for (size_t i = 0; i < in_registers; ++i) state_->XPR.write(X_A0 + i, arguments[i]);
  const auto on_stack = arguments.subspan(in_registers);
  const uint64_t sp = (stack_top_ - on_stack.size_bytes()) & ~uint64_t{15};
  if (!memory_.scratchpad().Holds(sp, on_stack.size_bytes())) {
    Fail("its stack is too small for %zu arguments", arguments.size());
  }
  if (!on_stack.empty()) std::memcpy(memory_.scratchpad().At(sp), on_stack.data(), on_stack.size_bytes());
  state_->XPR.write(X_SP, sp);
  state_->XPR.write(X_RA, kReturnAddress);
}

FetchedInstruction Hart::Fetch(uint64_t pc) {
  if (!memory_.IsText(pc, 4)) FailToFetch(pc);
  Word word;
  std::memcpy(&word.bits, memory_.Find(pc, 4, false), 4);
  if (insn_length(word.bits) != 4 || IsPrivileged(word)) return {word, illegal_instruction};
  return {word, processor_->get_mmu()->load_insn(pc).func};
}

std::string Hart::Disassemble(Word word) const { return processor_->get_disassembler()->disassemble(word.bits); }

void Hart::FailToFetch(uint64_t pc) { Fail("it jumps to %#lx, where there is no instruction", pc); }

void Hart::ThrowForTrap(trap_t& trap, Word word) const {
  const uint64_t address = trap.get_tval();
  const auto argument = [&](int index) { return static_cast<int64_t>(state_->XPR[X_A0 + index]); };
  switch (trap.cause()) {
    case CAUSE_BREAKPOINT:
      throw IndexTrap{argument(0), argument(1), argument(2)};
    case CAUSE_ILLEGAL_INSTRUCTION:
      Fail("illegal instruction %#010x (%s)", word.bits, Disassemble(word).c_str());
    case CAUSE_MISALIGNED_FETCH:
      FailToFetch(address);
    case CAUSE_MISALIGNED_LOAD:
    case CAUSE_MISALIGNED_STORE:
      Fail("misaligned access to %#lx", address);
    case CAUSE_LOAD_ACCESS:
    case CAUSE_STORE_ACCESS: {
      const bool store = trap.cause() == CAUSE_STORE_ACCESS;
      if (store && memory_.Find(address, 1, false) && !memory_.Find(address, 1, true)) {
        Fail("store to %#lx, in the kernel's read-only code or constants", address);
      }
      Fail("%s %#lx, outside the kernel's image and its scratchpad [%#lx, %#lx)%s", store ? "store to" : "load from",
           address, isa::kSpadBase, isa::kSpadBase + memory_.scratchpad().size,
           state_->XPR[X_SP] < isa::kSpadBase ? "; the stack has overflowed" : "");
    }
    default:
      Fail("%s", trap.name().c_str());
  }
}

// Spike caches whatever page this returns. So only whole pages of scratchpad are given, and every other access is
// checked to the byte, as if it were to a device.
char* Hart::addr_to_mem(reg_t address) {
  const Region& scratchpad = memory_.scratchpad();
  return scratchpad.Holds(address & ~(PGSIZE - 1), PGSIZE) ? reinterpret_cast<char*>(scratchpad.At(address)) : nullptr;
}

bool Hart::mmio_load(reg_t address, size_t bytes, uint8_t* data) {
  const uint8_t* source = memory_.Find(address, bytes, false);
  if (source) std::memcpy(data, source, bytes);
  return source != nullptr;
}

bool Hart::mmio_store(reg_t address, size_t bytes, const uint8_t* data) {
  uint8_t* destination = memory_.Find(address, bytes, true);
  if (destination) std::memcpy(destination, data, bytes);
  return destination != nullptr;
}

}  // namespace togsim::spike
