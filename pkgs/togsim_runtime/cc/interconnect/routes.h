// The routes of a network of routers: every path of least latency, with the traffic split evenly wherever they fork.
#pragma once

#include <vector>

#include "pkgs/togsim_runtime/cc/common/config.h"

namespace togsim {

// Consecutive nodes, such as a core's ports.
struct Nodes {
  Int first, count;
};

// What one packet does on average, between any node of one set and any of another.
struct Flow {
  struct Share {
    Int link;
    double packets;
  };
  std::vector<Share> shares;
  Int clocks = 0;  // between the farthest two
};

class Routes {
 public:
  // Every node must be able to reach every other.
  explicit Routes(std::vector<Link> links);

  Int Clocks(Int from, Int to) { return DistancesTo(to)[from]; }
  Flow Between(Nodes from, Nodes to);

 private:
  const std::vector<Int>& DistancesTo(Int destination);

  std::vector<Link> links_;
  // By vertex. A vertex's distances are empty until they are needed.
  std::vector<std::vector<Int>> leaving_, entering_, distances_;
};

}  // namespace togsim
