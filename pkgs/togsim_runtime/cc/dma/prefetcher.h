// Copies tensors from DRAM to the scratchpad in the background, in order, and across launches.
// It sends only while the kernel's own transfers leave the core's ports and DRAM idle.
#pragma once

#include <deque>

#include "pkgs/togsim_runtime/cc/common/track.h"
#include "pkgs/togsim_runtime/cc/dma/footprint.h"
#include "pkgs/togsim_runtime/cc/memory/memory_port.h"

namespace togsim {

struct Prefetch {
  Int source, destination, bytes;
};

class Prefetcher {
 public:
  explicit Prefetcher(MemoryPort& port) : port_(port) {}

  // Copies that are under way go on from `cycle`. The counts and the track start afresh.
  void BeginLaunch(Int cycle, Int track_spans);
  void Add(const Prefetch& copy, Time ready);
  // Sends what fits between `from`, when the ports become free, and `until`.
  void Fill(Time from, Time until);
  // Sends the rest of the oldest copy from `from` on, and returns when it has landed.
  Time Await(Time from);
  // Whether a copy that nobody has waited for may be writing any of these scratchpad bytes.
  bool IsFilling(Span bytes) const;
  // After launches that were not simulated, the copies under way stand for others of the same sizes.
  void ForgetDestinations();

  Time free() const { return free_; }
  Int sent_bytes() const { return sent_bytes_; }
  const Track& track() const { return track_; }

 private:
  struct Copy {
    BlockRun unsent;
    Span destination;
    Time ready;
    MemoryAccess access;
  };

  Time NextStart(const Copy& copy, Time from) const;
  void Send(Copy& copy, Time start, Int requests);

  MemoryPort& port_;
  std::deque<Copy> copies_;  // not yet awaited
  Time free_ = 0;
  Int sent_bytes_ = 0;
  Track track_;
};

}  // namespace togsim
