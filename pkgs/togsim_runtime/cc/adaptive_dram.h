// The `fast` model. Following one channel is right while channels behave alike, or a batch is long enough for the
// busiest to end last. Short transfers that scatter over the channels end with the unluckiest, so while a core keeps
// waiting for those, every channel is simulated.
#pragma once

#include "critical_channel.h"
#include "exact_dram.h"

namespace togsim {

class AdaptiveDram final : public Dram {
 public:
  explicit AdaptiveDram(const DramConfig& config) : map_(config), one_(config), all_(config) {}

  Time Submit(const Batch& batch, Ticket& ticket) override;
  bool Finish(Ticket& ticket, Time limit) override;
  void Drain(Time limit) override;

 private:
  bool IsScattered(const Batch& batch) const;
  void FollowAll();
  void FollowOne();

  AddressMap map_;
  CriticalChannel one_;
  ExactDram all_;
  bool following_all_ = false;
  Int scattered_ = -1;  // by how much such transfers have prevailed of late; -1 before a launch's first
};

}  // namespace togsim
