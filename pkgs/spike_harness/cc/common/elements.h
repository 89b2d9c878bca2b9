// Element types, and RISC-V's rules for floats, written without branches so that loops over them vectorise.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

namespace togsim::spike {

enum class Half : uint16_t {};
enum class BFloat : uint16_t {};

// Widen gives the type in which the host computes with an element, exactly.
template <class T>
T Widen(T value) {
  return value;
}

inline float Widen(BFloat value) { return std::bit_cast<float>(static_cast<uint32_t>(value) << 16); }

inline float Widen(Half value) {
  const uint32_t bits = static_cast<uint32_t>(value), magnitude = (bits & 0x7fff) << 13;
  const uint32_t finite = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) * 0x1p112f);
  return std::bit_cast<float>((magnitude >= 0x7c00 << 13 ? magnitude | 0x7f800000 : finite) | (bits & 0x8000) << 16);
}

inline Half RoundToHalf(float value) {
  const uint32_t bits = std::bit_cast<uint32_t>(value), magnitude = bits & 0x7fffffff;
  // Adding one half leaves a sum whose last place is that of an fp16 denormal, so the addition does the rounding.
  const uint32_t denormal = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5f) - 0x3f000000;
  const uint32_t normal = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  const uint32_t rounded = magnitude >= (127 + 16) << 23 ? 0x7c00 : magnitude < (127 - 14) << 23 ? denormal : normal;
  return static_cast<Half>(value != value ? 0x7e00 : rounded | (bits >> 16 & 0x8000));
}

inline BFloat RoundToBFloat(float value) {
  const uint32_t bits = std::bit_cast<uint32_t>(value);
  return static_cast<BFloat>(value != value ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

// Narrow makes an element of a result: floats round to nearest even, and every NaN becomes the canonical one.
template <class T, class Value>
T Narrow(Value value) {
  if constexpr (std::is_same_v<T, Half>) {
    return RoundToHalf(value);
  } else if constexpr (std::is_same_v<T, BFloat>) {
    return RoundToBFloat(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    const T result = static_cast<T>(value);
    return result != result ? std::numeric_limits<T>::quiet_NaN() : result;
  } else {
    return static_cast<T>(value);
  }
}

template <class T>
T Load(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
void Store(void* address, T value) {
  std::memcpy(address, &value, sizeof value);
}

// Calls `visit` with a zero of the unsigned type that has so many bytes.
template <class Visit>
decltype(auto) WithUnsigned(size_t bytes, Visit visit) {
  switch (bytes) {
    case 1:
      return visit(uint8_t{});
    case 2:
      return visit(uint16_t{});
    case 4:
      return visit(uint32_t{});
    default:
      return visit(uint64_t{});
  }
}

}  // namespace togsim::spike
