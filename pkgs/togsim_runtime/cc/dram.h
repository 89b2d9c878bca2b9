// What the rest of the engine knows of DRAM.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "config.h"

namespace togsim {

// Requests to consecutive blocks. A block is an address divided by the request size.
struct Run {
  Int first, count;
  bool write;
  bool operator==(const Run&) const = default;
};

// Appends a run, joining it to the last one where it continues it.
inline void Append(std::vector<Run>& runs, Run run) {
  if (!runs.empty() && runs.back().write == run.write && runs.back().first + runs.back().count == run.first) {
    runs.back().count += run.count;
  } else {
    runs.push_back(run);
  }
}

inline Int CountRequests(std::span<const Run> runs) {
  Int requests = 0;
  for (const Run& run : runs) requests += run.count;
  return requests;
}

// At least one request. They arrive in order, evenly spread from `first` to `last`.
struct Batch {
  std::span<const Run> runs;
  Time first, last;
};

struct Drained {
  Time time = 0;
  Int row_hits = 0, row_requests = 0;
};

// Batches come in order of arrival. A later batch may reorder an earlier one, so times are asked for only when needed:
// whoever calls Finish or Drain waits, and submits nothing that arrives before the time returned.
class Dram {
 public:
  virtual ~Dram() = default;

  // Returns the batch's ticket.
  virtual Int Submit(const Batch& batch) = 0;

  // When the batch's reads have returned and its writes have been accepted.
  virtual Time Finish(Int ticket) = 0;

  // Completes everything, writes too, and reports on the batches since the last call. Their tickets expire.
  virtual Drained Drain() = 0;
};

std::unique_ptr<Dram> MakeDram(const DramConfig& config);

}  // namespace togsim
