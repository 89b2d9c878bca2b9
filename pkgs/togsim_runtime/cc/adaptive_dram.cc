#include "adaptive_dram.h"

#include <algorithm>
#include <utility>

namespace togsim {
namespace {

// So many scattered transfers in a row change the model, and so many others change it back.
constexpr Int kPatience = 4;

}  // namespace

// Whole stripes load all channels alike.
bool AdaptiveDram::IsScattered(const Batch& batch) const {
  Int whole = 0;
  for (const Run& run : batch.runs) {
    whole += std::max<Int>(0, map_.Stripe(run.first + run.count) - map_.Stripe(run.first + map_.channels() - 1));
  }
  return 4 * whole * map_.channels() < 3 * batch.requests;
}

Time AdaptiveDram::Submit(const Batch& batch, Ticket& ticket) {
  if (!batch.urgent) {
    scattered_ = 0;
  } else if (IsScattered(batch)) {
    scattered_ = scattered_ < 0 ? kPatience : std::min(scattered_ + 1, kPatience);
  } else {
    scattered_ = std::max<Int>(scattered_ - 1, 0);
  }
  if (!following_all_ && scattered_ == kPatience) FollowAll();
  if (following_all_ && scattered_ == 0) FollowOne();
  return following_all_ ? all_.Submit(batch, ticket) : one_.Submit(batch, ticket);
}

// Every channel starts as the one that was followed.
void AdaptiveDram::FollowAll() {
  all_.Drain(kForever);
  const std::span<Controller> controllers = all_.controllers();
  one_.Exchange(controllers[0]);
  for (Controller& controller : controllers.subspan(1)) {
    controller = controllers[0];
    controller.CountReadsAgain();
  }
  following_all_ = true;
}

// The busiest channel goes on, and the others only finish what they hold.
void AdaptiveDram::FollowOne() {
  const auto load = [](const Controller& each) { return std::pair(each.now() + each.queued(), each.queued()); };
  one_.Exchange(*std::ranges::max_element(all_.controllers(), {}, load));
  following_all_ = false;
}

bool AdaptiveDram::Finish(Ticket& ticket, Time limit) {
  one_.Finish(ticket, limit);
  return ticket.queued_reads == 0 || all_.Finish(ticket, limit);
}

void AdaptiveDram::Drain(Time limit) {
  one_.Drain(limit);
  all_.Drain(limit);
  scattered_ = -1;
}

}  // namespace togsim
