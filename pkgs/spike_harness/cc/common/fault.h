// The exceptions that end a run. The bindings turn them into Python's.
#pragma once

#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <stdexcept>

namespace togsim::spike {

struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// An `ebreak`: the kernel found an index out of range.
struct IndexTrap {
  int64_t value, bound, site;
};

[[noreturn, gnu::format(printf, 1, 2)]] inline void Fail(const char* format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  throw Fault(message);
}

}  // namespace togsim::spike
