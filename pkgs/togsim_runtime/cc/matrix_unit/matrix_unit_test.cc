// Both kinds of array, through the interface that a core uses.
#include "pkgs/togsim_runtime/cc/matrix_unit/matrix_unit.h"

#include <gtest/gtest.h>

#include "pkgs/togsim_runtime/cc/testing/fixtures.h"

namespace togsim {
namespace {

constexpr Int kStart = 100;

TEST(WeightStationaryArray, OnlyAPopStallsAndOnlyUntilItsRowIsReady) {
  // The 8 rows of weights take 8 cycles, and a row's result follows 8 + 8 - 1 cycles after it enters.
  for (const Int early : {1, 0}) {
    const std::unique_ptr<MatrixUnit> unit = MakeMatrixUnit(SmallChip().core.arrays, kStart, 0);
    EXPECT_EQ(unit->Serve({kWeights, 0, 0, 8, 0, 0}, kStart), 0);
    EXPECT_EQ(unit->Serve({kInputs, 0, 0, 1, 1, 1}, kStart), 0);
    EXPECT_EQ(unit->unpopped_rows(), 1);
    EXPECT_EQ(unit->Serve({kResults, 0, 0, 1, 0, 0}, kStart + 23 - early), early);
    EXPECT_EQ(unit->unpopped_rows(), 0);
  }
}

TEST(WeightStationaryArray, EveryCycleUpToTheLastRowHasItsCause) {
  const std::unique_ptr<MatrixUnit> unit = MakeMatrixUnit(SmallChip().core.arrays, kStart, 0);
  unit->NoteMemoryWait(kStart + 5, kStart + 25);
  unit->Serve({kWeights, 0, 0, 8, 0, 0}, kStart + 30);
  unit->Serve({kInputs, 0, 0, 4, 1, 1}, kStart + 30);
  EXPECT_EQ(unit->cycles().busy, 4);
  EXPECT_EQ(unit->cycles().memory, 20);
  EXPECT_EQ(unit->cycles().weights, 7);
  EXPECT_EQ(unit->cycles().core, 11);
}

TEST(WeightStationaryArray, PlanesShareTheirResultsAndRowsEnterAtTheirRate) {
  // 16 rows of weights take 8 cycles, and 8 rows of inputs 4. The fourth result is ready at 8 + 3 + 15.
  for (const Int early : {1, 0}) {
    const std::unique_ptr<MatrixUnit> unit = MakeMatrixUnit(SmallChip().core.arrays, kStart, 0);
    unit->Serve({kWeights, 0, 0, 16, 0, 0, 2}, kStart);
    unit->Serve({kInputs, 0, 0, 8, 1, 1, 2, 2}, kStart);
    EXPECT_EQ(unit->cycles().busy, 4);
    EXPECT_EQ(unit->unpopped_rows(), 4);
    EXPECT_EQ(unit->Serve({kResults, 0, 0, 4, 0, 0}, kStart + 26 - early), early);
  }
}

TEST(OutputStationaryArray, ABlockTakesItsDepthAndOneCrossing) {
  // It starts in cycle 2, and takes 8 + 5 positions of K and 8 + 8 - 2 more cycles.
  for (const Int early : {1, 0}) {
    ArrayConfig config = SmallChip().core.arrays;
    config.output_stationary = true;
    const std::unique_ptr<MatrixUnit> unit = MakeMatrixUnit(config, kStart, 0);
    for (const Int depth : {8, 5}) {
      unit->Serve({kWeights, 0, 0, depth, 0, 0}, kStart);
      unit->Serve({kInputs, 0, 0, 3, 1, 1}, kStart);
    }
    EXPECT_THROW(unit->Serve({kResults, 0, 0, 1, 0, 0}, kStart), Error);
    unit->Serve({kDrain, 0, 0, 1, 2, 2}, kStart);
    EXPECT_EQ(unit->cycles().busy, 27);
    EXPECT_EQ(unit->Serve({kResults, 0, 0, 1, 0, 0}, kStart + 29 - early), early);
    EXPECT_EQ(unit->unpopped_rows(), 2);
  }
}

}  // namespace
}  // namespace togsim
