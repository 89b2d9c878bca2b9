// Bank-level DRAM with a controller for every channel. Each has an unbounded FIFO in front of it, so a full queue holds
// up its own channel only.
#pragma once

#include <vector>

#include "controller.h"
#include "dram.h"

namespace togsim {

class ExactDram final : public Dram {
 public:
  explicit ExactDram(const DramConfig& config);

  Time Submit(const Batch& batch, Ticket& ticket) override;
  bool Finish(Ticket& ticket, Time limit) override;
  void Drain(Time limit) override;

  std::span<Controller> controllers() { return controllers_; }

 private:
  struct Request {
    Int stripe, arrival;
    bool write;
  };

  // Returns the clock at which the channel took the last of them, or 0 if it was dealt none.
  Int Flush(Int channel, Ticket& ticket);

  double clocks_per_cycle_;
  AddressMap map_;
  std::vector<Controller> controllers_;
  // Dealt but not yet pushed. Serving one channel for a while is kinder to the host's branch predictor.
  std::vector<std::vector<Request>> dealt_;
};

}  // namespace togsim
