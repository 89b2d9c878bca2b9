#include <gtest/gtest.h>

#include "pkgs/spike_harness/cc/test_oracle.h"

namespace togsim::spike {
namespace {

constexpr int kTunedInstructions = 293;

TEST(TunedHandlers, AgreeWithSpikeOnManyShortVectors) { EXPECT_GE(CompareWithSpike(128, 300), kTunedInstructions); }

TEST(TunedHandlers, AgreeWithSpikeOnLongVectors) { EXPECT_GE(CompareWithSpike(4096, 40), kTunedInstructions); }

}  // namespace
}  // namespace togsim::spike
