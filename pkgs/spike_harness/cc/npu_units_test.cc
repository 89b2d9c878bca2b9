// The arrays and the special functions give the same bits at every tuning.
#include <gtest/gtest.h>

#include <cmath>

#include "pkgs/spike_harness/cc/special_functions.h"
#include "pkgs/spike_harness/cc/systolic_array.h"
#include "pkgs/spike_harness/cc/testing.h"

namespace togsim::spike {
namespace {

// What popping gives for one input row and one column, by the definition.
uint32_t DotProduct(isa::ArrayType type, const uint8_t* input, const uint8_t* column, size_t lanes, size_t depth) {
  const auto dot = [&]<class T>(T) {
    float sum = 0;
    int32_t exact = 0;
    for (size_t k = 0; k < depth; ++k) {
      const auto x = Widen(Load<T>(input + k * sizeof(T))), w = Widen(Load<T>(column + k * lanes * sizeof(T)));
      if constexpr (std::is_integral_v<T>) {
        exact += x * w;
      } else {
        sum = std::fma(x, w, sum);
      }
    }
    return std::is_integral_v<T> ? exact : std::bit_cast<uint32_t>(Narrow<float>(sum));
  };
  using enum isa::ArrayType;
  return type == kF32 ? dot(float{}) : type == kBf16 ? dot(BFloat{}) : type == kF16 ? dot(Half{}) : dot(int8_t{});
}

TEST(SystolicArray, AgreesWithTheDefinition) {
  Random random;
  for (int trial = 0; trial < 200; ++trial) {
    const int64_t lanes = random.Of({2, 8, 32, 128}), columns = random.OneIn(2) ? lanes : random.Between(1, lanes);
    const size_t depth = random.Between(1, lanes), rows = random.Between(1, 40);
    const auto type = static_cast<isa::ArrayType>(random.Between(0, 3));
    const size_t bytes = ElementBytes(type), row_bytes = lanes * bytes;
    std::vector<uint8_t> weights(depth * row_bytes), inputs(rows * row_bytes);
    for (std::vector<uint8_t>* data : {&weights, &inputs}) {
      random.Fill(data->data(), data->size(), bytes);
      // Long sums of wild floats are all NaN, so most trials keep the exponents near zero.
      for (size_t i = bytes - 1; bytes > 1 && trial % 4 != 0 && i < data->size(); i += bytes)
        (*data)[i] = ((*data)[i] & 0x81) | 0x3e;
    }
    std::vector<uint32_t> expected(rows * lanes);
    for (size_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j)
        expected[i * lanes + j] = DotProduct(type, &inputs[i * row_bytes], &weights[j * bytes], lanes, depth);
    }

    for (const Tuning tuning : TuningsFrom(Tuning::kReference)) {
      SystolicArray array({{{"lanes", lanes}, {"sa_rows", lanes}, {"sa_cols", columns}, {"sa_weight_buffer_depth", 2}}},
                          tuning);
      const size_t head = random.Between(0, depth);
      array.PushWeights({weights.data(), head, type}, 1, true);
      array.PushWeights({weights.data() + head * row_bytes, depth - head, type}, 1, false);
      std::vector<uint32_t> results(rows * lanes, 1);
      for (size_t pushed = 0, popped = 0; popped < rows;) {
        const size_t push = random.Between(0, rows - pushed), pop = random.Between(0, pushed + push - popped);
        array.PushInputs({inputs.data() + pushed * row_bytes, push, type}, 1);
        array.Pop({results.data() + popped * lanes, pop, type});
        pushed += push;
        popped += pop;
      }
      ASSERT_EQ(results, expected) << "trial " << trial << ", tuning " << static_cast<int>(tuning);
    }
  }
}

void ExpectWithinUlps(uint32_t word, double (*exact)(double), double ulps) {
  std::vector<float> inputs{0.0f, -0.0f, INFINITY, -INFINITY};
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += 4099)
    inputs.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  std::vector<float> plain(inputs.size()), tuned(inputs.size());
  ApplySpecialFunction(word, sizeof(float), plain.data(), inputs.data(), inputs.size(), Tuning::kReference);
  for (const Tuning tuning : TuningsFrom(Tuning::kBaseline)) {
    ApplySpecialFunction(word, sizeof(float), tuned.data(), inputs.data(), inputs.size(), tuning);
    EXPECT_EQ(std::memcmp(tuned.data(), plain.data(), plain.size() * sizeof(float)), 0);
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
