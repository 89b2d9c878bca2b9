// An elementwise instruction at one SEW, as a loop over plain arrays.
#pragma once

#include <cmath>
#include <map>
#include <string_view>
#include <vector>

#include "pkgs/spike_harness/cc/common/elements.h"
#include "pkgs/spike_harness/cc/vector/handlers.h"

namespace togsim::spike {

// `left` is vs2, `right` is vs1 or a splat of the scalar, and `old` is the destination's present value.
using LoopFunction = void(void* result, const void* left, const void* right, const void* old, size_t count);

// Sets of rounding modes for which a loop is right. Integer instructions ignore even an illegal mode.
inline constexpr unsigned kIgnoresRounding = 0xff, kAnyRounding = (1 << kRoundingModes) - 1,
                          kOnlyNearest = 1 << kNearestEven;

struct ElementwiseLoop {
  Variants<LoopFunction> variants;
  // `right_bytes` is 0 for a unary operation. A result that is a mask leaves the loop as one byte an element.
  unsigned sew_bytes, result_bytes, left_bytes, right_bytes;
  bool yields_mask;
  unsigned roundings;
};

// The loops of each mnemonic. A mnemonic without its last letter stands for the .vv, .vx, .vi and .vf forms alike.
using LoopTable = std::map<std::string_view, std::vector<ElementwiseLoop>>;

void AddIntegerLoops(LoopTable& table);
void AddFloatLoops(LoopTable& table);
void AddConversionLoops(LoopTable& table);

// kOperation takes (left), (left, right) or (left, right, old).
template <class Result, class Left, class Right, auto kOperation>
void ElementLoop(void* result, const void* left, const void* right, const void* old, size_t count) {
#pragma GCC ivdep
  for (size_t i = 0; i < count; ++i) {
    Result& out = static_cast<Result*>(result)[i];
    const auto a = Widen(static_cast<const Left*>(left)[i]);
    if constexpr (std::is_void_v<Right>) {
      out = Narrow<Result>(kOperation(a));
    } else if constexpr (const auto b = Widen(static_cast<const Right*>(right)[i]); requires { kOperation(a, b); }) {
      out = Narrow<Result>(kOperation(a, b));
    } else {
      out = Narrow<Result>(kOperation(a, b, Widen(static_cast<const Result*>(old)[i])));
    }
  }
}

template <class Result, class Left, class Right, auto kOperation>
ElementwiseLoop Binary(unsigned roundings) {
  return {kVariantsOf<ElementLoop<Result, Left, Right, kOperation>>,
          sizeof(Right),
          sizeof(Result),
          sizeof(Left),
          sizeof(Right),
          std::is_same_v<Result, bool>,
          roundings};
}

// SEW is the narrower of the two types, except in an integer extension.
template <class Result, class Left, auto kOperation>
ElementwiseLoop Unary(unsigned roundings, unsigned sew_bytes = std::min(sizeof(Result), sizeof(Left))) {
  return {kVariantsOf<ElementLoop<Result, Left, void, kOperation>>,
          sew_bytes,
          sizeof(Result),
          sizeof(Left),
          0,
          false,
          roundings};
}

inline constexpr auto kIdentity = [](auto a) { return a; };
inline constexpr auto kAdd = [](auto a, auto b) { return a + b; };
inline constexpr auto kAnd = [](auto a, auto b) { return a & b; };
inline constexpr auto kOr = [](auto a, auto b) { return a | b; };
inline constexpr auto kXor = [](auto a, auto b) { return a ^ b; };
inline constexpr auto kEqual = [](auto a, auto b) { return a == b; };
inline constexpr auto kNotEqual = [](auto a, auto b) { return a != b; };
inline constexpr auto kLess = [](auto a, auto b) { return a < b; };
inline constexpr auto kLessOrEqual = [](auto a, auto b) { return a <= b; };
inline constexpr auto kGreater = [](auto a, auto b) { return a > b; };

// For floats, a number is chosen over a NaN, and -0 is less than +0.
template <bool kGreatest>
inline constexpr auto kMinOrMax = []<class T>(T a, T b) {
  const T chosen = (kGreatest ? a > b : a < b) ? a : b;
  if constexpr (std::is_floating_point_v<T>) {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    const Bits x = std::bit_cast<Bits>(a), y = std::bit_cast<Bits>(b);
    const T of_numbers = a == b ? std::bit_cast<T>(kGreatest ? x & y : x | y) : chosen;
    return b != b ? a : of_numbers;
  } else {
    return chosen;
  }
};
inline constexpr auto kMin = kMinOrMax<false>;
inline constexpr auto kMax = kMinOrMax<true>;

}  // namespace togsim::spike
