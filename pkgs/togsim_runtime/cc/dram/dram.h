// What the rest of the engine knows of DRAM.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "pkgs/togsim_runtime/cc/common/config.h"

namespace togsim {

// Requests to consecutive blocks. A block is an address divided by the request size.
struct BlockRun {
  Int first, count;
  bool write;
  bool operator==(const BlockRun&) const = default;
};

// Appends a run, joining it to the last one where it continues it.
inline void Append(std::vector<BlockRun>& runs, BlockRun run) {
  if (!runs.empty() && runs.back().write == run.write && runs.back().first + runs.back().count == run.first) {
    runs.back().count += run.count;
  } else {
    runs.push_back(run);
  }
}

inline Int CountRequests(std::span<const BlockRun> runs) {
  Int requests = 0;
  for (const BlockRun& run : runs) requests += run.count;
  return requests;
}

// A batch has one or more requests. They arrive in order, evenly spread from `first` to `last`.
struct Batch {
  std::span<const BlockRun> runs;
  Time first, last;
  bool strided = false;  // they lie in one strided box, which may come again elsewhere
  Int requests = CountRequests(runs);
  // They are part of a short transfer whose core keeps waiting for memory, so the last one's latency matters.
  bool latency_critical = false;
};

// What DRAM has done for one launch. `served` counts the requests among which `row_hits` were found.
struct DramStats {
  double last_clock = 0;
  Int requests = 0, served = 0, row_hits = 0;
};

// Tracks the completion of one transfer's batches. It must not move until they are finished.
struct CompletionToken {
  DramStats* stats = nullptr;
  double finished_clock = 0;  // the latest read returned or write accepted so far
  Int queued_reads = 0;
};

// Batches come in order of arrival. A later batch may reorder an earlier one, so DRAM runs ahead only on request, and
// no further than the `limit` before which nothing else will arrive.
class Dram {
 public:
  virtual ~Dram() = default;

  // Returns when the last request entered its queue.
  virtual Time Submit(const Batch& batch, CompletionToken& token) = 0;

  // Runs until the token's `finished_clock` is final, and returns whether it is.
  virtual bool Finish(CompletionToken& token, Time limit) = 0;

  // Runs until the queues are empty, of writes too.
  virtual void Drain(Time limit) = 0;
};

std::unique_ptr<Dram> MakeDram(const DramConfig& config);

}  // namespace togsim
