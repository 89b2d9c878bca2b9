// The target's integer settings, by the names that togsim_target gives them.
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

#include "pkgs/spike_harness/cc/fault.h"

namespace togsim::spike {

struct Setting {
  const char* name;
  int64_t value;
};

// It borrows the names, so nothing keeps one beyond the call that brought it.
struct Settings {
  std::vector<Setting> values;

  int64_t operator[](const char* name) const {
    for (const Setting& each : values) {
      if (std::strcmp(each.name, name) == 0) return each.value;
    }
    Fail("the target has no setting %s", name);
  }
};

}  // namespace togsim::spike
