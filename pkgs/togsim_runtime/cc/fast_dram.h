// Bank-level DRAM that follows the critical channel. Channels are independent and a batch ends with its slowest one, so
// the batch is weighed run by run, and only the requests of the channel that will finish last go through a controller.
#pragma once

#include <vector>

#include "arrivals.h"
#include "channel_loads.h"
#include "controller.h"
#include "dram.h"

namespace togsim {

class FastDram final : public Dram {
 public:
  explicit FastDram(const DramConfig& config);

  Int Submit(const Batch& batch) override;
  Time Finish(Int ticket) override;
  Drained Drain() override;

 private:
  struct Channel {
    // How far this channel's backlog is behind (< 0) the controller's, in the clocks of ChannelLoads.
    double lead = 0;
    // When its data buses would be free if they never idled. No estimate may beat this.
    double bus_free = 0;
  };

  double Backlog(Int clock);
  // Pushes the channel's requests, but for the first `skip`.
  void Feed(const Batch& batch, const Arrivals& arrivals, Int channel, Int skip, Int ticket);

  double clocks_per_cycle_, bus_clocks_per_request_;
  Int read_latency_;
  AddressMap map_;
  ChannelLoads loads_;
  Ledger ledger_;
  Controller controller_;
  std::vector<Channel> channels_;
  // Estimated load for each request, and for each real clock, in what the controller was last given.
  double load_per_request_ = 0, load_per_clock_ = 1;
  Int requests_ = 0;
};

}  // namespace togsim
