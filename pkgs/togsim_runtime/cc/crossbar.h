// The interconnect: every core's ports reach every channel, and a channel's port passes one request a clock.
#pragma once

#include <span>
#include <vector>

#include "address_map.h"

namespace togsim {

class Crossbar {
 public:
  struct Route {
    Time latency;    // each way, to the farthest channel used
    Time delivered;  // when the last request has passed its channel's port
  };

  // Without `channel_ports` the memory side takes whatever the cores send.
  Crossbar(const CrossbarConfig& config, const AddressMap& map, bool channel_ports);

  // How long one core's ports take to send this many requests.
  Time InjectionTime(Int requests) const { return requests * config_.cycles_per_clock / config_.ports; }

  // The batch's times are those at which it leaves a core of this NUMA group.
  Route Send(const Batch& batch, Int numa_group);

 private:
  CrossbarConfig config_;
  const AddressMap& map_;
  bool channel_ports_;
  std::vector<Time> port_free_;
  std::vector<Int> counts_;
};

}  // namespace togsim
