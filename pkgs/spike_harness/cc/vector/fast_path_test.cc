#include <gtest/gtest.h>

#include "pkgs/spike_harness/cc/vector/spike_oracle.h"

namespace togsim::spike {
namespace {

constexpr int kFastInstructions = 293;

TEST(FastHandlers, AgreeWithSpikeOnManyShortVectors) { EXPECT_GE(CompareWithSpike(128, 300), kFastInstructions); }

TEST(FastHandlers, AgreeWithSpikeOnLongVectors) { EXPECT_GE(CompareWithSpike(4096, 40), kFastInstructions); }

}  // namespace
}  // namespace togsim::spike
