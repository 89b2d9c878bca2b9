// Reads every setting that the engine uses, by the name that togsim_runtime.settings gives it.
#pragma once

#include "pkgs/native_support/cc/settings.h"
#include "pkgs/togsim_runtime/cc/common/config.h"

namespace togsim {

DramConfig ReadDramConfig(const Settings& settings);
Config ReadConfig(const Settings& settings);

}  // namespace togsim
