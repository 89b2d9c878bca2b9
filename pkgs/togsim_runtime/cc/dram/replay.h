// Runs a stream of addresses through DRAM alone.
#pragma once

#include <span>

#include "pkgs/togsim_runtime/cc/common/config.h"

namespace togsim {

// Returns the DRAM clocks to drain one request for each byte address, all offered at clock 0. `writes` has a flag for
// each address.
Int ReplayDram(const DramConfig& config, std::span<const Int> addresses, std::span<const bool> writes);

}  // namespace togsim
