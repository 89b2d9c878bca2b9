#include "pkgs/togsim_runtime/cc/matrix_unit/matrix_unit.h"

#include "pkgs/togsim_runtime/cc/matrix_unit/output_stationary_array.h"
#include "pkgs/togsim_runtime/cc/matrix_unit/weight_stationary_array.h"

namespace togsim {

std::unique_ptr<MatrixUnit> MakeMatrixUnit(const ArrayConfig& config, Int start_cycle, Int track_spans) {
  if (config.output_stationary) return std::make_unique<OutputStationaryArray>(config, start_cycle, track_spans);
  return std::make_unique<WeightStationaryArray>(config, start_cycle, track_spans);
}

}  // namespace togsim
