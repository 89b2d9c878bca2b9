#include "memory_port.h"

#include <algorithm>

namespace togsim {
namespace {

// A turn is at most so many requests for each channel, and those that the core sends in so many cycles.
constexpr double kTurnStripes = 16, kTurnCycles = 16;
// A core with the memory to itself for a while sends what DRAM surely serves by then: this share of its peak.
constexpr double kSureShare = 1.0 / 8;

class Landing final : public Errand {
 public:
  Landing(MemorySystem& memory, Access& access) : memory_(memory), access_(access) {}

  std::optional<Time> Step(Time horizon) override {
    landed = memory_.Finish(access_, horizon);
    // Anything later than the horizon lets the other core go first.
    return landed ? std::nullopt : std::optional(horizon + 1);
  }

  std::optional<Time> landed;

 private:
  MemorySystem& memory_;
  Access& access_;
};

}  // namespace

class MemoryPort::Sending final : public Errand {
 public:
  Sending(MemoryPort& port, const Batch& batch, Access& access)
      : port_(port), batch_(batch), access_(access), requests_(batch.requests), rest_(batch.runs[0]) {}

  Time Due() const { return std::max(TimeOf(sent_), port_.accepted_); }

  std::optional<Time> Step(Time horizon) override {
    const Int count = TurnRequests(horizon);
    const Batch piece = count == requests_ ? batch_ : Batch{Cut(count),     TimeOf(sent_), TimeOf(sent_ + count),
                                                            batch_.strided, count,         batch_.urgent};
    port_.accepted_ = port_.memory_.Submit(piece, port_.numa_group_, access_, *port_.account_);
    sent_ += count;
    return sent_ == requests_ ? std::nullopt : std::optional(Due());
  }

 private:
  Time TimeOf(Int sent) const { return batch_.first + (batch_.last - batch_.first) * sent / requests_; }

  Int TurnRequests(Time horizon) const {
    const double left = requests_ - sent_, alone = horizon - Due();
    if (horizon == kForever) return left;
    const double sure_stripes = alone > 0 ? alone * kSureShare / port_.memory_.StripeTime() : 0;
    double count = std::max(kTurnStripes, sure_stripes) * port_.memory_.channels();
    if (const Time until = Due() + std::max(alone, kTurnCycles); until < batch_.last) {
      count = std::min(count, (until - batch_.first) / (batch_.last - batch_.first) * requests_ - sent_);
    }
    return std::clamp(count, 1.0, left);
  }

  std::span<const Run> Cut(Int count) {
    port_.piece_.clear();
    while (count > 0) {
      if (rest_.count == 0) rest_ = batch_.runs[++run_];
      const Int taken = std::min(count, rest_.count);
      port_.piece_.push_back({rest_.first, taken, rest_.write});
      rest_.first += taken;
      rest_.count -= taken;
      count -= taken;
    }
    return port_.piece_;
  }

  MemoryPort& port_;
  const Batch& batch_;
  Access& access_;
  Int requests_, sent_ = 0, run_ = 0;
  Run rest_;  // of the run being cut
};

void MemoryPort::Send(const Batch& batch, Access& access) {
  Sending sending(*this, batch, access);
  scheduler_.Await(sending.Due(), sending);
}

Time MemoryPort::Finish(Access& access) {
  Landing landing(memory_, access);
  scheduler_.Await(-kForever, landing);
  return *landing.landed;
}

}  // namespace togsim
