// One core's way to memory. While other cores send too, it cuts each batch into pieces that take turns with theirs.
#pragma once

#include <vector>

#include "memory_system.h"
#include "scheduler.h"

namespace togsim {

class MemoryPort {
 public:
  MemoryPort(MemorySystem& memory, Scheduler& scheduler, Int numa_group)
      : memory_(memory), scheduler_(scheduler), numa_group_(numa_group) {}

  const MemorySystem& memory() const { return memory_; }

  // The account must outlive the memory system's requests.
  void ChargeTo(Account& account) { account_ = &account; }

  void Send(const Batch& batch, Access& access);
  // When the access lands. The caller waits, and sends nothing before then.
  Time Finish(Access& access);

 private:
  class Sending;

  MemorySystem& memory_;
  Scheduler& scheduler_;
  Int numa_group_;
  Account* account_ = nullptr;
  // When memory had room for the last request sent. A core's next turn comes no sooner, so busy cores alternate.
  Time accepted_ = 0;
  std::vector<Run> piece_;
};

}  // namespace togsim
