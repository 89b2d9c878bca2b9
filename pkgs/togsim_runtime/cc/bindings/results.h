// Gives a launch's measurements to Python by name. The caller holds the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include "pkgs/togsim_runtime/cc/chip/chip.h"

namespace togsim {

// The keys are the integer fields of togsim_runtime.KernelTiming.
nanobind::dict CountersByName(const KernelTiming& timing);
// Maps each unit of a core to its busy cycles, and its stalled cycles by cause.
nanobind::dict UnitTimesByName(const Core& core);
// Maps each track of a core that has spans to an array, with a row for each span.
nanobind::dict TracksByName(const Core& core);

}  // namespace togsim
