#include "pkgs/togsim_runtime/cc/dram/adaptive_dram.h"

#include <algorithm>
#include <utility>

namespace togsim {
namespace {

// This many scattered transfers in a row switch to all channels, and this many others switch back.
constexpr Int kSwitchThreshold = 4;

}  // namespace

// Whole stripes load all channels alike.
bool AdaptiveDram::IsScattered(const Batch& batch) const {
  Int whole = 0;
  for (const BlockRun& run : batch.runs) {
    whole += std::max<Int>(0, map_.Stripe(run.first + run.count) - map_.Stripe(run.first + map_.channels() - 1));
  }
  return 4 * whole * map_.channels() < 3 * batch.requests;
}

Time AdaptiveDram::Submit(const Batch& batch, CompletionToken& token) {
  if (!batch.latency_critical) {
    scattered_ = 0;
  } else if (IsScattered(batch)) {
    scattered_ = scattered_ < 0 ? kSwitchThreshold : std::min(scattered_ + 1, kSwitchThreshold);
  } else {
    scattered_ = std::max<Int>(scattered_ - 1, 0);
  }
  if (!simulating_all_ && scattered_ == kSwitchThreshold) SimulateAllChannels();
  if (simulating_all_ && scattered_ == 0) SimulateCriticalChannel();
  return simulating_all_ ? exact_.Submit(batch, token) : critical_.Submit(batch, token);
}

// Every channel starts as a copy of the critical channel.
void AdaptiveDram::SimulateAllChannels() {
  exact_.Drain(kForever);
  const std::span<Controller> controllers = exact_.controllers();
  critical_.SwapController(controllers[0]);
  for (Controller& controller : controllers.subspan(1)) {
    controller = controllers[0];
    controller.RegisterCopiedReads();
  }
  simulating_all_ = true;
}

// The busiest channel becomes the critical one, and the others only finish what they hold.
void AdaptiveDram::SimulateCriticalChannel() {
  const auto load = [](const Controller& each) { return std::pair(each.now() + each.queued(), each.queued()); };
  critical_.SwapController(*std::ranges::max_element(exact_.controllers(), {}, load));
  simulating_all_ = false;
}

bool AdaptiveDram::Finish(CompletionToken& token, Time limit) {
  critical_.Finish(token, limit);
  return token.queued_reads == 0 || exact_.Finish(token, limit);
}

void AdaptiveDram::Drain(Time limit) {
  critical_.Drain(limit);
  exact_.Drain(limit);
  scattered_ = -1;
}

}  // namespace togsim
