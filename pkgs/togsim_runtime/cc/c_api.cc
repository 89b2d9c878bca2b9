// The functions that Python calls through ctypes. Each returns null, or an error's text, which stays valid until the
// thread's next call.
#include <bit>
#include <exception>
#include <map>
#include <string>
#include <vector>

#include "chip.h"

namespace togsim {
namespace {

// One core's part of a launch, laid out as togsim_runtime.native.Part. Its arrays outlive the launch.
struct Part {
  Int core;
  const togsim_int* arguments;
  Int offset_count;  // negative if the offsets are unknown
  const Int* offsets;
};

struct Engine {
  explicit Engine(const Config& config) : chip(config), tiles(config.cores) {}

  Chip chip;
  std::vector<std::vector<TileCost>> tiles;  // by a launch's first core
};

struct Caller {
  Core& core;
  Scheduler& scheduler;
  Int work = 0;
};

// The host's clock is read once for so much work. A transfer can take long, and the other calls cannot.
constexpr Int kWorkBetweenClocks = 4096, kTransferWork = 1024;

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

// A trace has no unwind tables, so nothing may be thrown through it.
template <typename Body>
void FromTrace(void* handle, Int work, Body body) {
  Caller& caller = *static_cast<Caller*>(handle);
  std::exception_ptr failure;
  try {
    body(caller.core);
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  if (failure) caller.scheduler.Fail(std::move(failure));
  if ((caller.work += work) < kWorkBetweenClocks) return;
  caller.work = 0;
  caller.scheduler.Breathe();
}

togsim_host Host(Caller* caller) {
  return {
      .engine = caller,
      .dma =
          [](void* c, const togsim_transfer* transfer) {
            FromTrace(c, kTransferWork, [&](Core& core) { core.Dma(*transfer); });
          },
      .uses = [](void* c, togsim_int region,
                 togsim_int writes) { FromTrace(c, 1, [&](Core& core) { core.Uses(region, writes); }); },
      .compute = [](void* c, togsim_int tile) { FromTrace(c, 1, [&](Core& core) { core.Compute(tile); }); },
      .memory_barrier = [](void* c, togsim_int tag) { FromTrace(c, 1, [&](Core& core) { core.Barrier(tag); }); },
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
  return Guard([&] { static_cast<Engine*>(handle)->chip.memory().KeepResident(address, bytes); });
}

// `tiles` holds, for each tile, its cycles and how many entries of `traffic` are its own. `traffic` outlives the
// launch.
const char* togsim_engine_start(void* handle, togsim_trace_fn* trace, Int start_cycle, Int extra_launch_cycles,
                                Int track_spans, Int tile_count, const Int* tiles, const ArrayTraffic* traffic,
                                Int part_count, const Part* parts) {
  return Guard([&] {
    Engine& engine = *static_cast<Engine*>(handle);
    std::vector<TileCost> costs;
    for (Int i = 0; i < tile_count; ++i) {
      costs.push_back({tiles[2 * i], std::span(traffic, tiles[2 * i + 1])});
      traffic += tiles[2 * i + 1];
    }
    std::vector<Chip::Part> launch;
    for (const Part& part : std::span(parts, part_count)) {
      const auto offsets =
          part.offset_count < 0 ? std::nullopt : std::optional(std::span(part.offsets, part.offset_count));
      const auto run = [&engine, trace, arguments = part.arguments](Core& core) {
        Caller caller{core, engine.chip.scheduler()};
        const togsim_host host = Host(&caller);
        trace(&host, arguments);
      };
      launch.push_back({part.core, {start_cycle, costs, offsets, track_spans, extra_launch_cycles}, run});
    }
    engine.chip.Start(launch);
    engine.tiles[parts[0].core] = std::move(costs);
  });
}

// Sets `core` to the first core of the launch that ended, or to -1 if none did in about so long. After a failure it is
// a core of the launch that failed, if that is known.
const char* togsim_engine_resume(void* handle, Int milliseconds, Int* core, KernelTiming* timing) {
  Chip& chip = static_cast<Engine*>(handle)->chip;
  const char* failure = Guard([&] {
    const auto ended = chip.Run(HostSeconds() + milliseconds / 1e3);
    *core = ended ? ended->first_core : -1;
    if (ended) *timing = ended->timing;
  });
  if (failure) *core = chip.scheduler().running();
  return failure;
}

// Of a core's last launch: CoreCycles, DmaTimes, each array's ArrayCycles, and then for the vector unit, the loads,
// the stores and each array a count and that many Track::Work. The numbers last until the thread's next call.
const double* togsim_engine_activity(void* handle, Int number, Int* count) {
  thread_local std::vector<double> numbers;
  const Core& core = static_cast<Engine*>(handle)->chip.core(number);
  const auto put = [](auto... values) { (numbers.push_back(values), ...); };
  const auto put_track = [&](const Track& track) {
    put(track.spans().size());
    for (const Track::Work& work : track.spans()) put(work.begin, work.end, work.busy, work.dram_bytes);
  };
  numbers.clear();
  const CoreCycles& own = core.cycles();
  const DmaTimes& dma = core.dma().times();
  put(own.busy, own.launch, own.issue, own.load, own.store, own.array, dma.busy, dma.setup, dma.dependency, dma.memory);
  for (const SystolicArray& array : core.arrays()) {
    put(array.cycles().busy, array.cycles().memory, array.cycles().weights, array.cycles().core);
  }
  for (const Track* track : {&core.track(), &core.dma().track(false), &core.dma().track(true)}) put_track(*track);
  for (const SystolicArray& array : core.arrays()) put_track(array.track());
  *count = std::ssize(numbers);
  return numbers.data();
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
    DramAccount account;
    Ticket ticket{&account};
    if (!runs.empty()) dram->Submit({runs, 0, 0}, ticket);
    dram->Drain(kForever);
    *clocks = CeilTick(account.last_clock);
  });
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace togsim
