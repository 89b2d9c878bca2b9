// One core's port to memory. While other cores send too, it splits each batch into chunks that interleave with theirs.
#pragma once

#include <vector>

#include "pkgs/togsim_runtime/cc/memory/memory_system.h"
#include "pkgs/togsim_runtime/cc/scheduler/scheduler.h"

namespace togsim {

class MemoryPort {
 public:
  MemoryPort(MemorySystem& memory, Scheduler& scheduler, Int core)
      : memory_(memory), scheduler_(scheduler), core_(core) {}

  const MemorySystem& memory() const { return memory_; }

  // The stats must outlive the memory system's requests.
  void RecordStatsIn(LaunchStats& stats) { stats_ = &stats; }

  // When memory had room for the last request sent.
  Time accepted() const { return accepted_; }

  void Send(const Batch& batch, MemoryAccess& access);
  // Returns when the other cores have answered.
  Time Exchange(const PeerBatch& batch);
  // Returns when the access completes. The caller waits, and sends nothing before then.
  Time Finish(MemoryAccess& access);

 private:
  class SendOp;

  MemorySystem& memory_;
  Scheduler& scheduler_;
  Int core_;
  LaunchStats* stats_ = nullptr;
  // When memory had room for the last request sent. Its next chunk goes no sooner, so busy cores alternate.
  Time accepted_ = 0;
  std::vector<BlockRun> chunk_;
};

}  // namespace togsim
