#include "pkgs/togsim_runtime/cc/interconnect/routed_network.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace togsim {

RoutedNetwork::RoutedNetwork(const InterconnectConfig& config, const AddressMap& map)
    : config_(config),
      map_(map),
      routes_(config.links),
      least_clocks_(std::numeric_limits<Int>::max()),
      trips_(config.cores),
      link_free_(config.links.size()),
      loads_(config.links.size()) {
  const Int ports = config.cores * config.ports;
  for (Int channel = 0; channel < map.channels(); ++channel) {
    for (Int port = 0; port < ports; ++port) {
      least_clocks_ = std::min(least_clocks_, routes_.Clocks(port, ports + channel));
    }
  }
}

const RoutedNetwork::RoundTrip& RoutedNetwork::Trip(Int core, Nodes far) {
  const auto [entry, is_new] = trips_.at(core).try_emplace(far.first);
  if (is_new) entry->second = {routes_.Between(Ports(core), far), routes_.Between(far, Ports(core))};
  return entry->second;
}

// A read's request and a write's acknowledgement are one flit each.
void RoutedNetwork::Load(const RoundTrip& trip, double requests, bool write) {
  const double there = requests * (write ? config_.data_flits : 1), back = requests * (write ? 1 : config_.data_flits);
  for (const Flow::Share& share : trip.there.shares) loads_[share.link] += share.packets * there;
  for (const Flow::Share& share : trip.back.shares) loads_[share.link] += share.packets * back;
  there_clocks_ = std::max(there_clocks_, trip.there.clocks);
  back_clocks_ = std::max(back_clocks_, trip.back.clocks);
}

// The replies take their turn on the links when the requests do, since the time in between is not yet known.
RoutedNetwork::Route RoutedNetwork::Pass(Time first, Time last, LinkFlits& flits) {
  flits.resize(loads_.size());
  Time passed = last;
  for (std::size_t link = 0; link < loads_.size(); ++link) {
    const double load = std::exchange(loads_[link], 0);
    if (load == 0) continue;
    flits[link] += load;
    link_free_[link] = std::max(link_free_[link], first) + load * config_.cycles_per_clock;
    passed = std::max(passed, link_free_[link]);
  }
  const Time latency = std::exchange(there_clocks_, 0) * config_.cycles_per_clock;
  return {latency, passed + latency, std::exchange(back_clocks_, 0) * config_.cycles_per_clock};
}

RoutedNetwork::Route RoutedNetwork::Send(const Batch& batch, Int core, LinkFlits& flits) {
  for (const bool write : {false, true}) {
    runs_.clear();
    std::ranges::copy_if(batch.runs, std::back_inserter(runs_),
                         [&](const BlockRun& run) { return run.write == write; });
    if (runs_.empty()) continue;
    map_.Count(runs_, counts_);
    for (Int channel = 0; channel < map_.channels(); ++channel) {
      if (counts_[channel] > 0) Load(Trip(core, {config_.cores * config_.ports + channel, 1}), counts_[channel], write);
    }
  }
  return Pass(batch.first, batch.last, flits);
}

Time RoutedNetwork::Exchange(const PeerBatch& batch, Int core, LinkFlits& flits) {
  const std::vector<Int>& partitions = config_.partitions;
  const double peers = std::ranges::count(partitions, partitions.at(core)) - 1;
  for (Int peer = 0; peer < config_.cores; ++peer) {
    if (peer == core || partitions[peer] != partitions[core]) continue;
    Load(Trip(core, Ports(peer)), batch.requests / peers, batch.write);
  }
  const Route route = Pass(batch.first, batch.last, flits);
  return route.delivered + route.return_latency;
}

}  // namespace togsim
