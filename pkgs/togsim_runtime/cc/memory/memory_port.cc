#include "pkgs/togsim_runtime/cc/memory/memory_port.h"

#include <algorithm>

namespace togsim {
namespace {

// A chunk has at most kChunkStripes requests for each channel, and at most what the core sends in kChunkCycles.
constexpr double kChunkStripes = 16, kChunkCycles = 16;
// While no other core sends, a chunk may grow to what DRAM is sure to serve meanwhile, at this share of its peak.
constexpr double kGuaranteedShare = 1.0 / 8;

class FinishOp final : public SharedResourceOp {
 public:
  FinishOp(MemorySystem& memory, MemoryAccess& access) : memory_(memory), access_(access) {}

  std::optional<Time> Step(Time horizon) override {
    completed = memory_.Finish(access_, horizon);
    // Anything later than the horizon lets the other core go first.
    return completed ? std::nullopt : std::optional(horizon + 1);
  }

  std::optional<Time> completed;

 private:
  MemorySystem& memory_;
  MemoryAccess& access_;
};

// Only holds a core back until its turn.
class TurnOp final : public SharedResourceOp {
 public:
  std::optional<Time> Step(Time) override { return std::nullopt; }
};

}  // namespace

class MemoryPort::SendOp final : public SharedResourceOp {
 public:
  SendOp(MemoryPort& port, const Batch& batch, MemoryAccess& access)
      : port_(port), batch_(batch), access_(access), requests_(batch.requests), rest_(batch.runs[0]) {}

  Time NextSendTime() const { return std::max(TimeOf(sent_), port_.accepted_); }

  std::optional<Time> Step(Time horizon) override {
    const Int count = ChunkRequests(horizon);
    const Batch chunk = count == requests_ ? batch_ : Batch{TakeChunk(count), TimeOf(sent_), TimeOf(sent_ + count),
                                                            batch_.strided,   count,         batch_.latency_critical};
    port_.accepted_ = port_.memory_.Submit(chunk, port_.core_, access_, *port_.stats_);
    sent_ += count;
    return sent_ == requests_ ? std::nullopt : std::optional(NextSendTime());
  }

 private:
  Time TimeOf(Int sent) const { return batch_.first + (batch_.last - batch_.first) * sent / requests_; }

  Int ChunkRequests(Time horizon) const {
    const double left = requests_ - sent_, alone = horizon - NextSendTime();
    if (horizon == kForever) return left;
    const double guaranteed_stripes = alone > 0 ? alone * kGuaranteedShare / port_.memory_.StripeTime() : 0;
    double count = std::max(kChunkStripes, guaranteed_stripes) * port_.memory_.channels();
    if (const Time until = NextSendTime() + std::max(alone, kChunkCycles); until < batch_.last) {
      count = std::min(count, (until - batch_.first) / (batch_.last - batch_.first) * requests_ - sent_);
    }
    return std::clamp(count, 1.0, left);
  }

  std::span<const BlockRun> TakeChunk(Int count) {
    port_.chunk_.clear();
    while (count > 0) {
      if (rest_.count == 0) rest_ = batch_.runs[++run_];
      const Int taken = std::min(count, rest_.count);
      port_.chunk_.push_back({rest_.first, taken, rest_.write});
      rest_.first += taken;
      rest_.count -= taken;
      count -= taken;
    }
    return port_.chunk_;
  }

  MemoryPort& port_;
  const Batch& batch_;
  MemoryAccess& access_;
  Int requests_, sent_ = 0, run_ = 0;
  BlockRun rest_;  // of the run being split
};

void MemoryPort::Send(const Batch& batch, MemoryAccess& access) {
  SendOp op(*this, batch, access);
  scheduler_.Await(op.NextSendTime(), op);
}

Time MemoryPort::Exchange(const PeerBatch& batch) {
  if (TurnOp op; memory_.has_links()) scheduler_.Await(batch.first, op);
  return memory_.Exchange(batch, core_, *stats_);
}

Time MemoryPort::Finish(MemoryAccess& access) {
  FinishOp op(memory_, access);
  scheduler_.Await(-kForever, op);
  return *op.completed;
}

}  // namespace togsim
