// What the memory system knows of the network between the cores and the DRAM channels.
#pragma once

#include <memory>

#include "pkgs/togsim_runtime/cc/dram/address_map.h"

namespace togsim {

// Batches come in the order in which they leave the cores. Sending one never changes the answer for an earlier one.
class Interconnect {
 public:
  struct Route {
    Time latency;    // each way, to the farthest channel used; at least MinLatency
    Time delivered;  // when the last request has reached its channel; at least `latency` after it left the core
  };

  virtual ~Interconnect() = default;

  // Returns how long one core takes to inject this many requests, with nothing else in the network.
  virtual Time InjectionTime(Int requests) const = 0;
  // No request reaches a channel sooner after it leaves a core. DRAM may run this far ahead of the cores.
  virtual Time MinLatency() const = 0;
  // Carries a batch, whose times are those at which it leaves a core of this NUMA group.
  virtual Route Send(const Batch& batch, Int numa_group) = 0;
};

// The map must outlive the interconnect.
std::unique_ptr<Interconnect> MakeInterconnect(const MemoryConfig& config, const AddressMap& map);

}  // namespace togsim
