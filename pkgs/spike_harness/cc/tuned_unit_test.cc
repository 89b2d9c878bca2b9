#include <gtest/gtest.h>

#include "pkgs/spike_harness/cc/test_oracle.h"

namespace togsim::spike {
namespace {

TEST(TunedHandlers, AgreeWithSpikeOnManyShortVectors) { EXPECT_GT(CompareWithSpike(128, 300), 300); }

TEST(TunedHandlers, AgreeWithSpikeOnLongVectors) { EXPECT_GT(CompareWithSpike(4096, 40), 300); }

}  // namespace
}  // namespace togsim::spike
