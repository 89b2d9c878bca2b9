// One Spike processor and its memory, stepped an instruction at a time.
#pragma once

#include <riscv/processor.h>
#include <riscv/simif.h>

#include <map>
#include <memory>
#include <span>
#include <sstream>
#include <string>

#include "pkgs/spike_harness/cc/memory.h"
#include "pkgs/spike_harness/cc/settings.h"
#include "pkgs/spike_harness/cc/vector_state.h"
#include "pkgs/spike_harness/cc/word.h"

namespace togsim::spike {

// Where a called function returns to. Nothing is mapped there.
inline constexpr uint64_t kReturnAddress = 0x1000;

// An instruction, with the handler that Spike's decoder chose for it.
struct Fetched {
  Word word{0};
  insn_func_t handler = nullptr;
};

VectorState VectorStateOf(const processor_t& processor);

class Hart : private simif_t {
 public:
  explicit Hart(const Settings& settings);

  // Makes the image the core's memory.
  void Load(const Image& image);
  // Sets up a call by the standard convention. Every other integer register is `background`.
  void PrepareCall(std::span<const uint64_t> arguments, uint64_t background);
  void PoisonStorage(uint64_t pattern = kPoison);

  // A number below `instruction_count` for each address in the text.
  size_t InstructionIndex(uint64_t pc) const {
    const uint64_t offset = pc - memory_.text_start();
    if (offset >= memory_.text_bytes() || offset % 4 != 0) FailToFetch(pc);
    return offset / 4;
  }
  size_t instruction_count() const { return (memory_.text_bytes() + 3) / 4; }
  Fetched Fetch(uint64_t pc);

  // Returns the next pc. A trap is thrown, as a Fault or an IndexTrap.
  uint64_t Execute(const Fetched& instruction, uint64_t pc) {
    // Spike asks its own loop to settle the counters before a CSR access; a kernel cannot read them.
    state_->serialized = true;
    try {
      const uint64_t next = instruction.handler(processor_.get(), instruction.word.bits, pc);
      // An odd result is no address: it says that the handler stored the pc itself.
      return next % 2 == 0 ? next : state_->pc;
    } catch (trap_t& trap) {
      Explain(trap, instruction.word);
    }
  }

  std::string Disassemble(Word word) const;
  processor_t& processor() { return *processor_; }
  state_t& state() { return *state_; }
  CoreMemory& memory() { return memory_; }

 private:
  [[noreturn]] static void FailToFetch(uint64_t pc);
  [[noreturn]] void Explain(trap_t& trap, Word word) const;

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
