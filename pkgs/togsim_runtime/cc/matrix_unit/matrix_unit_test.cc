// The weight-stationary array, through the interface that a core uses.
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

}  // namespace
}  // namespace togsim
