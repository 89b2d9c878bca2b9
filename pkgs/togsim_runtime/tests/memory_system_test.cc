#include "memory_system.h"

#include <gtest/gtest.h>

#include <random>

#include "core.h"
#include "fixtures.h"

namespace togsim {
namespace {

// The blocks that fill one line on each of the 16 channels.
constexpr Int kLineBlocks = 4 * 16;

MemoryConfig Cached(bool write_back = false, bool lru = true) {
  MemoryConfig config = SmallChip().memory;
  config.l2 = {.sets = 1,
               .ways = 4,
               .sectors_per_line = 4,
               .hit_cycles = 7,
               .lru = lru,
               .write_back = write_back,
               .write_allocate = true};
  return config;
}

Time Land(MemorySystem& memory, std::vector<Run> runs, Time at = 0) {
  return memory.Finish(memory.Submit({runs, at, at}, 0));
}

MemoryCounts TouchLines(MemorySystem& memory, std::vector<Int> lines, bool write = false) {
  for (const Int line : lines) Land(memory, {{line * kLineBlocks, kLineBlocks, write}});
  return memory.Drain().counts;
}

TEST(L2, HitSkipsDramAndOtherSectorsStillMiss) {
  MemorySystem memory(Cached());
  EXPECT_EQ(Land(memory, {{0, 1, false}}), 10 + 7 + 100 + 10);
  EXPECT_EQ(Land(memory, {{0, 1, false}}, 1000), 1000 + 1 + 10 + 7 + 10);
  Land(memory, {{16, 1, false}}, 2000);
  EXPECT_EQ(memory.Drain().counts.read_bytes, 64);
}

TEST(L2, ReplacementFollowsThePolicy) {
  for (const bool lru : {true, false}) {
    MemorySystem memory(Cached(false, lru));
    EXPECT_EQ(TouchLines(memory, {0, 1, 2, 3, 0, 4}).l2_hits, kLineBlocks);
    EXPECT_EQ(TouchLines(memory, {0}).l2_hits, lru ? kLineBlocks : 0);
  }
}

TEST(L2, WritesGoThroughAtOnceOrBackOnEviction) {
  for (const bool write_back : {false, true}) {
    MemorySystem memory(Cached(write_back));
    EXPECT_EQ(TouchLines(memory, {0}, true).write_bytes, write_back ? 0 : kLineBlocks * 32);
    EXPECT_EQ(TouchLines(memory, {0}).read_bytes, 0);
    EXPECT_EQ(TouchLines(memory, {1, 2, 3, 4, 5, 6, 7, 8}).write_bytes, write_back ? kLineBlocks * 32 : 0);
  }
}

TEST(L2, ResidentLinesSurviveAStreamAndTakeTheirRoom) {
  MemorySystem memory(Cached());
  memory.KeepResident(0, 3 * kLineBlocks * 32);
  memory.KeepResident(0, 32);
  EXPECT_THROW(memory.KeepResident(1 << 20, 1), Error);
  EXPECT_EQ(TouchLines(memory, {0, 1, 2, 3, 4, 3, 4, 5, 6, 7}).l2_hits, 0);
  EXPECT_EQ(TouchLines(memory, {0, 1, 2}).read_bytes, 0);
}

TEST(Crossbar, RequestsToOneChannelQueueAtItsPort) {
  MemorySystem memory(Cached());
  Land(memory, {{0, 16, false}});
  EXPECT_EQ(Land(memory, {{0, 16, false}}, 1000), 1000 + 1 + 27);
  EXPECT_EQ(Land(memory, std::vector<togsim::Run>(16, {0, 1, false}), 2000), 2000 + 16 + 27);
}

TEST(Crossbar, RemoteChannelsAreFartherBothWays) {
  MemoryConfig config = SmallChip().memory;
  config.crossbar.numa_groups = 2;
  MemorySystem memory(config);
  EXPECT_EQ(Land(memory, {{7, 1, false}}), 120);
  EXPECT_EQ(Land(memory, {{8, 1, false}}, 1000), 1000 + 120 + 2 * 20);
}

// A double-buffered kernel over column tiles of two inputs and an output.
KernelTiming Stream(Config config, DramModel model, std::mt19937 random) {
  config.memory.dram.model = model;
  const Int rows = 4 << random() % 7, columns = (1 + random() % 8) * (random() % 2 ? 7 : 16),
            across = 1 + random() % 32;
  const Int steps = std::clamp<Int>(60000 / (rows * columns), 8, 100);
  const auto tile = [&](Int tensor, Int step, Int flags) {
    const Int element = step / across * rows * across * columns + step % across * columns;
    return Tile(tensor * 40'000'000 + 4 * element, rows, columns, across * columns, flags | TOGSIM_DMA_ASYNC,
                2 * tensor + step % 2);
  };
  const TileCost cost{static_cast<Int>(random() % (rows * columns / 32 + 1)), {}};
  MemorySystem memory(config.memory);
  Core core(config.core, memory);
  core.BeginLaunch(std::span(&cost, 1));
  for (Int step = -1; step < steps; ++step) {
    for (const Int input : {0, 1}) {
      if (step + 1 < steps) core.Dma(tile(input, step + 1, 0));
    }
    if (step < 0) continue;
    for (const Int input : {0, 1}) core.Barrier(2 * input + step % 2);
    core.Uses(4 + step % 2, true);
    core.Compute(0);
    core.Dma(tile(2, step, TOGSIM_DMA_STORE));
  }
  return core.EndLaunch();
}

TEST(FastDram, TracksExactOnKernelsAndNeverBeatsTheBus) {
  constexpr int kTrials = 120;
  double total_error = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    Config config = SmallChip();
    config.core.dma.lanes = 128;
    config.memory.crossbar.ports = 16;
    config.memory.dram.xor_channels = trial % 4 != 0;
    config.memory.dram.interleave_bank_groups = trial % 3 == 0;
    const KernelTiming exact = Stream(config, DramModel::kExact, std::mt19937(trial));
    const KernelTiming fast = Stream(config, DramModel::kFast, std::mt19937(trial));
    const double error = std::abs(static_cast<double>(fast.cycles) / exact.cycles - 1);
    total_error += error;
    // Short transfers that mix reads and writes end with their unluckiest channel, which need not be the busiest.
    EXPECT_LT(error, 0.25) << trial << ": " << fast.cycles << " against " << exact.cycles;
    EXPECT_EQ(fast.row_requests, exact.row_requests);
    EXPECT_NEAR(fast.row_hits, exact.row_hits, 0.15 * exact.row_requests) << trial;
    EXPECT_GE(std::min(fast.cycles, exact.cycles) * 512, exact.read_bytes + exact.write_bytes);
  }
  EXPECT_LT(total_error / kTrials, 0.05);
}

}  // namespace
}  // namespace togsim
