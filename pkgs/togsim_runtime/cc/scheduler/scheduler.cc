#include "pkgs/togsim_runtime/cc/scheduler/scheduler.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <utility>

namespace togsim {
namespace {

// A task's stack is as large as a thread's. Pages cost nothing until they are touched.
constexpr std::size_t kStackBytes = 8 << 20, kGuardBytes = 64 << 10;
constexpr int kStepsPerDeadlineCheck = 64;

// makecontext cannot pass a pointer, so Enter finds its scheduler here.
thread_local Scheduler* entering = nullptr;

}  // namespace

double HostSeconds() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

void Scheduler::Unmap::operator()(void* stack) const { munmap(stack, kStackBytes); }

void Scheduler::Spawn(Int number, Time time, std::function<void()> body) {
  if (spare_stacks_.empty()) {
    void* stack =
        mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED) throw Error("the host is out of memory");
    mprotect(stack, kGuardBytes, PROT_NONE);
    spare_stacks_.emplace_back(stack);
  }
  Task& task = *tasks_.emplace_back(new Task{number, time, std::move(body), std::move(spare_stacks_.back())});
  spare_stacks_.pop_back();
  getcontext(&task.context);
  task.context.uc_stack.ss_sp = task.stack.get();
  task.context.uc_stack.ss_size = kStackBytes;
  makecontext(&task.context, Enter, 0);
}

void Scheduler::Enter() {
  Scheduler& self = *entering;
  try {
    self.running_->body();
  } catch (const std::exception&) {
    self.failure_ = std::current_exception();
  }
  self.running_->ended = true;
  self.Suspend();
}

std::optional<Int> Scheduler::Run(double deadline_seconds) {
  deadline_seconds_ = deadline_seconds;
  for (int steps = 1;; ++steps) {
    if (failure_) std::rethrow_exception(failure_);
    if (running_ == nullptr) {
      if (steps % kStepsPerDeadlineCheck == 0 && HostSeconds() > deadline_seconds) return std::nullopt;
      Task& next = **std::ranges::min_element(tasks_, {}, [](const auto& t) { return std::pair(t->time, t->number); });
      if (const auto time = next.op ? next.op->Step(HorizonOf(&next)) : std::nullopt) {
        next.time = *time;
        continue;
      }
      next.op = nullptr;
      running_ = &next;
    }
    entering = this;
    swapcontext(&main_, &running_->context);
    if (failure_) std::rethrow_exception(failure_);
    if (!running_->ended && running_->op == nullptr) return std::nullopt;
    Task* task = std::exchange(running_, nullptr);
    if (!task->ended) continue;
    const Int number = task->number;
    spare_stacks_.push_back(std::move(task->stack));
    std::erase_if(tasks_, [&](const auto& each) { return each.get() == task; });
    return number;
  }
}

Time Scheduler::HorizonOf(const Task* task) const {
  Time horizon = kForever;
  for (const auto& other : tasks_) {
    if (other.get() != task) horizon = std::min(horizon, other->time);
  }
  return horizon;
}

void Scheduler::Await(Time time, SharedResourceOp& op) {
  // Steps that come before every other task's need no context switch.
  for (const Time horizon = Horizon(); time < horizon;) {
    const std::optional<Time> next = op.Step(horizon);
    if (!next) return;
    time = *next;
  }
  running_->time = time;
  running_->op = &op;
  Suspend();
}

void Scheduler::YieldIfDeadlinePassed() {
  if (HostSeconds() > deadline_seconds_) Suspend();
}

void Scheduler::Fail(std::exception_ptr failure) {
  failure_ = std::move(failure);
  Suspend();
  std::abort();
}

void Scheduler::Suspend() { swapcontext(&running_->context, &main_); }

}  // namespace togsim
