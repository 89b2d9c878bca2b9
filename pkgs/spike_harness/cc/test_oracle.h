// Holds every tuned handler to Spike's own. It is apart from the test since Spike and gtest differ in their
// std::string.
#pragma once

#include <cstdint>

namespace togsim::spike {

// Tries each instruction that has a tuned handler until the handler has accepted so many random cases. Returns how many
// instructions that was, and throws a Fault at the first difference.
int CompareWithSpike(int64_t vlen_bits, int cases);

}  // namespace togsim::spike
