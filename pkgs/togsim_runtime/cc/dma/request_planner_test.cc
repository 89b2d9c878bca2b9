#include "pkgs/togsim_runtime/cc/dma/request_planner.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "pkgs/togsim_runtime/cc/testing/fixtures.h"

namespace togsim {
namespace {

using Runs = std::vector<BlockRun>;

togsim_transfer RandomTransfer(std::mt19937& random) {
  togsim_transfer transfer = Tile(100000 + random() % 512, 1, 1, 1);
  transfer.element_bytes = 1 << random() % 4;
  for (int i = 0; i < 4; ++i) {
    transfer.extent[i] = 1 + random() % 5;
    transfer.low[i] = static_cast<Int>(random() % 5) - 3;
    transfer.high[i] = 1 + random() % 8;
    const Int reach = 1 << random() % 8;
    transfer.stride[i] = static_cast<Int>(random() % (2 * reach + 1)) - reach;
  }
  return transfer;
}

std::set<Int> BytesByWalking(const togsim_transfer& transfer) {
  std::vector<Int> starts = {transfer.address};
  for (int i = 0; i < 4; ++i) {
    std::vector<Int> next;
    for (Int at = 0; at < transfer.extent[i]; ++at) {
      if (at < transfer.low[i] || at >= transfer.high[i]) continue;
      for (const Int start : starts) next.push_back(start + at * transfer.stride[i] * transfer.element_bytes);
    }
    starts = next;
  }
  std::set<Int> bytes;
  for (const Int start : starts) {
    for (Int byte = 0; byte < transfer.element_bytes; ++byte) bytes.insert(start + byte);
  }
  return bytes;
}

TEST(RequestPlanner, AgreesWithWalkingEveryPosition) {
  std::mt19937 random(1);
  RequestPlanner planner(32);
  std::set<Int> previous_bytes;
  std::optional<Footprint> previous;
  for (int trial = 0; trial < 5000; ++trial) {
    const togsim_transfer transfer = RandomTransfer(random);
    const std::set<Int> bytes = BytesByWalking(transfer);
    std::set<Int> blocks;
    for (const Int byte : bytes) blocks.insert(byte / 32);
    Runs expected;
    for (const Int block : blocks) Append(expected, {block, 1, false});

    const RequestPlanner::Plan& plan = planner.Make(transfer);
    ASSERT_EQ(plan.runs, expected) << trial;
    ASSERT_EQ(plan.useful_bytes, std::ssize(bytes)) << trial;
    if (previous && plan.footprint) {
      const bool shared = std::ranges::any_of(bytes, [&](Int byte) { return previous_bytes.contains(byte); });
      ASSERT_EQ(plan.footprint->Overlaps(*previous), shared) << trial;
    }
    previous = plan.footprint;
    previous_bytes = bytes;
  }
}

Runs Gathered(togsim_transfer transfer, Int shared_axes, const std::vector<Int>& offsets) {
  transfer.flags = TOGSIM_DMA_INDIRECT;
  transfer.shared_axes = shared_axes;
  RequestPlanner planner(32);
  planner.UseOffsets(offsets);
  const Runs runs = planner.Make(transfer).runs;
  EXPECT_EQ(planner.unused_offsets(), 0);
  return runs;
}

TEST(RequestPlanner, RowGatherFollowsItsOffsetsAndSkipsMaskedRows) {
  togsim_transfer transfer = Tile(3200, 8, 16, 0);
  transfer.high[2] = 4;
  EXPECT_EQ(Gathered(transfer, 8, {160, 176, -16, 160}), (Runs{{120, 4, false}, {98, 2, false}, {120, 2, false}}));
}

TEST(RequestPlanner, NeighboursWithinARequestShareIt) {
  togsim_transfer transfer = Tile(0, 1, 6, 0);
  transfer.stride[3] = 0;
  EXPECT_EQ(Gathered(transfer, 0, {0, 7, 3, 80, 81, 1}), (Runs{{0, 1, false}, {10, 1, false}, {0, 1, false}}));
}

TEST(RequestPlanner, ColumnGatherReusesItsOffsetsOnEveryRow) {
  togsim_transfer transfer = Tile(0, 2, 3, 800);
  transfer.stride[3] = 0;
  EXPECT_EQ(Gathered(transfer, 4, {1, 2, 40}), (Runs{{0, 1, false}, {5, 1, false}, {100, 1, false}, {105, 1, false}}));
}

TEST(RequestPlanner, UnknownOffsetsScatterEachRowTheSameWayEveryTime) {
  togsim_transfer transfer = Tile(0, 100, 16, 0, TOGSIM_DMA_INDIRECT);
  transfer.shared_axes = 8;
  const Runs runs = RequestPlanner(32).Make(transfer).runs;
  EXPECT_EQ(runs.size(), 100u);
  EXPECT_EQ(CountRequests(runs), 200);
  EXPECT_EQ(RequestPlanner(32).Make(transfer).runs, runs);
}

TEST(RequestPlanner, RefusesWhatNoHardwareCouldDo) {
  RequestPlanner planner(32);
  EXPECT_THROW(planner.Make(Tile(-4, 1, 1, 0)), Error);
  EXPECT_THROW(planner.Make(Tile(0, 0, 1, 0)), Error);
  EXPECT_THROW(planner.Make(Tile(0, 2, 1, Int{1} << 62)), Error);
  EXPECT_THROW(Gathered(Tile(0, 2, 8, 0), 8, {0}), Error);
  EXPECT_THROW(Gathered(Tile(0, 1, 8, 0), 8, {Int{1} << 62}), Error);
}

}  // namespace
}  // namespace togsim
