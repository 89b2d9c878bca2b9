#include "pkgs/togsim_runtime/cc/matrix_unit/output_stationary_array.h"

#include <string>
#include <utility>

namespace togsim {

Int OutputStationaryArray::Serve(const ArrayTraffic& traffic, Int tile_start) {
  const Int last = tile_start + traffic.last_cycle;
  if (traffic.port == kResults) return results_.Pop(traffic, tile_start);
  if (traffic.port == kWeights) {
    queued_cycles_ += traffic.rows / traffic.rate;
    pass_rows_ = 0;
  } else if (traffic.port == kInputs) {
    if ((pass_rows_ += traffic.rows) > config_.rows) {
      throw Error("a tile gives an array " + std::to_string(pass_rows_) + " rows of sums, and sa_rows is " +
                  std::to_string(config_.rows));
    }
    held_rows_ = std::max(held_rows_, pass_rows_);
    // The array takes a column of the inputs at a time, so all of their rows must be there.
    Work(last + 1, CeilTick(std::exchange(queued_cycles_, 0)));
  } else if (held_rows_ > 0) {
    // The last operands cross to the far corner. Then the sums leave, a row a cycle, while the next block starts.
    Work(last, config_.rows + config_.cols - 2);
    results_.Add(free_, held_rows_, held_rows_);
    held_rows_ = pass_rows_ = 0;
  }
  return 0;
}

void OutputStationaryArray::Work(Int earliest, Int cycles) {
  const Int start = std::max(earliest, free_);
  cycles_.busy += cycles;
  cycles_.memory += memory_stall_;
  cycles_.core += start - free_ - std::exchange(memory_stall_, 0);
  free_ = start + cycles;
  if (cycles > 0) track_.Add(start, free_, cycles);
}

}  // namespace togsim
