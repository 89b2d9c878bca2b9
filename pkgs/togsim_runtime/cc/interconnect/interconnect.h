// What the memory system knows of the network between the cores and the DRAM channels.
#pragma once

#include <memory>
#include <vector>

#include "pkgs/togsim_runtime/cc/dram/address_map.h"

namespace togsim {

// The flits that each link has carried. It stays empty on a network without links.
using LinkFlits = std::vector<double>;

// Requests to the scratchpads of the other cores in the sender's partition, which get equal shares.
struct PeerBatch {
  Int requests;
  bool write;
  Time first, last;
};

// Batches come in the order in which they leave the cores. Sending one never changes the answer for an earlier one.
class Interconnect {
 public:
  struct Route {
    Time latency;    // to the farthest channel used; at least MinLatency
    Time delivered;  // when the last request has reached its channel; at least `latency` after it left the core
    Time return_latency;
  };

  virtual ~Interconnect() = default;

  // Returns how long one core takes to inject this many requests, with nothing else in the network.
  virtual Time InjectionTime(Int requests) const = 0;
  // No request reaches a channel sooner after it leaves a core. DRAM may run this far ahead of the cores.
  virtual Time MinLatency() const = 0;
  // Carries a batch, whose times are those at which it leaves this core.
  virtual Route Send(const Batch& batch, Int core, LinkFlits& flits) = 0;
  // Returns when the last reply is back.
  virtual Time Exchange(const PeerBatch& batch, Int core, LinkFlits& flits) = 0;
};

// The map must outlive the interconnect.
std::unique_ptr<Interconnect> MakeInterconnect(const MemoryConfig& config, const AddressMap& map);

}  // namespace togsim
