// The C interface that togsim_spike/native.py calls. No exception and no C++ type crosses it.
#include <cstdio>

#include "pkgs/spike_harness/cc/machine.h"
#include "pkgs/spike_harness/cc/tile_coster.h"

namespace togsim::spike {
namespace {

enum Status : int { kDone, kRunning, kFault, kIndexTrap };

struct Failure {
  char message[512];
  IndexTrap trap;
  // Zero if no instruction was at fault.
  uint64_t pc;
};

struct Cost {
  int64_t cycles;
  const Traffic* traffic;
  size_t traffic_count;
};

Settings ToSettings(const Setting* settings, size_t count) { return {{settings, settings + count}}; }

template <class Action>
Status Guarded(Failure* failure, Action action) {
  try {
    return action();
  } catch (const IndexTrap& trap) {
    failure->trap = trap;
    return kIndexTrap;
  } catch (const std::bad_alloc&) {
    std::snprintf(failure->message, sizeof failure->message, "the host is out of memory");
  } catch (const std::exception& error) {
    std::snprintf(failure->message, sizeof failure->message, "%s", error.what());
  } catch (trap_t& trap) {
    std::snprintf(failure->message, sizeof failure->message, "%s", trap.name().c_str());
  }
  return kFault;
}

uint64_t Place(uint64_t pc) { return pc == kReturnAddress ? 0 : pc; }

}  // namespace

#define TOGSIM_EXPORT extern "C" [[gnu::visibility("default")]]

TOGSIM_EXPORT int togsim_spike_create(const Setting* settings, size_t count, bool fast, Machine** machine,
                                      Failure* failure) {
  return Guarded(failure, [&] {
    *machine = new Machine(ToSettings(settings, count), fast ? BestTuning() : Tuning::kReference);
    return kDone;
  });
}

TOGSIM_EXPORT void togsim_spike_destroy(Machine* machine) { delete machine; }

TOGSIM_EXPORT int togsim_spike_start(Machine* machine, const Image* image, uint64_t entry, const uint64_t* arguments,
                                     size_t argument_count, const Region* regions, size_t region_count,
                                     bool record_offsets, Failure* failure) {
  return Guarded(failure, [&] {
    machine->Start(*image, entry, {arguments, argument_count}, {regions, region_count}, record_offsets);
    return kRunning;
  });
}

TOGSIM_EXPORT int togsim_spike_resume(Machine* machine, int64_t milliseconds, Failure* failure) {
  const Status status =
      Guarded(failure, [&] { return machine->Resume(std::chrono::milliseconds(milliseconds)) ? kDone : kRunning; });
  failure->pc = Place(machine->pc());
  return status;
}

// Null unless the last resume stopped at an added instruction.
TOGSIM_EXPORT const Request* togsim_spike_request(const Machine* machine) { return machine->request(); }

// The answer lasts until the machine's next start.
TOGSIM_EXPORT const int64_t* togsim_spike_offsets(const Machine* machine, size_t* count) {
  *count = machine->offsets().size();
  return machine->offsets().data();
}

// The last two answer with memory that lasts until the thread's next call. A callback would not do: ctypes swallows a
// Ctrl-C that arrives in one, and the answer would silently be short.

// A line for each mnemonic, with its count.
TOGSIM_EXPORT const char* togsim_spike_fallbacks(const Machine* machine) {
  thread_local std::string lines;
  lines.clear();
  for (const auto& [mnemonic, count] : machine->Fallbacks())
    lines += std::string(mnemonic) + " " + std::to_string(count) + "\n";
  return lines.c_str();
}

// Fills in the costs in order, and stops at the first tile that fails.
TOGSIM_EXPORT int togsim_spike_cost(const Setting* settings, size_t count, const Image* image, const uint64_t* entries,
                                    size_t entry_count, Cost* costs, Failure* failure) {
  thread_local std::vector<TileCost> tiles;
  std::optional<TileCoster> coster;
  const Status status = Guarded(failure, [&] {
    coster.emplace(ToSettings(settings, count));
    tiles.resize(entry_count);
    for (size_t i = 0; i < entry_count; ++i) {
      tiles[i] = coster->Cost(*image, entries[i]);
      costs[i] = {tiles[i].cycles, tiles[i].traffic.data(), tiles[i].traffic.size()};
    }
    return kDone;
  });
  if (coster) failure->pc = Place(coster->pc());
  return status;
}

}  // namespace togsim::spike
