// Everything beyond a core's DMA engine: crossbar, L2 and DRAM. Cores share one, and call it in order of time.
#pragma once

#include <memory>
#include <optional>

#include "crossbar.h"
#include "dram.h"
#include "l2_cache.h"

namespace togsim {

struct MemoryCounts {
  Int read_bytes = 0, write_bytes = 0;  // at DRAM
  Int row_hits = 0, row_requests = 0, l2_hits = 0, l2_requests = 0;
};

// What one launch has asked of memory so far.
struct Account {
  MemoryCounts counts;
  DramAccount dram;
};

// The requests of one transfer, on their way. It must stay in place until they have landed.
struct Access {
  Ticket ticket;
  Time served = 0;  // the earliest that the crossbar and the L2 allow
  Time return_latency = 0;
  Int dram_bytes = 0;
};

// Times are those at the cores' ports.
class MemorySystem {
 public:
  struct Summary {
    Time idle;
    MemoryCounts counts;
  };

  explicit MemorySystem(const MemoryConfig& config);
  MemorySystem(const MemorySystem&) = delete;

  Int request_bytes() const { return config_.dram.request_bytes; }
  Int channels() const { return map_.channels(); }
  Time InjectionTime(Int requests) const { return crossbar_.InjectionTime(requests); }
  // The least time that DRAM takes for a request to each channel.
  Time StripeTime() const;

  void KeepResident(Int address, Int bytes);

  // Adds a batch to the access. Returns when memory had room for its last request.
  Time Submit(const Batch& batch, Int numa_group, Access& access, Account& account);
  // When the access lands; or none, if that depends on what other cores send from `horizon` on.
  std::optional<Time> Finish(Access& access, Time horizon);
  // Lets DRAM write what it has accepted, until other cores need it. Reports on the account, and clears it.
  Summary Drain(Account& account, Time horizon);

 private:
  Time ToDram(const Batch& batch, Ticket& ticket, Access& access, Account& account);
  Time AtDram(Time time) const;

  MemoryConfig config_;
  AddressMap map_;
  Crossbar crossbar_;
  std::optional<L2Cache> l2_;
  std::unique_ptr<Dram> dram_;
};

}  // namespace togsim
