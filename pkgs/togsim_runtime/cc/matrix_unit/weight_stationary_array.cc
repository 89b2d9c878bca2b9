#include "pkgs/togsim_runtime/cc/matrix_unit/weight_stationary_array.h"

#include <algorithm>
#include <string>
#include <utility>

namespace togsim {

// Flattening keeps each run of traffic to one call, the virtual one.
[[gnu::flatten]] Int WeightStationaryArray::Serve(const ArrayTraffic& traffic, Int tile_start) {
  const Int first = tile_start + traffic.first_cycle, last = tile_start + traffic.last_cycle;
  if (traffic.port == kResults) return results_.Pop(traffic, tile_start);
  if (traffic.port == kWeights) PushWeights(traffic, first, last);
  if (traffic.port == kInputs) PushInputs(traffic, first, last);
  return 0;
}

WeightStationaryArray::Slot& WeightStationaryArray::At(Int slot) {
  if (slot < 0 || slot >= config_.slots) {
    throw Error("a tile names weight slot " + std::to_string(slot) + ", and sa_weight_buffer_depth is " +
                std::to_string(config_.slots));
  }
  return slots_[slot];
}

void WeightStationaryArray::PushWeights(const ArrayTraffic& traffic, Int first, Int last) {
  Slot& state = At(traffic.slot);
  const Int start = std::max({first, weights_free_, state.released});
  const Int cycles = CeilTick(traffic.rows / (config_.weight_rows_per_cycle * traffic.rate));
  state.loaded = weights_free_ = std::max(start + cycles, last + 1);
  state.unused = true;
}

void WeightStationaryArray::PushInputs(const ArrayTraffic& traffic, Int first, Int last) {
  Slot& state = At(traffic.slot);
  const Int switching = std::exchange(state.unused, false) ? config_.switch_cycles : 0;
  const Int start = std::max({first, inputs_free_ + switching, state.loaded});
  const Int busy = CeilTick(traffic.rows / traffic.rate);
  // Where the core is the slower of the two, all rows are timed by its last push.
  const Int end = std::max(start + busy, last + 1), weights = start - std::max(first, inputs_free_);
  cycles_.busy += busy;
  cycles_.weights += weights;
  cycles_.memory += memory_stall_;
  cycles_.core += end - inputs_free_ - busy - weights - std::exchange(memory_stall_, 0);
  track_.Add(start, end, busy);
  state.released = inputs_free_ = end;
  results_.Add(end - busy + config_.rows + config_.cols - 1, busy, traffic.rows / traffic.planes);
}

}  // namespace togsim
