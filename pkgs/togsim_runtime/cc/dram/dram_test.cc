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

constexpr int kSameGroup = 1, kOtherGroup = 4;

// How long after the first command, to bank 0, the second may issue.
Int Gap(const DramConfig& config, Command first, Command second, int bank) {
  Banks banks(config);
  if (first != kActivate) banks.Issue(kActivate, {0, 0}, 0);
  banks.Issue(first, {0, 0}, 1000);
  return banks.ReadyAt(second, bank) - 1000;
}

TEST(Lpddr5, EachConstraintHoldsToTheClock) {
  DramConfig config = Lpddr5();
  // Otherwise these would equal their neighbours.
  config.timing.rrd_l = 5;
  config.timing.ccd_s_write = 3;
  config.timing.ccd_l_write = 6;
  const struct {
    Command first, second;
    int bank;
    Int clocks;
  } constraints[] = {{kActivate, kRead, 0, 15},
                     {kActivate, kWrite, 0, 15},
                     {kActivate, kPrecharge, 0, 34},
                     {kActivate, kActivate, 0, 49},
                     {kActivate, kActivate, kSameGroup, 5},
                     {kActivate, kActivate, kOtherGroup, 4},
                     {kPrecharge, kActivate, 0, 15},
                     {kPrecharge, kPrecharge, kOtherGroup, 2},
                     {kRead, kRead, kSameGroup, 4},
                     {kRead, kRead, kOtherGroup, 2},
                     {kRead, kWrite, kOtherGroup, 17 + 2 + 2 - 9},
                     {kRead, kPrecharge, 0, 8},
                     {kWrite, kWrite, kSameGroup, 6},
                     {kWrite, kWrite, kOtherGroup, 3},
                     {kWrite, kRead, kSameGroup, 9 + 4 + 10},
                     {kWrite, kRead, kOtherGroup, 9 + 2 + 5},
                     {kWrite, kPrecharge, 0, 9 + 2 + 28}};
  for (const auto& [first, second, bank, clocks] : constraints) {
    EXPECT_EQ(Gap(config, first, second, bank), clocks) << first << " then " << second << " to bank " << bank;
  }
  config.timing.faw = 20;
  Banks banks(config);
  for (int group = 0; group < 4; ++group) banks.Issue(kActivate, {0, 4 * group}, 100 + 4 * group);
  EXPECT_EQ(banks.ReadyAt(kActivate, 1), 120);
}

TEST(Lpddr5, ARefreshClosesAllBanksAndHoldsThem) {
  Banks banks(Lpddr5());
  banks.Issue(kActivate, {0, 0}, 100);
  EXPECT_EQ(banks.RefreshStepReadyAt(0), 100 + 34);
  EXPECT_FALSE(banks.IssueRefreshStep(0, 200));
  EXPECT_EQ(banks.ReadyAt(kActivate, kOtherGroup), 200 + 17);
  EXPECT_EQ(banks.RefreshStepReadyAt(0), 200 + 15);
  EXPECT_TRUE(banks.IssueRefreshStep(0, 300));
  EXPECT_EQ(banks.ReadyAt(kActivate, kOtherGroup), 300 + 168);
  EXPECT_EQ(Latencies(Lpddr5(), {{3125 + 166, {0, 0}}})[0], 1 + Latencies(Lpddr5(), {{3125 + 167, {0, 0}}})[0]);
  EXPECT_EQ(Latencies(Lpddr5(), {{3125 + 167, {0, 0}}})[0], Latencies(Lpddr5(), {{100, {0, 0}}})[0]);
}

TEST(Lpddr5, AStoppedDataClockCostsACommand) {
  // The first read issues at 117, so the data clock runs until 117 + 17 + 2 + 1.
  const Int miss = 1 + 15 + 19, hit = 1 + 19;
  EXPECT_EQ(Latencies(Lpddr5(), {{100, {0, 0}}, {135, {0, 0}}}), (std::vector<Int>{miss + 1, hit}));
  EXPECT_EQ(Latencies(Lpddr5(), {{100, {0, 0}}, {136, {0, 0}}}), (std::vector<Int>{miss + 1, hit + 1}));
  DramConfig always_on = Lpddr5();
  always_on.data_clock_always_on = true;
  EXPECT_EQ(Latencies(always_on, {{100, {0, 0}}, {300, {0, 0}}}), (std::vector<Int>{miss, hit}));
}

TEST(Lpddr5, TheSecondHalfOfAnActivationGivesWayUntilItsDeadline) {
  for (const Int aad : {1, 2}) {
    DramConfig config = Lpddr5();
    config.data_clock_always_on = true;
    config.timing.aad = aad;
    DramStats stats;
    CompletionToken opening{&stats}, hit{&stats};
    Controller controller(config);
    controller.Push({0, 0}, false, opening, 0);
    controller.Push({0, kOtherGroup}, false, opening, 100);
    controller.Push({0, 0}, false, hit, 101);
    controller.Finish(hit, kForever);
    EXPECT_EQ(hit.finished_clock, 102 + 19 + (aad == 1));
  }
}

TEST(Banks, ReadsFromAnotherStackWaitLonger) {
  DramConfig config = Hbm2();
  config.stacks = 2;
  config.timing.ccd_r = 3;
  config.timing.rtw = 40;
  EXPECT_EQ(Gap(config, kRead, kRead, kOtherGroup), 3);
  EXPECT_EQ(Gap(config, kRead, kRead, 2 * kOtherGroup), 2);
  EXPECT_EQ(Gap(config, kRead, kWrite, kOtherGroup), 40);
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
