// A crossbar: every core's ports reach every channel, and a channel's port passes one request a clock.
#pragma once

#include <vector>

#include "pkgs/togsim_runtime/cc/interconnect/interconnect.h"

namespace togsim {

class Crossbar final : public Interconnect {
 public:
  // Without `channel_ports` the memory side takes whatever the cores send.
  Crossbar(const InterconnectConfig& config, const AddressMap& map, bool channel_ports);

  Time InjectionTime(Int requests) const override { return requests * config_.cycles_per_clock / config_.ports; }
  Time MinLatency() const override { return config_.latency_clocks * config_.cycles_per_clock; }
  Route Send(const Batch& batch, Int core, LinkFlits& flits) override;
  Time Exchange(const PeerBatch& batch, Int, LinkFlits&) override { return batch.last + 2 * MinLatency(); }

 private:
  InterconnectConfig config_;
  const AddressMap& map_;
  bool channel_ports_;
  std::vector<Time> port_free_;
  std::vector<Int> counts_;
};

}  // namespace togsim
