// A network of routers, as in BookSim's anynet. Its nodes are the cores' ports, in order, and then the channels.
// Each link passes one flit a clock, in the order in which the cores send.
#pragma once

#include <map>
#include <vector>

#include "pkgs/togsim_runtime/cc/interconnect/interconnect.h"
#include "pkgs/togsim_runtime/cc/interconnect/routes.h"

namespace togsim {

class RoutedNetwork final : public Interconnect {
 public:
  RoutedNetwork(const InterconnectConfig& config, const AddressMap& map);

  Time InjectionTime(Int requests) const override { return requests * config_.cycles_per_clock / config_.ports; }
  Time MinLatency() const override { return least_clocks_ * config_.cycles_per_clock; }
  Route Send(const Batch& batch, Int core, LinkFlits& flits) override;
  Time Exchange(const PeerBatch& batch, Int core, LinkFlits& flits) override;

 private:
  struct RoundTrip {
    Flow there, back;
  };

  Nodes Ports(Int core) const { return {core * config_.ports, config_.ports}; }
  const RoundTrip& Trip(Int core, Nodes far);
  void Load(const RoundTrip& trip, double requests, bool write);
  Route Pass(Time first, Time last, LinkFlits& flits);

  InterconnectConfig config_;
  const AddressMap& map_;
  Routes routes_;
  Int least_clocks_;
  std::vector<std::map<Int, RoundTrip>> trips_;  // by core, and by the first of the far nodes
  std::vector<Time> link_free_;
  // What the batch that is being sent puts on each link, and its longest latencies.
  std::vector<double> loads_;
  Int there_clocks_ = 0, back_clocks_ = 0;
  std::vector<BlockRun> runs_;
  std::vector<Int> counts_;
};

}  // namespace togsim
