// A core that runs kernels for their values.
#pragma once

#include <chrono>
#include <map>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "pkgs/spike_harness/cc/added_instructions.h"
#include "pkgs/spike_harness/cc/extension.h"
#include "pkgs/spike_harness/cc/hart.h"
#include "pkgs/spike_harness/cc/tuned_unit.h"

namespace togsim::spike {

// Runs tuned handlers on a hart's registers.
class TunedPath {
 public:
  TunedPath(Hart& hart, Tuning tuning) : hart_(hart), tuning_(tuning) {}

  // False if the instruction is left to Spike.
  bool Run(const TunedOp& op);

 private:
  Hart& hart_;
  Tuning tuning_;
  AlignedBytes staging_{kMaxGroupBytes}, flags_{kMaxGroupBytes};
};

class Machine {
 public:
  Machine(const Settings& settings, Tuning tuning);

  // Forgets any earlier kernel. The bytes of the regions must outlive the run.
  void Start(const Image& image, uint64_t entry, std::span<const uint64_t> arguments, std::span<const Region> dram,
             bool record_offsets = false);
  // Runs for about so long, and says whether the kernel has returned. Throws a Fault or an IndexTrap.
  // It stops early at an added instruction, whose `request` the caller must carry out before it resumes.
  bool Resume(std::chrono::milliseconds slice);

  const Request* request() const { return request_ ? &*request_ : nullptr; }
  uint64_t pc() const { return pc_; }
  // The element offsets of the indirect transfers so far, in order, if the kernel was started to record them.
  std::span<const int64_t> offsets() const { return extension_.offsets(); }
  // How often each vector instruction has run on Spike's handler, apart from those that take constant time there.
  std::map<std::string_view, uint64_t> Fallbacks() const;

 private:
  struct VectorOp {
    TunedOp tuned;
    uint64_t fallbacks = 0;
  };
  struct Step {
    Fetched fetched;
    VectorOp* vector = nullptr;
    std::optional<unsigned> added = {};
  };

  Step Decode(uint64_t pc);

  Tuning tuning_;
  Hart hart_;
  NpuExtension extension_;
  TunedPath tuned_path_;
  AddedInstructions added_;
  std::optional<Request> request_;
  uint64_t poison_;
  // By instruction word, and kept from kernel to kernel.
  std::unordered_map<uint32_t, VectorOp> vector_ops_;
  // By address, filled in as the kernel reaches them. Text cannot be written, so they never go stale.
  std::vector<Step> steps_;
  uint64_t pc_ = kReturnAddress;
};

}  // namespace togsim::spike
