// Runs the traces of several cores on one host thread, each on a stack of its own, in order of simulated time.
#pragma once

#include <ucontext.h>

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "pkgs/togsim_runtime/cc/common/config.h"

namespace togsim {

// Returns the time on the host's steady clock.
double HostSeconds();

// An operation on a resource that the cores share, such as memory. It runs in steps, which the scheduler interleaves
// with those of other cores in order of simulated time.
class SharedResourceOp {
 public:
  // No other core acts before `horizon`. Returns the time of the next step, or none if this was the last.
  virtual std::optional<Time> Step(Time horizon) = 0;

 protected:
  ~SharedResourceOp() = default;
};

class Scheduler {
 public:
  Scheduler() = default;
  Scheduler(const Scheduler&) = delete;

  // Adds a task that starts at `time`. Of tasks that are due together, the one with the lowest number goes first.
  void Spawn(Int number, Time time, std::function<void()> body);

  // Runs tasks until one ends, and returns its number; or none, once the host's clock has passed the deadline.
  std::optional<Int> Run(double deadline_seconds);

  bool idle() const { return tasks_.empty(); }
  // The number of the task that is running or has failed, or -1.
  Int running() const { return running_ ? running_->number : -1; }
  // The earliest time at which a task that is not running may act.
  Time Horizon() const { return HorizonOf(running_); }

  // Tasks call the three functions below. Await runs the operation from `time` until its last step; outside a task, it
  // does so at once.
  void Await(Time time, SharedResourceOp& op);
  // Lets Run return if its deadline has passed. This task resumes first, so the host's clock changes no result.
  void YieldIfDeadlinePassed();
  // Ends the task without unwinding its stack, which holds a trace's frames. Run throws the failure.
  [[noreturn]] void Fail(std::exception_ptr failure);

 private:
  struct Unmap {
    void operator()(void* stack) const;
  };
  using Stack = std::unique_ptr<void, Unmap>;
  struct Task {
    Int number;
    Time time;
    std::function<void()> body;
    Stack stack;
    ucontext_t context{};
    SharedResourceOp* op = nullptr;
    bool ended = false;
  };

  static void Enter();
  Time HorizonOf(const Task* task) const;
  void Suspend();

  std::vector<std::unique_ptr<Task>> tasks_;
  std::vector<Stack> spare_stacks_;
  Task* running_ = nullptr;
  ucontext_t main_{};
  double deadline_seconds_ = kForever;
  std::exception_ptr failure_;
};

}  // namespace togsim
