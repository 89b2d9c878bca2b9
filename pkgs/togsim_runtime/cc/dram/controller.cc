#include "pkgs/togsim_runtime/cc/dram/controller.h"

#include <algorithm>

namespace togsim {

Controller::Controller(const DramConfig& config)
    : banks_(config),
      slots_(config),
      dual_bus_(config.hbm),
      units_(config.units),
      read_latency_(config.timing.cl + config.timing.bl),
      refresh_interval_(config.timing.refi),
      claimed_(config.units * config.bank_groups * config.banks_per_group),
      next_refresh_(config.refresh ? config.timing.refi : kNever) {
  queues_[0].depth = config.read_queue_depth;
  queues_[1].depth = config.write_queue_depth;
}

void Controller::RegisterCopiedReads() {
  for (auto* entries : {&queues_[0].entries, &activated_}) {
    for (const Entry& entry : *entries) {
      if (entry.reader) entry.reader->queued_reads += entry.count;
    }
  }
}

void Controller::RedirectCopiedRequests(CompletionToken& token) {
  for (auto* entries : {&queues_[0].entries, &queues_[1].entries, &activated_}) {
    for (Entry& entry : *entries) {
      entry.stats = token.stats;
      if (entry.reader) entry.reader = &token;
    }
  }
}

void Controller::AdvanceTo(Int clock) {
  // About a millisecond.
  constexpr Int kSelfRefreshIntervals = 256;
  while (wake_ <= clock) {
    // Of the refreshes in an idle stretch, only the last two can leave a trace.
    if (wake_ == next_refresh_ && queued() == 0 && refreshes_due_ == refreshes_done_) {
      const Int intervals = (clock - next_refresh_) / refresh_interval_;
      next_refresh_ += std::max<Int>(0, intervals - 1) * refresh_interval_;
      // A long one is spent in self-refresh, whose last refresh has ended when the next request comes.
      if (intervals >= kSelfRefreshIntervals) next_refresh_ = clock - refresh_interval_ / 4;
      wake_ = next_refresh_;
    }
    Tick();
  }
  now_ = std::max(now_, clock);
}

void Controller::Push(DramLocation location, bool write, CompletionToken& token, Int arrival) {
  if (arrival > now_) AdvanceTo(arrival);
  Queue& queue = queues_[write];
  while (queue.requests == queue.depth) Tick();
  CompletionToken* reader = write ? nullptr : &token;
  Entry* last = queue.entries.empty() ? nullptr : &queue.entries.back();
  if (last && last->location == location && last->reader == reader && last->stats == token.stats) {
    ++last->count;
  } else {
    queue.entries.push_back({location, reader, token.stats, now_, 1, write, false});
    const Command command = banks_.Next(location, write);
    Int& bound = command >= kActivate ? queue.row_bound : queue.column_bound;
    bound = std::min(bound, banks_.ReadyAt(command, location.bank));
  }
  ++queue.requests;
  token.queued_reads += !write;
  if (write) token.finished_clock = std::max<double>(token.finished_clock, now_);
  wake_ = now_ + 1;
}

bool Controller::Finish(const CompletionToken& token, double limit) {
  if (token.queued_reads == 0) return true;
  watched_token_ = &token;
  watched_reads_ = 0;
  for (const auto* entries : {&queues_[0].entries, &activated_}) {
    for (const Entry& entry : *entries) watched_reads_ += entry.reader == &token ? entry.count : 0;
  }
  while (watched_reads_ > 0 && wake_ <= limit) Tick();
  return watched_reads_ == 0;
}

void Controller::Drain(double limit) {
  while (queued() > 0 && wake_ <= limit) Tick();
}

void Controller::Skip(Int clock, Int next_refresh) {
  banks_.Postpone(clock - now_);
  slots_.Postpone(clock - now_);
  now_ = clock;
  wake_ = now_ + 1;
  next_refresh_ = next_refresh;
}

void Controller::Tick() {
  now_ = wake_;
  if (now_ == next_refresh_) {
    refreshes_due_ += units_;
    next_refresh_ += refresh_interval_;
  }
  wake_ = next_refresh_;
  if (dual_bus_) {
    Pick(kColumn);
    Pick(kRow);
  } else if (!slots_.HasSecondHalf()) {
    Pick(kAny);
  } else {
    // The second half of an activation gives way to every other command until its deadline.
    if (!slots_.SecondHalfIsDue(now_)) Pick(kAny);
    if (last_command_ < now_) slots_.IssueSecondHalf();
    wake_ = now_ + 1;
  }
}

bool Controller::TakeColumnSlot(bool write) {
  last_command_ = now_;
  if (slots_.IssueColumn(write, now_)) return true;
  wake_ = now_ + 1;
  return false;
}

void Controller::Pick(Kinds kinds) {
  if ((kinds & kColumn) && PickActivated()) return;
  if (refreshes_done_ < refreshes_due_) {
    if (kinds & kRow) PickRefresh();
    return;
  }
  UpdateMode();
  PickQueued(kinds);
}

bool Controller::PickActivated() {
  for (auto entry = activated_.begin(); entry != activated_.end(); ++entry) {
    const Command command = entry->write ? kWrite : kRead;
    if (!Reached(banks_.ReadyAt(command, entry->location.bank))) continue;
    if (!TakeColumnSlot(entry->write)) return true;
    banks_.Issue(command, entry->location, now_);
    claimed_[entry->location.bank] = false;
    ExpectRowCommands(banks_.ReadyAt(kPrecharge, entry->location.bank));
    Complete(*entry);
    activated_.erase(entry);
    return true;
  }
  return false;
}

void Controller::PickRefresh() {
  const int unit = refreshes_done_ % units_;
  if (std::ranges::any_of(activated_, [&](const Entry& entry) { return banks_.Unit(entry.location.bank) == unit; }))
    return;
  if (!Reached(banks_.RefreshStepReadyAt(unit))) return;
  last_command_ = now_;
  refreshes_done_ += banks_.IssueRefreshStep(unit, now_);
  ExpectRowCommands(now_);
}

void Controller::ExpectRowCommands(Int clock) {
  for (Queue& queue : queues_) queue.row_bound = std::min(queue.row_bound, clock);
}

// The watermarks are 80% and 20% of the write queue.
void Controller::UpdateMode() {
  const Queue &reads = queues_[0], &writes = queues_[1];
  const bool turn = writing_ ? writes.requests * 5 < writes.depth && reads.requests > 0
                             : writes.requests * 5 > writes.depth * 4 || reads.requests == 0;
  if (!turn) return;
  writing_ = !writing_;
  wake_ = now_ + 1;
}

void Controller::PickQueued(Kinds kinds) {
  Queue& queue = queues_[writing_];
  if (queue.entries.empty()) return;
  if (kinds & kColumn) queue.column_bound = std::max(queue.column_bound, banks_.BusReadyAt(writing_ ? kWrite : kRead));
  const bool columns = (kinds & kColumn) && queue.column_bound <= now_,
             rows = (kinds & kRow) && queue.row_bound <= now_;
  if (columns || rows) {
    Int column_ready = kNever, row_ready = kNever;
    for (auto entry = queue.entries.begin(); entry != queue.entries.end(); ++entry) {
      const Command command = banks_.Next(entry->location, writing_);
      if (!(command >= kActivate ? rows : columns)) continue;
      if (command == kPrecharge && claimed_[entry->location.bank]) continue;
      const Int ready = banks_.ReadyAt(command, entry->location.bank);
      if (ready <= now_) return IssueQueued(queue, entry, command);
      Int& earliest = command >= kActivate ? row_ready : column_ready;
      earliest = std::min(earliest, ready);
    }
    if (columns) queue.column_bound = column_ready;
    if (rows) queue.row_bound = row_ready;
  }
  if (kinds & kColumn) Reached(queue.column_bound);
  if (kinds & kRow) Reached(queue.row_bound);
}

void Controller::IssueQueued(Queue& queue, std::vector<Entry>::iterator entry, Command command) {
  if (command < kActivate && !TakeColumnSlot(command == kWrite)) return;
  banks_.Issue(command, entry->location, now_);
  last_command_ = now_;
  wake_ = now_ + 1;
  if (command == kPrecharge) {
    ExpectRowCommands(banks_.ReadyAt(kActivate, entry->location.bank));
    entry->classified = true;
    return;
  }
  if (command == kActivate) {
    slots_.Activate(now_);
    claimed_[entry->location.bank] = true;
    for (const bool write : {false, true}) {
      Int& bound = queues_[write].column_bound;
      bound = std::min(bound, banks_.ReadyAt(write ? kWrite : kRead, entry->location.bank));
    }
    activated_.insert(std::ranges::upper_bound(activated_, entry->stamp, {}, &Entry::stamp), *entry)->count = 1;
  } else {
    entry->stats->row_hits += entry->classified ? 0 : weight_;
    Complete(*entry);
  }
  entry->classified = false;
  --queue.requests;
  if (--entry->count == 0) queue.entries.erase(entry);
}

void Controller::Complete(const Entry& entry) {
  const Int clock = entry.write ? now_ : now_ + read_latency_;
  entry.stats->last_clock = std::max<double>(entry.stats->last_clock, clock);
  entry.stats->served += weight_;
  if (entry.write) return;
  entry.reader->finished_clock = std::max<double>(entry.reader->finished_clock, clock);
  --entry.reader->queued_reads;
  watched_reads_ -= entry.reader == watched_token_;
}

}  // namespace togsim
