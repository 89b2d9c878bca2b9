// The contract of interconnect.h, and the crossbar's own timing.
#include "pkgs/togsim_runtime/cc/interconnect/interconnect.h"

#include <gtest/gtest.h>

#include "pkgs/togsim_runtime/cc/testing/fixtures.h"

namespace togsim {
namespace {

struct Network {
  explicit Network(Int numa_groups) : map(Hbm2()) {
    MemoryConfig config = SmallChip().memory;
    config.dram = Hbm2();
    config.interconnect.numa_groups = numa_groups;
    interconnect = MakeInterconnect(config, map);
  }
  Interconnect::Route Send(const std::vector<BlockRun>& runs, Time at, Int numa_group = 0) {
    return interconnect->Send({runs, at, at}, numa_group);
  }
  AddressMap map;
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

}  // namespace
}  // namespace togsim
