#include "pkgs/togsim_runtime/cc/memory/memory_system.h"

#include <gtest/gtest.h>

#include "pkgs/togsim_runtime/cc/testing/fixtures.h"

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

struct Memory : MemorySystem {
  using MemorySystem::MemorySystem;
  MemoryCounts Counts() { return Drain(stats, kForever).counts; }
  LaunchStats stats;
};

Time Complete(Memory& memory, std::vector<BlockRun> runs, Time at = 0) {
  MemoryAccess access;
  memory.Submit({runs, at, at}, 0, access, memory.stats);
  return *memory.Finish(access, kForever);
}

MemoryCounts TouchLines(Memory& memory, std::vector<Int> lines, bool write = false) {
  for (const Int line : lines) Complete(memory, {{line * kLineBlocks, kLineBlocks, write}});
  return memory.Counts();
}

TEST(L2, HitSkipsDramAndOtherSectorsStillMiss) {
  Memory memory(Cached());
  EXPECT_EQ(Complete(memory, {{0, 1, false}}), 10 + 7 + 100 + 10);
  EXPECT_EQ(Complete(memory, {{0, 1, false}}, 1000), 1000 + 1 + 10 + 7 + 10);
  Complete(memory, {{16, 1, false}}, 2000);
  EXPECT_EQ(memory.Counts().read_bytes, 64);
}

TEST(L2, ReplacementFollowsThePolicy) {
  for (const bool lru : {true, false}) {
    Memory memory(Cached(false, lru));
    EXPECT_EQ(TouchLines(memory, {0, 1, 2, 3, 0, 4}).l2_hits, kLineBlocks);
    EXPECT_EQ(TouchLines(memory, {0}).l2_hits, lru ? kLineBlocks : 0);
  }
}

TEST(L2, WritesGoThroughAtOnceOrBackOnEviction) {
  for (const bool write_back : {false, true}) {
    Memory memory(Cached(write_back));
    EXPECT_EQ(TouchLines(memory, {0}, true).write_bytes, write_back ? 0 : kLineBlocks * 32);
    EXPECT_EQ(TouchLines(memory, {0}).read_bytes, 0);
    EXPECT_EQ(TouchLines(memory, {1, 2, 3, 4, 5, 6, 7, 8}).write_bytes, write_back ? kLineBlocks * 32 : 0);
  }
}

TEST(L2, ResidentLinesSurviveAStreamAndTakeTheirRoom) {
  Memory memory(Cached());
  memory.KeepResident(0, 3 * kLineBlocks * 32);
  memory.KeepResident(0, 32);
  EXPECT_THROW(memory.KeepResident(1 << 20, 1), Error);
  EXPECT_EQ(TouchLines(memory, {0, 1, 2, 3, 4, 3, 4, 5, 6, 7}).l2_hits, 0);
  EXPECT_EQ(TouchLines(memory, {0, 1, 2}).read_bytes, 0);
}

TEST(Crossbar, RequestsToOneChannelQueueAtItsPort) {
  Memory memory(Cached());
  Complete(memory, {{0, 16, false}});
  EXPECT_EQ(Complete(memory, {{0, 16, false}}, 1000), 1000 + 1 + 27);
  EXPECT_EQ(Complete(memory, std::vector<togsim::BlockRun>(16, {0, 1, false}), 2000), 2000 + 16 + 27);
}

TEST(Crossbar, RemoteChannelsAreFartherBothWays) {
  MemoryConfig config = SmallChip().memory;
  config.interconnect.numa_groups = 2;
  Memory memory(config);
  EXPECT_EQ(Complete(memory, {{7, 1, false}}), 120);
  EXPECT_EQ(Complete(memory, {{8, 1, false}}, 1000), 1000 + 120 + 2 * 20);
}

}  // namespace
}  // namespace togsim
