// The functions that Python calls through ctypes. Each returns null, or an error's text, which stays valid until the
// thread's next call.
#include <bit>
#include <exception>
#include <map>
#include <string>
#include <vector>

#include "core.h"

namespace togsim {
namespace {

struct Engine {
  explicit Engine(const Config& config) : memory(config.memory), core(config.core, memory) {}

  MemorySystem memory;
  Core core;
  std::exception_ptr failure;
};

template <typename Body>
const char* Guard(Body body) {
  thread_local std::string message;
  try {
    body();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

// A trace has no unwind tables, so nothing may be thrown through it. After a failure its calls are ignored.
template <typename Body>
void FromTrace(void* handle, Body body) {
  Engine& engine = *static_cast<Engine*>(handle);
  if (engine.failure) return;
  try {
    body(engine.core);
  } catch (const std::exception&) {
    engine.failure = std::current_exception();
  }
}

togsim_host Host(Engine* engine) {
  return {
      .engine = engine,
      .dma = [](void* e, const togsim_transfer* transfer) { FromTrace(e, [&](Core& core) { core.Dma(*transfer); }); },
      .uses = [](void* e, togsim_int region,
                 togsim_int writes) { FromTrace(e, [&](Core& core) { core.Uses(region, writes); }); },
      .compute = [](void* e, togsim_int tile) { FromTrace(e, [&](Core& core) { core.Compute(tile); }); },
      .memory_barrier = [](void* e, togsim_int tag) { FromTrace(e, [&](Core& core) { core.Barrier(tag); }); },
  };
}

Config Parse(Int count, const char* const* names, const double* values) {
  std::map<std::string, double> settings;
  for (Int i = 0; i < count; ++i) settings[names[i]] = values[i];
  return ReadConfig(settings);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int togsim_engine_abi() { return TOGSIM_TRACE_ABI; }

const char* togsim_engine_create(Int count, const char* const* names, const double* values, void** handle) {
  return Guard([&] { *handle = new Engine(Parse(count, names, values)); });
}

void togsim_engine_destroy(void* handle) { delete static_cast<Engine*>(handle); }

const char* togsim_engine_keep_resident(void* handle, Int address, Int bytes) {
  return Guard([&] { static_cast<Engine*>(handle)->memory.KeepResident(address, bytes); });
}

// `tiles` holds, for each tile, its cycles and how many entries of `traffic` are its own. A negative `offset_count`
// says that the offsets are unknown.
const char* togsim_engine_launch(void* handle, togsim_trace_fn* trace, const togsim_int* arguments, Int tile_count,
                                 const Int* tiles, const ArrayTraffic* traffic, Int offset_count, const Int* offsets,
                                 KernelTiming* timing) {
  return Guard([&] {
    Engine& engine = *static_cast<Engine*>(handle);
    std::vector<TileCost> costs;
    for (Int i = 0; i < tile_count; ++i) {
      costs.push_back({tiles[2 * i], std::span(traffic, tiles[2 * i + 1])});
      traffic += tiles[2 * i + 1];
    }
    engine.core.BeginLaunch(costs, offset_count < 0 ? std::nullopt : std::optional(std::span(offsets, offset_count)));
    const togsim_host host = Host(&engine);
    trace(&host, arguments);
    if (engine.failure) std::rethrow_exception(engine.failure);
    *timing = engine.core.EndLaunch();
  });
}

// All requests are there at clock 0, and go straight to DRAM.
const char* togsim_replay_dram(Int count, const char* const* names, const double* values, Int requests,
                               const Int* addresses, const bool* writes, Int* clocks) {
  return Guard([&] {
    const DramConfig config = Parse(count, names, values).memory.dram;
    const int request_bits = std::countr_zero(static_cast<std::uint64_t>(config.request_bytes));
    std::vector<Run> runs;
    for (Int i = 0; i < requests; ++i) Append(runs, {addresses[i] >> request_bits, 1, writes[i]});
    const std::unique_ptr<Dram> dram = MakeDram(config);
    if (!runs.empty()) dram->Submit({runs, 0, 0});
    *clocks = CeilTick(dram->Drain().time * config.clocks_per_cycle);
  });
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace togsim
