#include <gtest/gtest.h>

#include <random>
#include <set>

#include "pkgs/togsim_runtime/cc/dram/controller.h"
#include "pkgs/togsim_runtime/cc/testing/fixtures.h"

namespace togsim {
namespace {

// The clocks from hand-over to data of lone reads, each at its own time.
std::vector<Int> Latencies(const DramConfig& config, const std::vector<std::pair<Int, DramLocation>>& reads) {
  DramStats stats;
  Controller controller(config);
  std::vector<Int> latencies;
  for (const auto& [clock, location] : reads) {
    CompletionToken token{&stats};
    controller.Push(location, false, token, clock);
    controller.Finish(token, kForever);
    latencies.push_back(token.finished_clock - clock);
  }
  return latencies;
}

TEST(Controller, ClosedBankThenHitThenConflict) {
  const std::vector<std::pair<Int, DramLocation>> reads = {{100, {0, 0}}, {300, {0, 0}}, {500, {1, 0}}};
  EXPECT_EQ(Latencies(Hbm2(), reads), (std::vector<Int>{1 + 14 + 15, 1 + 15, 1 + 12 + 14 + 15}));
  EXPECT_EQ(Latencies(Ddr4(), reads), (std::vector<Int>{1 + 22 + 26, 1 + 26, 1 + 22 + 22 + 26}));
}

TEST(Controller, RefreshBlocksOneClockEarlyAndNotOnTime) {
  for (const Int refresh : {Int{3666}, Int{3666} * 200}) {
    EXPECT_EQ(Latencies(Hbm2(), {{refresh + 326, {0, 0}}})[0], 31);
    EXPECT_EQ(Latencies(Hbm2(), {{refresh + 327, {0, 0}}})[0], 30);
  }
}

TEST(Controller, ALongIdleSpellIsSpentInSelfRefresh) {
  EXPECT_EQ(Latencies(Hbm2(), {{Int{3666} * 1'000'000'000 + 10, {0, 0}}})[0], 30);
}

TEST(Controller, RefreshClosesRows) { EXPECT_EQ(Latencies(Hbm2(), {{0, {0, 0}}, {5000, {0, 0}}})[1], 30); }

TEST(Banks, DelaysDependOnScope) {
  const int same_group = 1, other_group = 4, other_unit = 16;
  Banks banks(Hbm2());
  banks.Issue(kActivate, {7, 0}, 100);
  EXPECT_EQ(banks.ReadyAt(kRead, 0), 114);
  EXPECT_EQ(banks.ReadyAt(kWrite, 0), 112);
  EXPECT_EQ(banks.ReadyAt(kPrecharge, 0), 132);
  EXPECT_EQ(banks.ReadyAt(kActivate, other_group), 104);
  EXPECT_EQ(banks.ReadyAt(kActivate, other_unit), 102);
  banks.Issue(kRead, {7, 0}, 200);
  EXPECT_EQ(banks.ReadyAt(kRead, same_group), 204);
  EXPECT_EQ(banks.ReadyAt(kRead, other_group), 202);
  EXPECT_EQ(banks.ReadyAt(kWrite, other_group), 212);
  EXPECT_EQ(banks.ReadyAt(kRead, other_unit), 0);
  banks.Issue(kWrite, {7, 0}, 300);
  EXPECT_EQ(banks.ReadyAt(kRead, same_group), 315);
  EXPECT_EQ(banks.ReadyAt(kRead, other_group), 313);
  EXPECT_EQ(banks.ReadyAt(kPrecharge, 0), 322);
}

TEST(Banks, FifthActivateWaitsForTheWindow) {
  Banks banks(Ddr4());
  for (int group = 0; group < 4; ++group) banks.Issue(kActivate, {0, 4 * group}, 100 + 4 * group);
  EXPECT_EQ(banks.ReadyAt(kActivate, 1), 134);
}

TEST(AddressMap, XorTakesTheDocumentedAddressBits) {
  const std::vector<int> taps[] = {{5, 9, 12, 13, 15, 17, 18, 19, 20},
                                   {6, 9, 10, 12, 14, 15, 16, 17, 21},
                                   {7, 10, 11, 13, 15, 16, 17, 18},
                                   {8, 11, 12, 14, 16, 17, 18, 19}};
  const AddressMap map(Hbm2());
  for (int bit = 5; bit < 35; ++bit) {
    Int expected = 0;
    for (int i = 0; i < 4; ++i) expected |= std::ranges::count(taps[i], bit) << i;
    const Int block = Int{1} << (bit - 5);
    EXPECT_EQ(map.Channel(map.Stripe(block), block % 16), expected) << bit;
  }
}

TEST(AddressMap, EveryStripeUsesEveryChannelOnce) {
  for (const Int channels : {1, 2, 6, 32, 1024}) {
    const AddressMap map(Hbm2(DramModel::kExact, channels));
    for (const Int stripe : {0, 1, 777, 123456}) {
      std::set<Int> used;
      for (Int index = 0; index < channels; ++index) used.insert(map.Channel(stripe, index));
      EXPECT_EQ(std::ssize(used), channels);
      EXPECT_EQ(*used.rbegin(), channels - 1);
    }
  }
}

TEST(AddressMap, CountsRunsAsItsRequests) {
  std::mt19937 random(0);
  for (const Int channels : {1, 6, 16, 32}) {
    const AddressMap map(Hbm2(DramModel::kExact, channels));
    std::vector<togsim::BlockRun> runs;
    std::vector<Int> expected(channels), counts;
    for (int i = 0; i < 200; ++i) {
      const togsim::BlockRun run = runs.emplace_back(random() % 1000000, 1 + random() % 80, false);
      for (Int block = run.first; block < run.first + run.count; ++block) {
        ++expected[map.Channel(map.Stripe(block), block % channels)];
      }
    }
    map.Count(runs, counts);
    EXPECT_EQ(counts, expected);
  }
}

TEST(AddressMap, InterleavingPutsUnitsAndGroupsBelowColumns) {
  DramConfig config = Hbm2();
  EXPECT_EQ(AddressMap(config).Locate(31), (DramLocation{0, 0}));
  EXPECT_EQ(AddressMap(config).Locate(1024 + 32), (DramLocation{1, 16}));
  config.interleave_bank_groups = true;
  EXPECT_EQ(AddressMap(config).Locate(3), (DramLocation{0, 20}));
  EXPECT_EQ(AddressMap(config).Locate(256 + 8), (DramLocation{0, 1}));
}

}  // namespace
}  // namespace togsim
