// Loads a kernel's compiled trace, and runs it against a core.
#pragma once

#include "pkgs/togsim_runtime/cc/core/core.h"

namespace togsim {

// A shared library that exports what togsim_trace.h asks for. It stays loaded for the life of the process.
class TraceLibrary {
 public:
  // `entry` names the trace's function. Throws an Error if the file cannot be loaded, or lacks one of the symbols.
  TraceLibrary(const char* path, const char* entry);

  // The caller must check that this is TOGSIM_TRACE_ABI before it runs the trace.
  int abi() const { return abi_; }

  // Makes the trace's calls on the core. It must be called from a task of the scheduler.
  void Run(Core& core, Scheduler& scheduler, const togsim_int* arguments) const;

 private:
  int abi_;
  togsim_trace_fn* entry_;
};

}  // namespace togsim
