// Lets other Python threads run during a simulation.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

namespace togsim {

// Releases the GIL for its lifetime. Unlike nanobind::gil_scoped_release, it is safe on a daemon thread.
class ScopedGilRelease {
 public:
  ScopedGilRelease() : state_(PyEval_SaveThread()) {}
  ScopedGilRelease(const ScopedGilRelease&) = delete;

  ~ScopedGilRelease() {
    try {
      PyEval_RestoreThread(state_);
    } catch (abi::__forced_unwind&) {
      // Python is exiting, and ends a daemon thread that asks for the GIL by unwinding its stack. That would abort the
      // process at the first noexcept frame, so the thread sleeps until the process is gone.
      for (;;) pause();
    }
  }

 private:
  PyThreadState* state_;
};

}  // namespace togsim
