// The contract of interconnect.h, and the timing of each kind of network.
#include "pkgs/togsim_runtime/cc/interconnect/interconnect.h"

#include <gtest/gtest.h>

#include "pkgs/togsim_runtime/cc/testing/fixtures.h"

namespace togsim {
namespace {

struct Network {
  explicit Network(Int numa_groups) : map(Hbm2()) {
    MemoryConfig config = SmallChip().memory;
    config.dram = Hbm2();
    config.interconnect.numa_groups = config.interconnect.cores = numa_groups;
    interconnect = MakeInterconnect(config, map);
  }
  Interconnect::Route Send(const std::vector<BlockRun>& runs, Time at, Int core = 0) {
    return interconnect->Send({runs, at, at}, core, flits);
  }
  AddressMap map;
  LinkFlits flits;
  std::unique_ptr<Interconnect> interconnect;
};

TEST(Interconnect, NoRequestBeatsTheMinimumLatency) {
  Network network(2);
  for (Int block = 0; block < 64; ++block) {
    const Interconnect::Route route = network.Send({{block, 1, false}}, block, block % 2);
    EXPECT_GE(route.latency, network.interconnect->MinLatency());
    EXPECT_GE(route.delivered, block + route.latency);
  }
}

TEST(Crossbar, ABusyPortDelaysARequestOneCycleEarlyAndNotOnTime) {
  for (const Int early : {1, 0}) {
    Network network(1);
    network.Send(std::vector<BlockRun>(16, {0, 1, false}), 0);
    EXPECT_EQ(network.Send({{0, 1, false}}, 16 - early).delivered, 16 + 1 + 10);
    EXPECT_EQ(network.Send({{1, 1, false}}, 16 - early).delivered, 16 - early + 1 + 10);
  }
}

// Two chiplets, each a router with a core of 4 ports and 4 channels. `bridges` routers join them, side by side.
struct Chiplets {
  static constexpr Int kRouter = 3, kBridge = 5;

  explicit Chiplets(Int bridges, Int data_flits = 1) : map(Linear()) {
    MemoryConfig config = SmallChip().memory;
    InterconnectConfig& own = config.interconnect;
    own.cycles_per_clock = own.cores = 2;
    own.ports = 4;
    own.data_flits = data_flits;
    own.partitions = {0, 0};
    const auto join = [&](Int vertex, Int router, Int clocks, Int back) {
      own.links.insert(own.links.end(), {{vertex, router, clocks}, {router, vertex, back + kRouter}});
    };
    for (Int node = 0; node < 16; ++node) join(node, 16 + node / 4 % 2, 1, 1);
    for (Int bridge = 18; bridge < 18 + bridges; ++bridge) {
      for (const Int router : {16, 17}) join(bridge, router, kBridge + kRouter, router == 16 ? 1 : 2);
    }
    interconnect = MakeInterconnect(config, map);
  }
  static DramConfig Linear() {
    DramConfig config = Hbm2(DramModel::kExact, 8);
    config.xor_channels = false;
    return config;
  }
  Interconnect::Route Send(BlockRun run, Time at = 0, Int core = 0) {
    return interconnect->Send({std::span(&run, 1), at, at}, core, flits);
  }
  AddressMap map;
  LinkFlits flits;
  std::unique_ptr<Interconnect> interconnect;
};

TEST(RoutedNetwork, UnloadedLatencyIsTheSumOfLinksAndRouters) {
  Chiplets network(2, /*data_flits=*/4);
  const Interconnect::Route near = network.Send({0, 1, true}), far = network.Send({4, 1, false}, 1000);
  EXPECT_EQ(near.latency, 2 * (1 + Chiplets::kRouter + 1));
  EXPECT_EQ(near.latency, network.interconnect->MinLatency());
  EXPECT_EQ(near.delivered, near.latency + 2 * 4);
  EXPECT_EQ(far.latency, 2 * (1 + 1 + Chiplets::kBridge + 1 + 3 * Chiplets::kRouter));
  EXPECT_EQ(far.return_latency, 2 * (1 + 2 + Chiplets::kBridge + 1 + 3 * Chiplets::kRouter));
}

TEST(RoutedNetwork, TheBisectionLimitsThroughput) {
  constexpr Int kRequests = 8000;
  for (const Int bridges : {1, 2, 3}) {
    for (const Int data_flits : {1, 2}) {
      Chiplets network(bridges, data_flits);
      network.Send({0, kRequests, false}, 0, 0);
      const Interconnect::Route route = network.Send({0, kRequests, false}, 0, 1);
      // Half of each core's requests cross, so each direction has one core's requests and the other's data.
      EXPECT_NEAR(route.delivered - route.latency, 2.0 * kRequests / 2 * (1 + data_flits) / bridges, 1e-6);
      EXPECT_NEAR(network.flits.back(), kRequests / 2.0 * (1 + data_flits) / bridges, 1e-6);
    }
  }
}

TEST(RoutedNetwork, ABusyLinkDelaysARequestOneCycleEarlyAndNotOnTime) {
  for (const Int early : {1, 0}) {
    Chiplets network(1);
    network.interconnect->Exchange({.requests = 100, .write = true, .first = 0, .last = 0}, 0, network.flits);
    const Interconnect::Route far = network.Send({4, 1, false}, 200 - early);
    EXPECT_EQ(far.delivered - far.latency, 200 + 2);
  }
}

}  // namespace
}  // namespace togsim
