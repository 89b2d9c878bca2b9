// Reads every setting that the harness uses, by the name that togsim_spike.settings gives it.
#pragma once

#include "pkgs/native_support/cc/settings.h"
#include "pkgs/spike_harness/cc/costing/tile_coster.h"
#include "pkgs/spike_harness/cc/machine/machine.h"

namespace togsim::spike {

MachineConfig ReadMachineConfig(const Settings& settings);
CostConfig ReadCostConfig(const Settings& settings);

}  // namespace togsim::spike
