#include "pkgs/togsim_runtime/cc/core/core.h"

#include <gtest/gtest.h>

#include "pkgs/togsim_runtime/cc/testing/fixtures.h"

namespace togsim {
namespace {

constexpr Int kLoad = TOGSIM_DMA_ASYNC, kStore = TOGSIM_DMA_ASYNC | TOGSIM_DMA_STORE;
constexpr Int kLaunch = 50, kIssue = 8, kSetup = 5, kRoundTrip = 120, kCall = 4;
// When a launch's first transfer completes, if it has 16 requests.
constexpr Int kCompleted = kLaunch + kIssue + kSetup + 16 + kRoundTrip;

// One core, which the test drives itself.
struct Bench {
  explicit Bench(std::vector<TileCost> costs = {{10, {}}}, const Config& config = SmallChip())
      : tiles(std::move(costs)), memory(config.memory), core(config.core, memory, scheduler, 0) {
    core.BeginLaunch({.tiles = tiles, .offsets = {}, .track_spans = 4}, stats);
  }
  Int End() {
    core.EndLaunch();
    return core.cycle();
  }
  std::vector<TileCost> tiles;
  LaunchStats stats;
  MemorySystem memory;
  Scheduler scheduler;
  Core core;
};

togsim_transfer Row(Int address, Int flags, Int region = 0) { return Tile(address, 1, 128, 0, flags, region); }

Int CyclesOf(const std::vector<togsim_transfer>& transfers, const Config& config = SmallChip()) {
  Bench chip({}, config);
  for (const togsim_transfer& transfer : transfers) chip.core.Dma(transfer);
  return chip.End();
}

TEST(Core, SynchronousLoadStallsTheCore) {
  Bench chip;
  chip.core.Dma(Row(0, 0));
  EXPECT_EQ(chip.core.cycle(), kCompleted);
}

TEST(Core, BarrierWaitsOneCycleEarlyAndNotOnTime) {
  for (const Int early : {1, 0}) {
    Bench chip({{kCompleted - kLaunch - kIssue - kCall - early, {}}});
    chip.core.Dma(Row(0, kLoad));
    chip.core.Compute(0);
    chip.core.Barrier(0);
    EXPECT_EQ(chip.core.cycle(), kCompleted);
    EXPECT_EQ(chip.core.cycles().load, early);
  }
}

TEST(Core, BarrierOnAnotherTagIsFree) {
  Bench chip;
  chip.core.Dma(Row(0, kLoad));
  chip.core.Barrier(7);
  EXPECT_EQ(chip.core.cycle(), kLaunch + kIssue);
}

TEST(Core, ALaunchEndsWithItsStores) { EXPECT_EQ(CyclesOf({Row(0, kStore)}), kCompleted); }

TEST(Core, EveryCycleHasItsCause) {
  Bench chip({{1000, {}}});
  chip.core.Dma(Row(0, kLoad));
  chip.core.Compute(0);
  chip.core.Barrier(0);
  chip.core.Dma(Row(4096, kStore));
  chip.core.Dma(Row(8192, kLoad));
  const Int end = chip.End();
  const CoreCycles& core = chip.core.cycles();
  EXPECT_EQ(core.busy, 1000);
  EXPECT_EQ(core.issue, 3 * kIssue + kCall);
  EXPECT_EQ(core.load, kSetup + 2 * (16 + kRoundTrip) - kIssue);
  EXPECT_EQ(core.launch + core.busy + core.issue + core.load, end);
  // The last load waits for the store of its region. DMA is idle from the first load's end to the store.
  const DmaTimes& dma = chip.core.dma().times();
  EXPECT_EQ(dma.busy, 3 * 16);
  EXPECT_EQ(dma.setup, 2 * kSetup);
  EXPECT_EQ(dma.dependency, kRoundTrip);
  EXPECT_EQ(dma.memory, 2 * kRoundTrip);
}

TEST(Core, ATrackStaysShortAndLosesNoWork) {
  Bench chip;
  for (int i = 0; i < 1000; ++i) chip.core.Compute(0);
  const auto spans = chip.core.track().spans();
  Time busy = 0;
  for (const Track::Span& span : spans) busy += span.busy;
  EXPECT_LE(std::ssize(spans), 4);
  EXPECT_EQ(busy, 10000);
  EXPECT_EQ(spans.back().end, chip.End());
}

TEST(Core, TransfersOverlapAllButTheirData) { EXPECT_EQ(CyclesOf({Row(0, kLoad), Row(512, kLoad)}), kCompleted + 16); }

TEST(Core, TransfersInFlightAreLimited) {
  Config config = SmallChip();
  config.core.dma.max_in_flight = 1;
  EXPECT_EQ(CyclesOf({Row(0, kLoad), Row(512, kLoad)}, config), kCompleted + 16 + kRoundTrip);
}

TEST(Core, BandwidthAndClocksBoundATransfer) {
  Config config = SmallChip();
  config.memory.dram.simple_bytes_per_cycle = 8;
  EXPECT_EQ(CyclesOf({Row(0, kLoad)}, config), kCompleted - 16 + 64);
  config = SmallChip();
  config.memory.interconnect.cycles_per_clock = 2;
  config.memory.dram.clocks_per_cycle = 4;
  EXPECT_EQ(CyclesOf({Row(0, kLoad)}, config), kLaunch + kIssue + kSetup + 32 + 20 + 25 + 20);
}

TEST(Core, FillTakesScratchpadTimeAndNoDram) {
  togsim_transfer empty = Tile(-4096, 80, 9, 9);
  empty.high[2] = -3;
  EXPECT_EQ(CyclesOf({empty}), kLaunch + kIssue + kSetup + 80 * 2 / 8);
}

TEST(Core, AccumulateReadsAndThenWrites) {
  Bench chip;
  chip.core.Dma(Row(0, kStore | TOGSIM_DMA_ACCUMULATE));
  EXPECT_EQ(chip.End(), kCompleted + 16 + kRoundTrip);
  EXPECT_EQ(chip.stats.counts.read_bytes, 512);
  EXPECT_EQ(chip.stats.counts.write_bytes, 512);
  EXPECT_EQ(chip.core.dma().times().memory, 2 * kRoundTrip);
}

TEST(Core, OverlapInDramKeepsOrder) {
  const Int ordered = kCompleted + 16 + kRoundTrip;
  EXPECT_EQ(CyclesOf({Row(0, kStore), Row(480, kLoad, 1)}), ordered);
  EXPECT_EQ(CyclesOf({Row(0, kLoad), Row(480, kStore, 1)}), ordered);
  EXPECT_EQ(CyclesOf({Row(0, kStore), Row(512, kLoad, 1)}), kCompleted + 16);
  // Neighbouring column tiles interleave without sharing a byte.
  EXPECT_EQ(CyclesOf({Tile(0, 16, 8, 16, kStore), Tile(32, 16, 8, 16, kLoad, 1)}), kCompleted + 16);
}

TEST(Core, LoadWaitsForAStoreOfItsRegion) {
  EXPECT_EQ(CyclesOf({Row(0, kStore), Row(4096, kLoad)}), kCompleted + 16 + kRoundTrip);
}

TEST(Core, OnlyAWritingTileWaitsForReadersOfItsRegion) {
  togsim_transfer gather = Row(0, kLoad | TOGSIM_DMA_INDIRECT, 1);
  gather.offset_region = 0;
  gather.shared_axes = 8;
  for (const togsim_transfer& reader : {Row(0, kStore), gather}) {
    for (const bool writes : {false, true}) {
      Bench chip;
      chip.core.Dma(reader);
      chip.core.Uses(0, writes);
      chip.core.Compute(0);
      EXPECT_EQ(chip.core.cycle(), (writes ? kCompleted : kLaunch + kIssue) + kCall + 10);
    }
  }
}

TEST(Core, MissingWaitIsRefusedEvenLongAfterTheLoadCompleted) {
  Bench chip({{100000, {}}});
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

TEST(Core, AnOnChipTransferTakesItsRowsAndNoRequest) {
  Bench chip;
  chip.core.Dma(Row(TOGSIM_ON_CHIP_BASE, 0));
  EXPECT_GT(chip.core.cycle(), kLaunch + kIssue + kSetup);
  EXPECT_LT(chip.core.cycle(), kCompleted - kRoundTrip / 2);
  EXPECT_EQ(chip.core.dma().counts().on_chip_bytes, 512);
  EXPECT_EQ(chip.core.dma().counts().fetched_bytes, 0);
}

TEST(Core, APrefetchOutlivesItsLaunchAndNeedsAWait) {
  const Prefetch copy{0, TOGSIM_ON_CHIP_BASE, 512};
  Bench chip({{100000, {}}});
  chip.core.ServePrefetches({.tiles = {}, .offsets = {}, .prefetches = std::span(&copy, 1)});
  chip.core.Compute(0);
  const Int end = chip.End();
  EXPECT_EQ(chip.core.dma().prefetcher().sent_bytes(), 512);

  const LaunchParams next{.start_cycle = end, .tiles = {}, .offsets = {}, .awaited_prefetches = 1};
  chip.core.BeginLaunch(next, chip.stats);
  EXPECT_THROW(chip.core.Dma(Row(TOGSIM_ON_CHIP_BASE, 0)), Error);
  chip.core.ServePrefetches(next);
  EXPECT_EQ(chip.core.cycle(), end + kLaunch);
  EXPECT_NO_THROW(chip.core.Dma(Row(TOGSIM_ON_CHIP_BASE, 0)));
  EXPECT_THROW(chip.core.ServePrefetches(next), Error);
}

TEST(Core, TheSecondHalfOfTheScalarCostsRepeats) {
  const Int costs[] = {1000, 100, 20, 3};
  Bench chip;
  chip.core.BeginLaunch({.tiles = chip.tiles, .offsets = {}, .scalar_cycles = costs}, chip.stats);
  const Int start = chip.core.cycle();
  for (Int i = 0; i < 7; ++i) chip.core.Compute(0);
  EXPECT_EQ(chip.core.cycle() - start, 7 * (kCall + 10) + 1100 + 3 * 20 + 2 * 3);
}

TEST(Core, AReadNeedsItsLoadAndARecordedValue) {
  const Int values[] = {7};
  Bench chip;
  chip.core.BeginLaunch({.tiles = {}, .offsets = std::span<const Int>(values)}, chip.stats);
  chip.core.Dma(Row(0, kLoad));
  EXPECT_THROW(chip.core.Read(0), Error);
  chip.core.Barrier(0);
  EXPECT_EQ(chip.core.Read(0), 7);
  EXPECT_THROW(chip.core.Read(0), Error);
}

TEST(Arrays, PopStallsOneCycleEarlyAndNotOnTime) {
  // Weights are in at 8, the one row enters at 8, and its result is ready 15 later.
  for (const Int early : {1, 0}) {
    const ArrayTraffic traffic[] = {
        {kWeights, 0, 0, 8, 0, 0}, {kInputs, 0, 0, 1, 1, 1}, {kResults, 0, 0, 1, 23 - early, 23 - early}};
    Bench chip({{30, traffic}});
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
  Bench chip({{1, pushes[0]}, {1, pushes[1]}, {1, pops}});
  for (Int round = 0; round < 102; ++round) {
    if (round < 100) chip.core.Compute(round % 2);
    if (round >= 2) chip.core.Compute(2);
  }
  const ArrayCycles& array = chip.core.arrays()[0]->cycles();
  EXPECT_EQ(array.busy, 100 * 32);
  EXPECT_EQ(array.weights, slots == 1 ? 100 * 8 : 8);
  EXPECT_EQ(array.core, kLaunch + kCall);
  return chip.End() - kLaunch - kCall;
}

TEST(Arrays, TwoSlotsHideWeightsFillAndDrain) { EXPECT_EQ(PipelinedCycles(2), 8 + 100 * 32 + 15); }

TEST(Arrays, OneSlotPaysForEveryWeightLoad) { EXPECT_EQ(PipelinedCycles(1), 100 * (8 + 32) + 15); }

TEST(Arrays, OnlyAWaitThatOutlastsTheirRowsStarvesThem) {
  const ArrayTraffic push[] = {{kInputs, 0, 0, 100, 0, 0}};
  Bench chip({{1, push}});
  chip.core.Compute(0);
  chip.core.Dma(Row(0, 0));
  chip.core.Compute(0);
  EXPECT_EQ(chip.core.arrays()[0]->cycles().memory, 1 + kCompleted - kLaunch - 100);
}

TEST(Arrays, ImpossibleTrafficIsRefused) {
  for (const ArrayTraffic& traffic :
       {ArrayTraffic{kResults, 0, 0, 1, 0, 0}, {kInputs, 2, 0, 1, 0, 0}, {kWeights, 0, 2, 1, 0, 0}}) {
    Bench chip({{1, std::span(&traffic, 1)}});
    EXPECT_THROW(chip.core.Compute(0), Error);
  }
  const ArrayTraffic unpopped[] = {{kInputs, 0, 0, 1, 0, 0}};
  Bench chip({{1, unpopped}});
  chip.core.Compute(0);
  EXPECT_THROW(chip.core.EndLaunch(), Error);
}

}  // namespace
}  // namespace togsim
