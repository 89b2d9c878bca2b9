// Bank-level DRAM with a controller for every channel. Each has an unbounded FIFO in front of it, so a full queue holds
// up its own channel only.
#pragma once

#include <vector>

#include "pkgs/togsim_runtime/cc/dram/controller.h"
#include "pkgs/togsim_runtime/cc/dram/dram.h"

namespace togsim {

class ExactDram final : public Dram {
 public:
  explicit ExactDram(const DramConfig& config);

  Time Submit(const Batch& batch, CompletionToken& token) override;
  bool Finish(CompletionToken& token, Time limit) override;
  void Drain(Time limit) override;

  std::span<Controller> controllers() { return controllers_; }

 private:
  struct Request {
    Int stripe, arrival;
    bool write;
  };

  // Returns the clock at which the channel took the last of them, or 0 if it had none pending.
  Int Flush(Int channel, CompletionToken& token);

  double clocks_per_cycle_;
  AddressMap map_;
  std::vector<Controller> controllers_;
  // Each channel's requests that are not yet pushed. Serving one channel at a time helps the host's branch predictor.
  std::vector<std::vector<Request>> pending_;
};

}  // namespace togsim
