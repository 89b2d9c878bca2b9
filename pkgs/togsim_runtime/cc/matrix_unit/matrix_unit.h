// What a core knows of one matrix unit. An instance lasts for one launch.
#pragma once

#include <memory>

#include "pkgs/togsim_runtime/cc/common/config.h"
#include "pkgs/togsim_runtime/cc/common/track.h"

namespace togsim {

// These two mirror togsim_target's ArrayPort and ArrayTraffic. The cycles count from the start of a tile.
enum ArrayPort : Int { kWeights, kInputs, kResults, kDrain };
struct ArrayTraffic {
  Int port, array, slot, rows, first_cycle, last_cycle;
  double rate = 1;
  Int planes = 1;
};

// The cycles up to the unit's last input row: `busy` taking rows; stalled with rows whose `weights` are still loading;
// or stalled without rows, while the core waits for `memory` or the `core` does other work.
struct ArrayCycles {
  Int busy = 0, memory = 0, weights = 0, core = 0;
};

// The core calls it in program order, and `tile_start` never decreases.
class MatrixUnit {
 public:
  virtual ~MatrixUnit() = default;

  // Pushes or pops at least one row, and returns the cycles for which that stalls the core. Throws an Error for
  // traffic that the hardware could not serve.
  virtual Int Serve(const ArrayTraffic& traffic, Int tile_start) = 0;
  // Records that the core waits for a transfer between these cycles. It only affects the causes in `cycles`.
  virtual void NoteMemoryWait(Int begin, Int end) = 0;

  // The result rows that are still to be popped. A launch must end with none.
  virtual Int unpopped_rows() const = 0;
  virtual const ArrayCycles& cycles() const = 0;
  virtual const Track& track() const = 0;
};

std::unique_ptr<MatrixUnit> MakeMatrixUnit(const ArrayConfig& config, Int start_cycle, Int track_spans);

}  // namespace togsim
