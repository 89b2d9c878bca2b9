// Bank-level DRAM that follows the critical channel. Channels are independent and a batch ends with its slowest one, so
// the batch is weighed run by run, and only the requests of the channel that will finish last go through a controller.
#pragma once

#include <vector>

#include "arrivals.h"
#include "channel_loads.h"
#include "controller.h"
#include "dram.h"
#include "stream_skipper.h"

namespace togsim {

class CriticalChannel final : public Dram {
 public:
  explicit CriticalChannel(const DramConfig& config);

  Time Submit(const Batch& batch, Ticket& ticket) override;
  bool Finish(Ticket& ticket, Time limit) override;
  void Drain(Time limit) override;

  // Swaps its controller for another, from which it goes on with all channels level.
  void Exchange(Controller& other);

 private:
  struct Channel {
    // How far this channel's backlog is behind (< 0) the controller's, in the clocks of ChannelLoads.
    double lead = 0;
    // When its data buses would be free if they never idled. No estimate may beat this.
    double bus_free = 0;
  };

  double Backlog(Int clock);
  // Counts the batch's requests by channel, for WeighStream, and says whether they are spread evenly.
  bool CountEven(const Batch& batch);
  std::span<const ChannelLoads::Load> WeighStream(double clocks_per_request);
  // Pushes the channel's requests, but for the first `skip`.
  void Feed(const Batch& batch, const Arrivals& arrivals, Int channel, Int skip, Ticket& ticket);

  double clocks_per_cycle_, bus_clocks_per_request_;
  Int read_latency_;
  AddressMap map_;
  ChannelLoads loads_;
  StreamSkipper skipper_;
  Controller controller_;
  std::vector<Channel> channels_;
  // Estimated load for each request, and for each real clock, in what the controller was last given.
  double load_per_request_ = 0, load_per_clock_ = 1;
  std::vector<Int> counts_;
  std::vector<ChannelLoads::Load> stream_loads_;
};

}  // namespace togsim
