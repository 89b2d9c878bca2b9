// One channel's controller, command by command: open rows, oldest ready first, writes drained between watermarks, and
// all-bank refresh. Times are DRAM clocks, and clocks in which nothing can issue are skipped.
#pragma once

#include <array>
#include <limits>
#include <vector>

#include "pkgs/togsim_runtime/cc/dram/banks.h"
#include "pkgs/togsim_runtime/cc/dram/command_slots.h"

namespace togsim {

class Controller {
 public:
  explicit Controller(const DramConfig& config);

  // Makes its requests count as those of this many channels in row hit rates.
  void SetChannelWeight(Int channels) { weight_ = channels; }
  // Call it on a copy of a controller, so that the tokens wait for the copied reads too.
  void RegisterCopiedReads();
  // Call it on a copy of a controller, so that the copied requests report to this token in place of their own.
  void RedirectCopiedRequests(CompletionToken& token);

  Int now() const { return now_; }
  Int queued() const { return queues_[0].requests + queues_[1].requests + std::ssize(activated_); }

  void AdvanceTo(Int clock);

  // Hands over a request at `arrival`, or as soon afterwards as its queue has room.
  void Push(DramLocation location, bool write, CompletionToken& token, Int arrival);

  // Runs until every read of this token has issued, but not past the clock `limit`. Returns whether they have.
  bool Finish(const CompletionToken& token, double limit);

  void Drain(double limit);

  Int next_refresh() const { return next_refresh_; }

  // Carries the present state forward to `clock`, as if just such traffic had gone on until then.
  void Skip(Int clock, Int next_refresh);

 private:
  static constexpr Int kNever = std::numeric_limits<Int>::max();
  enum Kinds { kColumn = 1, kRow = 2, kAny = 3 };

  // Consecutive requests to one row share an entry, which keeps the search short on streams.
  struct Entry {
    DramLocation location;
    CompletionToken* reader;  // null for writes, which outlive their token
    DramStats* stats;
    Int stamp;
    int count;
    bool write;
    bool classified;  // the first request has had a command, so it is no row hit
  };
  struct Queue {
    std::vector<Entry> entries;  // oldest first
    Int requests = 0, depth = 0;
    // No entry's column command, or row command, can issue before these clocks, so there is no need to look.
    Int column_bound = 0, row_bound = 0;
  };

  void Tick();
  void Pick(Kinds kinds);
  bool PickActivated();
  void PickRefresh();
  void UpdateMode();
  void PickQueued(Kinds kinds);
  void IssueQueued(Queue& queue, std::vector<Entry>::iterator entry, Command command);
  bool TakeColumnSlot(bool write);
  void ExpectRowCommands(Int clock);
  void Complete(const Entry& entry);
  // Returns whether `clock` has come. If not, the controller wakes by then.
  bool Reached(Int clock) {
    wake_ = std::min(wake_, std::max(clock, now_ + 1));
    return clock <= now_;
  }

  Banks banks_;
  CommandSlots slots_;
  bool dual_bus_;
  Int units_, read_latency_, refresh_interval_;
  std::array<Queue, 2> queues_;  // reads, writes
  // Requests whose ACT has issued, by stamp. Their banks are claimed, and may not be closed.
  std::vector<Entry> activated_;
  std::vector<char> claimed_;
  bool writing_ = false;
  Int now_ = 0, wake_ = 1, last_command_ = -1, next_refresh_, refreshes_due_ = 0, refreshes_done_ = 0;
  const CompletionToken* watched_token_ = nullptr;
  Int watched_reads_ = 0, weight_ = 1;
};

}  // namespace togsim
