#include "pkgs/togsim_runtime/cc/trace/trace_library.h"

#include <dlfcn.h>

#include <exception>
#include <string>
#include <utility>

namespace togsim {
namespace {

// The host's clock is read once in so many units of work. A transfer can take long, and the other calls count as 1.
constexpr Int kWorkPerDeadlineCheck = 4096, kTransferWork = 1024;

struct TraceContext {
  Core& core;
  Scheduler& scheduler;
  Int work = 0;
};

// Serves one call of a trace. A trace has no unwind tables, so no exception may pass through it.
template <typename Body>
void ServeCall(void* handle, Int work, Body body) {
  TraceContext& context = *static_cast<TraceContext*>(handle);
  std::exception_ptr failure;
  try {
    body(context.core);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  if (failure) context.scheduler.Fail(std::move(failure));
  if ((context.work += work) < kWorkPerDeadlineCheck) return;
  context.work = 0;
  context.scheduler.YieldIfDeadlinePassed();
}

void Dma(void* context, const togsim_transfer* transfer) {
  ServeCall(context, kTransferWork, [&](Core& core) { core.Dma(*transfer); });
}

void Uses(void* context, togsim_int region, togsim_int writes) {
  ServeCall(context, 1, [&](Core& core) { core.Uses(region, writes); });
}

void Compute(void* context, togsim_int tile) {
  ServeCall(context, 1, [&](Core& core) { core.Compute(tile); });
}

void Barrier(void* context, togsim_int tag) {
  ServeCall(context, 1, [&](Core& core) { core.Barrier(tag); });
}

togsim_int Read(void* context, togsim_int region) {
  togsim_int value = 0;
  ServeCall(context, 1, [&](Core& core) { value = core.Read(region); });
  return value;
}

void* FindSymbol(void* library, const char* name) {
  void* address = dlsym(library, name);
  if (address == nullptr) throw Error(std::string("it does not define ") + name);
  return address;
}

}  // namespace

TraceLibrary::TraceLibrary(const char* path, const char* entry) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error(dlerror());
  abi_ = *static_cast<const int*>(FindSymbol(library, "togsim_trace_abi"));
  entry_ = reinterpret_cast<togsim_trace_fn*>(FindSymbol(library, entry));
}

void TraceLibrary::Run(Core& core, Scheduler& scheduler, const togsim_int* arguments) const {
  TraceContext context{core, scheduler};
  const togsim_host host{
      .engine = &context, .dma = Dma, .uses = Uses, .compute = Compute, .memory_barrier = Barrier, .read = Read};
  entry_(&host, arguments);
}

}  // namespace togsim
