// One Spike processor and its memory, stepped an instruction at a time.
#pragma once

#include <riscv/processor.h>
#include <riscv/simif.h>

#include <map>
#include <memory>
#include <span>
#include <sstream>
#include <string>

#include "pkgs/spike_harness/cc/common/fault.h"
#include "pkgs/spike_harness/cc/common/memory.h"
#include "pkgs/spike_harness/cc/common/vector_state.h"
#include "pkgs/spike_harness/cc/common/word.h"

namespace togsim::spike {

// A called function returns to this address, where nothing is mapped.
inline constexpr uint64_t kReturnAddress = 0x1000;

// An instruction, with the handler that Spike's decoder chose for it.
struct FetchedInstruction {
  Word word{0};
  insn_func_t handler = nullptr;
};

VectorState VectorStateOf(const processor_t& processor);

struct HartConfig {
  int64_t vlen_bits, spad_bytes;
};

class Hart : private simif_t {
 public:
  explicit Hart(const HartConfig& config);

  // Makes the image the core's memory.
  void Load(const Image& image);
  // Sets up a call by the standard convention. Every other integer register is `register_fill`.
  void PrepareCall(std::span<const uint64_t> arguments, uint64_t register_fill);
  void PoisonStorage(uint64_t pattern = kPoison);

  // Returns the number of the instruction at `pc`, which is below `instruction_count`.
  size_t InstructionIndex(uint64_t pc) const {
    const uint64_t offset = pc - memory_.text_start();
    if (offset >= memory_.text_bytes() || offset % 4 != 0) FailToFetch(pc);
    return offset / 4;
  }
  size_t instruction_count() const { return (memory_.text_bytes() + 3) / 4; }
  FetchedInstruction Fetch(uint64_t pc);

  // Returns the next pc. A trap is thrown, as a Fault or an IndexTrap.
  uint64_t Execute(const FetchedInstruction& instruction, uint64_t pc) {
    // Spike asks its own loop to settle the counters before a CSR access; a kernel cannot read them.
    state_->serialized = true;
    try {
      const uint64_t next = instruction.handler(processor_.get(), instruction.word.bits, pc);
      // An odd result is no address: it says that the handler stored the pc itself.
      return next % 2 == 0 ? next : state_->pc;
    } catch (trap_t& trap) {
      ThrowForTrap(trap, instruction.word);
    }
  }

  std::string Disassemble(Word word) const;
  processor_t& processor() { return *processor_; }
  state_t& state() { return *state_; }
  CoreMemory& memory() { return memory_; }

 private:
  [[noreturn]] static void FailToFetch(uint64_t pc);
  [[noreturn]] void ThrowForTrap(trap_t& trap, Word word) const;

  char* addr_to_mem(reg_t address) override;
  bool mmio_load(reg_t address, size_t bytes, uint8_t* data) override;
  bool mmio_store(reg_t address, size_t bytes, const uint8_t* data) override;
  void proc_reset(unsigned) override {}
  const cfg_t& get_cfg() const override { return config_; }
  const std::map<size_t, processor_t*>& get_harts() const override { return harts_; }
  const char* get_symbol(uint64_t) override { return nullptr; }

  cfg_t config_;
  CoreMemory memory_;
  uint64_t stack_top_ = 0;
  std::ostringstream log_;
  std::map<size_t, processor_t*> harts_;
  std::unique_ptr<processor_t> processor_;
  state_t* state_;
};

}  // namespace togsim::spike
