// The array gives the bits of a plain dot product at every SIMD level.
#include "pkgs/spike_harness/cc/matrix_unit/systolic_array.h"

#include <gtest/gtest.h>

#include <cmath>

#include "pkgs/spike_harness/cc/common/elements.h"
#include "pkgs/spike_harness/cc/testing/random_data.h"

namespace togsim::spike {
namespace {

// What popping gives for one input row and one column, by the definition.
uint32_t DotProduct(isa::ArrayType type, const uint8_t* input, const uint8_t* column, size_t lanes, size_t k_size) {
  const auto dot = [&]<class T>(T) {
    float sum = 0;
    int32_t exact = 0;
    for (size_t k = 0; k < k_size; ++k) {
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
    const size_t k_size = random.Between(1, lanes), rows = random.Between(1, 40);
    const auto type = static_cast<isa::ArrayType>(random.Between(0, 3));
    const size_t bytes = ElementBytes(type), row_bytes = lanes * bytes;
    std::vector<uint8_t> weights(k_size * row_bytes), inputs(rows * row_bytes);
    for (std::vector<uint8_t>* data : {&weights, &inputs}) {
      random.Fill(data->data(), data->size(), bytes);
      // Long sums of wild floats are all NaN, so most trials keep the exponents near zero.
      for (size_t i = bytes - 1; bytes > 1 && trial % 4 != 0 && i < data->size(); i += bytes)
        (*data)[i] = ((*data)[i] & 0x81) | 0x3e;
    }
    std::vector<uint32_t> expected(rows * lanes);
    for (size_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j)
        expected[i * lanes + j] = DotProduct(type, &inputs[i * row_bytes], &weights[j * bytes], lanes, k_size);
    }

    for (const SimdLevel simd_level : SimdLevelsFrom(SimdLevel::kReference)) {
      SystolicArray array({.lanes = lanes, .rows = lanes, .columns = columns, .weight_slots = 2}, simd_level);
      const size_t head = random.Between(0, k_size);
      array.PushWeights({weights.data(), head, type}, 1, true);
      array.PushWeights({weights.data() + head * row_bytes, k_size - head, type}, 1, false);
      std::vector<uint32_t> results(rows * lanes, 1);
      for (size_t pushed = 0, popped = 0; popped < rows;) {
        const size_t push = random.Between(0, rows - pushed), pop = random.Between(0, pushed + push - popped);
        array.PushInputs({inputs.data() + pushed * row_bytes, push, type}, 1);
        array.Pop({results.data() + popped * lanes, pop, type});
        pushed += push;
        popped += pop;
      }
      ASSERT_EQ(results, expected) << "trial " << trial << ", SIMD level " << static_cast<int>(simd_level);
    }
  }
}

}  // namespace
}  // namespace togsim::spike
