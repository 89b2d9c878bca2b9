#include "pkgs/togsim_runtime/cc/dram/dram.h"

#include "pkgs/togsim_runtime/cc/dram/adaptive_dram.h"
#include "pkgs/togsim_runtime/cc/dram/exact_dram.h"
#include "pkgs/togsim_runtime/cc/dram/simple_dram.h"

namespace togsim {

std::unique_ptr<Dram> MakeDram(const DramConfig& config) {
  if (config.model == DramModel::kSimple) return std::make_unique<SimpleDram>(config);
  // With one channel there is nothing for the fast model to leave out.
  if (config.model == DramModel::kExact || config.channels == 1) return std::make_unique<ExactDram>(config);
  return std::make_unique<AdaptiveDram>(config);
}

}  // namespace togsim
