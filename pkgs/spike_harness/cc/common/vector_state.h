// A view of a hart's vector unit, free of Spike's headers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace togsim::spike {

inline constexpr unsigned kRegisters = 32;
inline constexpr size_t kMaxGroupBytes = 8 * 65536 / 8;

struct VectorState {
  uint8_t* registers;
  size_t register_bytes;
  size_t vl, vlmax;
  unsigned element_bytes;
  // True if vtype is legal and vstart is zero.
  bool legal_config;

  uint8_t* Register(unsigned number) const { return registers + number * register_bytes; }

  // How many registers a group of elements of this size spans: 0 if it is only part of one.
  unsigned GroupSize(unsigned bytes) const { return vlmax * bytes >> __builtin_ctzl(register_bytes); }

  bool IsGroup(unsigned first, unsigned bytes) const {
    const unsigned size = GroupSize(bytes);
    return size <= 1 || (size <= 8 && (first & (size - 1)) == 0);
  }

  bool Overlap(unsigned first, unsigned first_bytes, unsigned second, unsigned second_bytes) const {
    return first == second ||
           (first < second ? second - first < GroupSize(first_bytes) : first - second < GroupSize(second_bytes));
  }
};

}  // namespace togsim::spike
