// The special functions are accurate, and give the same bits at every SIMD level.
#include "pkgs/spike_harness/cc/special_functions/special_functions.h"

#include <gtest/gtest.h>

#include <cmath>

#include "pkgs/isa_gemmini/isa.h"
#include "pkgs/spike_harness/cc/testing/random_data.h"

namespace togsim::spike {
namespace {

void ExpectWithinUlps(uint32_t word, double (*exact)(double), double ulps) {
  std::vector<float> inputs{0.0f, -0.0f, INFINITY, -INFINITY};
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 4099)
    inputs.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  std::vector<float> plain(inputs.size()), fast(inputs.size());
  ApplySpecialFunction(word, sizeof(float), plain.data(), inputs.data(), inputs.size(), SimdLevel::kReference);
  for (const SimdLevel simd_level : SimdLevelsFrom(SimdLevel::kBaseline)) {
    ApplySpecialFunction(word, sizeof(float), fast.data(), inputs.data(), inputs.size(), simd_level);
    EXPECT_EQ(std::memcmp(fast.data(), plain.data(), plain.size() * sizeof(float)), 0);
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const double expected = exact(inputs[i]);
    const float rounded = Narrow<float>(expected);
    if (!std::isfinite(rounded) || expected == 0) {
      ASSERT_EQ(std::bit_cast<uint32_t>(plain[i]), std::bit_cast<uint32_t>(rounded)) << inputs[i];
    } else {
      ASSERT_LE(std::fabs(plain[i] - expected),
                ulps * (std::nextafter(std::fabs(rounded), INFINITY) - std::fabs(rounded)))
          << inputs[i];
    }
  }
}

TEST(SpecialFunctions, Exp) { ExpectWithinUlps(isa::Exp::kMatch, std::exp, 2); }
TEST(SpecialFunctions, Tanh) { ExpectWithinUlps(isa::Tanh::kMatch, std::tanh, 2); }
TEST(SpecialFunctions, Erf) { ExpectWithinUlps(isa::Erf::kMatch, std::erf, 2); }

}  // namespace
}  // namespace togsim::spike
