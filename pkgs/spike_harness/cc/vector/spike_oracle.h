// Compares every fast handler with Spike's own. It is a library of its own because Spike and gtest differ in their
// std::string.
#pragma once

#include <cstdint>

namespace togsim::spike {

// Tries each instruction that has a fast handler until the handler has accepted `cases` random cases. Returns how many
// instructions that was, and throws a Fault at the first difference.
int CompareWithSpike(int64_t vlen_bits, int cases);

}  // namespace togsim::spike
