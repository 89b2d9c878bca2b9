// Bank-level DRAM that follows the critical channel. Channels are independent and a batch ends with its slowest one, so
// the load is estimated per run, and only the requests of the channel that will finish last go through a controller.
#pragma once

#include <vector>

#include "pkgs/togsim_runtime/cc/dram/arrivals.h"
#include "pkgs/togsim_runtime/cc/dram/channel_loads.h"
#include "pkgs/togsim_runtime/cc/dram/controller.h"
#include "pkgs/togsim_runtime/cc/dram/dram.h"
#include "pkgs/togsim_runtime/cc/dram/stream_skipper.h"

namespace togsim {

class CriticalChannel final : public Dram {
 public:
  explicit CriticalChannel(const DramConfig& config);

  Time Submit(const Batch& batch, CompletionToken& token) override;
  bool Finish(CompletionToken& token, Time limit) override;
  void Drain(Time limit) override;

  // Swaps its controller for another, and continues with no channel ahead of the rest.
  void SwapController(Controller& other);

 private:
  struct Channel {
    // How far this channel's backlog is behind (< 0) the controller's, in the clocks of ChannelLoads.
    double lead = 0;
    // When its data buses would be free if they never idled. No estimate may beat this.
    double bus_free = 0;
  };

  double Backlog(Int clock);
  // Counts the batch's requests by channel, for EstimateStream, and returns whether they are spread evenly.
  bool IsEvenlySpread(const Batch& batch);
  std::span<const ChannelLoads::Load> EstimateStream(double clocks_per_request);
  // Pushes the channel's requests, except the first `skip`.
  void Feed(const Batch& batch, const Arrivals& arrivals, Int channel, Int skip, CompletionToken& token);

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
