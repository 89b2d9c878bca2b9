#include "pkgs/togsim_runtime/cc/interconnect/interconnect.h"

#include "pkgs/togsim_runtime/cc/interconnect/crossbar.h"
#include "pkgs/togsim_runtime/cc/interconnect/routed_network.h"

namespace togsim {

std::unique_ptr<Interconnect> MakeInterconnect(const MemoryConfig& config, const AddressMap& map) {
  if (!config.interconnect.links.empty()) return std::make_unique<RoutedNetwork>(config.interconnect, map);
  // Simple DRAM has no channels to queue at, unless an L2 gives it some.
  const bool channel_ports = config.dram.model != DramModel::kSimple || config.l2.sets > 0;
  return std::make_unique<Crossbar>(config.interconnect, map, channel_ports);
}

}  // namespace togsim
