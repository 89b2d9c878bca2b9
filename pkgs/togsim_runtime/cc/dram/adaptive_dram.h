// The `fast` model. Simulating one channel is accurate while channels behave alike, or a batch is long enough for the
// busiest to end last. Short transfers that scatter over the channels end with the slowest, so while a core keeps
// waiting for those, every channel is simulated.
#pragma once

#include "pkgs/togsim_runtime/cc/dram/critical_channel.h"
#include "pkgs/togsim_runtime/cc/dram/exact_dram.h"

namespace togsim {

class AdaptiveDram final : public Dram {
 public:
  explicit AdaptiveDram(const DramConfig& config) : map_(config), critical_(config), exact_(config) {}

  Time Submit(const Batch& batch, CompletionToken& token) override;
  bool Finish(CompletionToken& token, Time limit) override;
  void Drain(Time limit) override;

 private:
  bool IsScattered(const Batch& batch) const;
  void SimulateAllChannels();
  void SimulateCriticalChannel();

  AddressMap map_;
  CriticalChannel critical_;
  ExactDram exact_;
  bool simulating_all_ = false;
  Int scattered_ = -1;  // a saturating counter of recent scattered transfers; -1 before a launch's first
};

}  // namespace togsim
