// Seeded data for the tests that compare a fast path with its reference.
#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <random>
#include <vector>

#include "pkgs/spike_harness/cc/common/elements.h"
#include "pkgs/spike_harness/cc/common/simd.h"

namespace togsim::spike {

// Every SIMD level from `first` that this host can run.
inline std::vector<SimdLevel> SimdLevelsFrom(SimdLevel first) {
  std::vector<SimdLevel> levels;
  for (int i = static_cast<int>(first); i <= static_cast<int>(BestSimdLevel()); ++i)
    levels.push_back(static_cast<SimdLevel>(i));
  return levels;
}

class Random {
 public:
  uint64_t Bits() { return engine_(); }
  // Both bounds are inclusive.
  int64_t Between(int64_t low, int64_t high) { return low + Bits() % (high - low + 1); }
  bool OneIn(int n) { return Bits() % n == 0; }
  template <class T>
  T Of(std::initializer_list<T> choices) {
    return choices.begin()[Bits() % choices.size()];
  }

  // Favours the edge cases of integers and floats: limits, zeros, infinities, NaNs, denormals and ties.
  uint64_t Element(unsigned bytes) {
    const int bits = 8 * bytes, fraction = bytes == 8 ? 52 : bytes == 4 ? 23 : bytes == 2 ? 10 : 3;
    const uint64_t top = uint64_t{1} << (bits - 1), sign = OneIn(2) ? top : 0, unit = uint64_t{1} << fraction;
    const uint64_t infinity = top - unit, one = infinity / 2 & -unit;
    switch (Bits() % 8) {
      case 0:
        return sign | Of<uint64_t>({0, 1, top - 1, unit, unit - 1, one, infinity, infinity - 1, infinity + 1});
      case 1:
        return Between(-4, 70);
      case 2:
        return sign | Bits() % unit;
      case 3:
        return sign | (one + Between(-2, 66) * unit + Between(-1, 1));
      case 4:
        return sign | ((one + Between(-26, 17) * unit + Bits() % unit) & -(uint64_t{1} << Between(0, fraction)));
      case 5:
        return sign | (one + Bits() % (4 * unit));
      default:
        return Bits();
    }
  }

  void Fill(void* start, size_t size, unsigned element_bytes) {
    for (size_t i = 0; i + element_bytes <= size; i += element_bytes) {
      const uint64_t element = Element(element_bytes);
      std::memcpy(static_cast<uint8_t*>(start) + i, &element, element_bytes);
    }
  }

 private:
  std::mt19937_64 engine_{1};
};

}  // namespace togsim::spike
