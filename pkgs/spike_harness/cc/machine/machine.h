// A core that runs kernels for their values.
#pragma once

#include <chrono>
#include <map>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "pkgs/spike_harness/cc/hart/hart.h"
#include "pkgs/spike_harness/cc/machine/extension.h"
#include "pkgs/spike_harness/cc/plugins/added_instructions.h"
#include "pkgs/spike_harness/cc/vector/fast_path.h"

namespace togsim::spike {

struct MachineConfig {
  HartConfig hart;
  ArrayConfig array;
  int64_t array_count;
  std::vector<AddedInstruction> added;
  // Its low 32 bits fill the scratchpad and the vector registers before each kernel.
  uint64_t poison;
};

class Machine {
 public:
  Machine(const MachineConfig& config, SimdLevel simd_level);

  // Forgets any earlier kernel. The bytes of the regions must outlive the run.
  void Start(const Image& image, uint64_t entry, std::span<const uint64_t> arguments, std::span<const Region> dram,
             bool record_offsets = false);
  // Runs for about `slice` of host time, and returns whether the kernel has returned. Throws a Fault or an IndexTrap.
  // It stops early at an added instruction. The caller must then execute `pending_call` before it resumes.
  bool Resume(std::chrono::milliseconds slice);

  const AddedInstructionCall* pending_call() const { return pending_call_ ? &*pending_call_ : nullptr; }
  uint64_t pc() const { return pc_; }
  // The element offsets of the indirect transfers so far, in order, if the kernel was started to record them.
  std::span<const int64_t> offsets() const { return extension_.offsets(); }
  // The bytes that all kernels' transfers have moved to or from DRAM.
  int64_t dram_bytes() const { return extension_.dram_bytes(); }
  // Counts the runs of each vector instruction on Spike's own handler. Those that move one element are left out.
  std::map<std::string_view, uint64_t> Fallbacks() const;

 private:
  struct VectorOp {
    FastOp fast;
    uint64_t fallbacks = 0;
  };
  struct DecodedInstruction {
    FetchedInstruction fetched;
    VectorOp* vector = nullptr;
    std::optional<unsigned> added = {};
  };

  DecodedInstruction Decode(uint64_t pc);

  SimdLevel simd_level_;
  Hart hart_;
  NpuExtension extension_;
  FastPath fast_path_;
  AddedInstructions added_;
  std::optional<AddedInstructionCall> pending_call_;
  uint64_t poison_;
  // This cache is keyed by instruction word, and kept from kernel to kernel.
  std::unordered_map<uint32_t, VectorOp> vector_ops_;
  // This cache is indexed by address, and filled as the kernel runs. Text cannot be written, so they never go stale.
  std::vector<DecodedInstruction> decoded_;
  uint64_t pc_ = kReturnAddress;
};

}  // namespace togsim::spike
