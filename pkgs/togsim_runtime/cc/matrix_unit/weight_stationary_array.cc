#include "pkgs/togsim_runtime/cc/matrix_unit/weight_stationary_array.h"

#include <algorithm>
#include <string>
#include <utility>

namespace togsim {

// Flattening keeps each run of traffic to one call, the virtual one.
[[gnu::flatten]] Int WeightStationaryArray::Serve(const ArrayTraffic& traffic, Int tile_start) {
  const Int first = tile_start + traffic.first_cycle, last = tile_start + traffic.last_cycle;
  if (traffic.port == kResults) {
    const Ready ready = Pop(traffic.rows);
    return std::max<Int>({0, ready.first - first, ready.last - last});
  }
  if (traffic.port == kWeights) {
    PushWeights(traffic.slot, traffic.rows, first, last);
  } else {
    PushInputs(traffic.slot, traffic.rows, first, last);
  }
  return 0;
}

WeightStationaryArray::Slot& WeightStationaryArray::At(Int slot) {
  if (slot < 0 || slot >= config_.slots) {
    throw Error("a tile names weight slot " + std::to_string(slot) + ", and sa_weight_buffer_depth is " +
                std::to_string(config_.slots));
  }
  return slots_[slot];
}

void WeightStationaryArray::PushWeights(Int slot, Int rows, Int first, Int last) {
  Slot& state = At(slot);
  const Int start = std::max({first, weights_free_, state.released});
  state.loaded = weights_free_ = std::max(start + CeilDiv(rows, config_.weight_rows_per_cycle), last + 1);
  state.unused = true;
}

void WeightStationaryArray::PushInputs(Int slot, Int rows, Int first, Int last) {
  Slot& state = At(slot);
  const Int switching = std::exchange(state.unused, false) ? config_.switch_cycles : 0;
  const Int start = std::max({first, inputs_free_ + switching, state.loaded});
  // Where the core is the slower of the two, all rows are timed by its last push.
  const Int end = std::max(start + rows, last + 1), weights = start - std::max(first, inputs_free_);
  cycles_.busy += rows;
  cycles_.weights += weights;
  cycles_.memory += memory_stall_;
  cycles_.core += end - inputs_free_ - rows - weights - std::exchange(memory_stall_, 0);
  track_.Add(start, end, rows);
  state.released = inputs_free_ = end;
  results_.push_back({inputs_free_ - rows + config_.rows + config_.cols - 1, rows});
  unpopped_rows_ += rows;
}

WeightStationaryArray::Ready WeightStationaryArray::Pop(Int rows) {
  if (rows > unpopped_rows_) {
    throw Error("a tile pops " + std::to_string(rows) + " rows from an array that holds " +
                std::to_string(unpopped_rows_));
  }
  unpopped_rows_ -= rows;
  Ready ready{results_.front().ready, 0};
  while (rows > 0) {
    Results& front = results_.front();
    const Int taken = std::min(rows, front.rows);
    ready.last = front.ready + taken - 1;
    front = {front.ready + taken, front.rows - taken};
    rows -= taken;
    if (front.rows == 0) results_.pop_front();
  }
  return ready;
}

}  // namespace togsim
