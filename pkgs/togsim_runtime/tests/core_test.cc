#include "core.h"

#include <gtest/gtest.h>

#include "fixtures.h"

namespace togsim {
namespace {

constexpr Int kLoad = TOGSIM_DMA_ASYNC, kStore = TOGSIM_DMA_ASYNC | TOGSIM_DMA_STORE;
constexpr Int kLaunch = 50, kIssue = 8, kSetup = 5, kRoundTrip = 120, kCall = 4;
// When a launch's first transfer lands, if it has 16 requests.
constexpr Int kLanded = kLaunch + kIssue + kSetup + 16 + kRoundTrip;

struct Chip {
  explicit Chip(std::vector<TileCost> costs = {{10, {}}}, const Config& config = SmallChip())
      : tiles(std::move(costs)), memory(config.memory), core(config.core, memory) {
    core.BeginLaunch(tiles);
  }
  std::vector<TileCost> tiles;
  MemorySystem memory;
  Core core;
};

togsim_transfer Row(Int address, Int flags, Int region = 0) { return Tile(address, 1, 128, 0, flags, region); }

Int CyclesOf(const std::vector<togsim_transfer>& transfers, const Config& config = SmallChip()) {
  Chip chip({}, config);
  for (const togsim_transfer& transfer : transfers) chip.core.Dma(transfer);
  return chip.core.EndLaunch().cycles;
}

TEST(Core, SynchronousLoadHoldsTheCore) {
  Chip chip;
  chip.core.Dma(Row(0, 0));
  EXPECT_EQ(chip.core.cycle(), kLanded);
}

TEST(Core, BarrierWaitsOneCycleEarlyAndNotOnTime) {
  for (const Int early : {1, 0}) {
    Chip chip({{kLanded - kLaunch - kIssue - kCall - early, {}}});
    chip.core.Dma(Row(0, kLoad));
    chip.core.Compute(0);
    chip.core.Barrier(0);
    EXPECT_EQ(chip.core.cycle(), kLanded);
    EXPECT_EQ(chip.core.EndLaunch().dma_wait_cycles, early);
  }
}

TEST(Core, BarrierOnAnotherTagIsFree) {
  Chip chip;
  chip.core.Dma(Row(0, kLoad));
  chip.core.Barrier(7);
  EXPECT_EQ(chip.core.cycle(), kLaunch + kIssue);
}

TEST(Core, LaunchesEndWithTheirStoresAndFollowEachOther) {
  Chip chip;
  chip.core.Dma(Row(0, kStore));
  EXPECT_EQ(chip.core.EndLaunch().cycles, kLanded);
  chip.core.BeginLaunch(chip.tiles);
  const KernelTiming second = chip.core.EndLaunch();
  EXPECT_EQ(second.start_cycle, kLanded);
  EXPECT_EQ(second.cycles, kLaunch);
  EXPECT_EQ(second.write_bytes, 0);
}

TEST(Core, TransfersOverlapAllButTheirData) { EXPECT_EQ(CyclesOf({Row(0, kLoad), Row(512, kLoad)}), kLanded + 16); }

TEST(Core, TransfersInFlightAreLimited) {
  Config config = SmallChip();
  config.core.dma.max_in_flight = 1;
  EXPECT_EQ(CyclesOf({Row(0, kLoad), Row(512, kLoad)}, config), kLanded + 16 + kRoundTrip);
}

TEST(Core, BandwidthAndClocksBoundATransfer) {
  Config config = SmallChip();
  config.memory.dram.simple_bytes_per_cycle = 8;
  EXPECT_EQ(CyclesOf({Row(0, kLoad)}, config), kLanded - 16 + 64);
  config = SmallChip();
  config.memory.crossbar.cycles_per_clock = 2;
  config.memory.dram.clocks_per_cycle = 4;
  EXPECT_EQ(CyclesOf({Row(0, kLoad)}, config), kLaunch + kIssue + kSetup + 32 + 20 + 25 + 20);
}

TEST(Core, FillTakesScratchpadTimeAndNoDram) {
  togsim_transfer empty = Tile(-4096, 80, 9, 9);
  empty.high[2] = -3;
  EXPECT_EQ(CyclesOf({empty}), kLaunch + kIssue + kSetup + 80 * 2 / 8);
}

TEST(Core, AccumulateReadsAndThenWrites) {
  Chip chip;
  chip.core.Dma(Row(0, kStore | TOGSIM_DMA_ACCUMULATE));
  const KernelTiming timing = chip.core.EndLaunch();
  EXPECT_EQ(timing.cycles, kLanded + 16 + kRoundTrip);
  EXPECT_EQ(timing.read_bytes, 512);
  EXPECT_EQ(timing.write_bytes, 512);
}

TEST(Core, OverlapInDramKeepsOrder) {
  const Int ordered = kLanded + 16 + kRoundTrip;
  EXPECT_EQ(CyclesOf({Row(0, kStore), Row(480, kLoad, 1)}), ordered);
  EXPECT_EQ(CyclesOf({Row(0, kLoad), Row(480, kStore, 1)}), ordered);
  EXPECT_EQ(CyclesOf({Row(0, kStore), Row(512, kLoad, 1)}), kLanded + 16);
  // Neighbouring column tiles interleave without sharing a byte.
  EXPECT_EQ(CyclesOf({Tile(0, 16, 8, 16, kStore), Tile(32, 16, 8, 16, kLoad, 1)}), kLanded + 16);
}

TEST(Core, LoadWaitsForAStoreOfItsRegion) {
  EXPECT_EQ(CyclesOf({Row(0, kStore), Row(4096, kLoad)}), kLanded + 16 + kRoundTrip);
}

TEST(Core, OnlyAWritingTileWaitsForReadersOfItsRegion) {
  togsim_transfer gather = Row(0, kLoad | TOGSIM_DMA_INDIRECT, 1);
  gather.offset_region = 0;
  gather.shared_axes = 8;
  for (const togsim_transfer& reader : {Row(0, kStore), gather}) {
    for (const bool writes : {false, true}) {
      Chip chip;
      chip.core.Dma(reader);
      chip.core.Uses(0, writes);
      chip.core.Compute(0);
      EXPECT_EQ(chip.core.cycle(), (writes ? kLanded : kLaunch + kIssue) + kCall + 10);
    }
  }
}

TEST(Core, MissingWaitIsRefusedEvenLongAfterTheLoadLanded) {
  Chip chip({{100000, {}}});
  chip.core.Dma(Row(0, kLoad));
  togsim_transfer second = Row(512, kLoad);
  second.tag = 3;
  chip.core.Dma(second);
  chip.core.Compute(0);
  chip.core.Barrier(3);
  EXPECT_THROW(chip.core.Uses(0, false), Error);
  EXPECT_THROW(chip.core.Uses(0, true), Error);
  EXPECT_THROW(chip.core.Dma(Row(0, kStore)), Error);
  chip.core.Barrier(0);
  EXPECT_NO_THROW(chip.core.Uses(0, false));
}

TEST(Arrays, PopStallsOneCycleEarlyAndNotOnTime) {
  // Weights are in at 8, the one row enters at 8, and its result is ready 15 later.
  for (const Int early : {1, 0}) {
    const ArrayTraffic traffic[] = {
        {kWeights, 0, 0, 8, 0, 0}, {kInputs, 0, 0, 1, 1, 1}, {kResults, 0, 0, 1, 23 - early, 23 - early}};
    Chip chip({{30, traffic}});
    chip.core.Compute(0);
    EXPECT_EQ(chip.core.cycle(), kLaunch + kCall + 30 + early);
  }
}

// Cycles for 100 passes of 32 rows on both arrays, popped two rounds late.
Int PipelinedCycles(Int slots) {
  std::vector<ArrayTraffic> pushes[2];
  for (const Int slot : {0, 1}) {
    for (const Int array : {0, 1}) {
      pushes[slot].push_back({kWeights, array, slot % slots, 8, 0, 0});
      pushes[slot].push_back({kInputs, array, slot % slots, 32, 0, 0});
    }
  }
  const ArrayTraffic pops[] = {{kResults, 0, 0, 32, 0, 0}, {kResults, 1, 0, 32, 0, 0}};
  Chip chip({{1, pushes[0]}, {1, pushes[1]}, {1, pops}});
  for (Int round = 0; round < 102; ++round) {
    if (round < 100) chip.core.Compute(round % 2);
    if (round >= 2) chip.core.Compute(2);
  }
  const KernelTiming timing = chip.core.EndLaunch();
  EXPECT_EQ(timing.array_busy_cycles, 2 * 100 * 32);
  return timing.cycles - kLaunch - kCall;
}

TEST(Arrays, TwoSlotsHideWeightsFillAndDrain) { EXPECT_EQ(PipelinedCycles(2), 8 + 100 * 32 + 15); }

TEST(Arrays, OneSlotPaysForEveryWeightLoad) { EXPECT_EQ(PipelinedCycles(1), 100 * (8 + 32) + 15); }

TEST(Arrays, ImpossibleTrafficIsRefused) {
  for (const ArrayTraffic& traffic :
       {ArrayTraffic{kResults, 0, 0, 1, 0, 0}, {kInputs, 2, 0, 1, 0, 0}, {kWeights, 0, 2, 1, 0, 0}}) {
    Chip chip({{1, std::span(&traffic, 1)}});
    EXPECT_THROW(chip.core.Compute(0), Error);
  }
  const ArrayTraffic unpopped[] = {{kInputs, 0, 0, 1, 0, 0}};
  Chip chip({{1, unpopped}});
  chip.core.Compute(0);
  EXPECT_THROW(chip.core.EndLaunch(), Error);
}

}  // namespace
}  // namespace togsim
