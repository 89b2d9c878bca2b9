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
  bool strided = false;  // they lie in one strided box, which may come again elsewhere
  Int requests = CountRequests(runs);
  // They are part of a short transfer whose core keeps waiting for memory, so the last one's latency matters.
  bool urgent = false;
};

// What DRAM has done for one launch. `served` counts the requests among which `row_hits` were found.
struct DramAccount {
  double last_clock = 0;
  Int requests = 0, served = 0, row_hits = 0;
};

// Follows the batches of one transfer. It must stay in place until they are finished.
struct Ticket {
  DramAccount* account = nullptr;
  double finished_clock = 0;  // the latest read returned or write accepted so far
  Int queued_reads = 0;
};

// Batches come in order of arrival. A later batch may reorder an earlier one, so DRAM runs ahead only on request, and
// no further than the `limit` before which nothing else will arrive.
class Dram {
 public:
  virtual ~Dram() = default;

  // Returns when the last request entered its queue.
  virtual Time Submit(const Batch& batch, Ticket& ticket) = 0;

  // Runs until the ticket's `finished_clock` is final, and says whether it is.
  virtual bool Finish(Ticket& ticket, Time limit) = 0;

  // Runs until the queues are empty, of writes too.
  virtual void Drain(Time limit) = 0;
};

std::unique_ptr<Dram> MakeDram(const DramConfig& config);

}  // namespace togsim
