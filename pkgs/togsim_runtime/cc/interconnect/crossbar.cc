#include "pkgs/togsim_runtime/cc/interconnect/crossbar.h"

#include <algorithm>

namespace togsim {

Crossbar::Crossbar(const InterconnectConfig& config, const AddressMap& map, bool channel_ports)
    : config_(config), map_(map), channel_ports_(channel_ports), port_free_(map.channels()) {}

Crossbar::Route Crossbar::Send(const Batch& batch, Int core, LinkFlits&) {
  const Int channels = map_.channels(), numa_group = core * config_.numa_groups / config_.cores;
  map_.Count(batch.runs, counts_);
  bool remote = false;
  Time passed = batch.last;
  for (Int channel = 0; channel < channels; ++channel) {
    const Int requests = counts_[channel];
    if (requests == 0) continue;
    remote |= channel * config_.numa_groups / channels != numa_group;
    if (!channel_ports_) continue;
    port_free_[channel] = std::max(port_free_[channel], batch.first) + requests * config_.cycles_per_clock;
    passed = std::max(passed, port_free_[channel]);
  }
  const Time latency =
      (config_.latency_clocks + (remote ? config_.remote_latency_clocks : 0)) * config_.cycles_per_clock;
  return {latency, passed + latency, latency};
}

}  // namespace togsim
