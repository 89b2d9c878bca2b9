// The extension module togsim_runtime._engine. _engine.pyi gives its types and says what each function does.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include <memory>

#include "pkgs/native_support/cc/gil.h"
#include "pkgs/togsim_runtime/cc/bindings/read_config.h"
#include "pkgs/togsim_runtime/cc/bindings/results.h"
#include "pkgs/togsim_runtime/cc/chip/chip.h"
#include "pkgs/togsim_runtime/cc/dram/replay.h"
#include "pkgs/togsim_runtime/cc/trace/trace_library.h"

namespace togsim {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

template <class T>
using FlatArray = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<const T> View(const FlatArray<T>& array) {
  return {array.data(), array.size()};
}

struct CorePart {
  Int core;
  std::vector<togsim_int> arguments;
  std::optional<FlatArray<Int>> offsets;
};

// Everything that a launch's cores point into while it runs.
struct LaunchInputs {
  std::vector<CorePart> parts;
  std::vector<std::vector<ArrayTraffic>> traffic;
  std::vector<TileCost> tiles;
  std::vector<Int> scalar_cycles;
  std::vector<Span> resident;
  std::vector<Prefetch> prefetches;
};

Int Field(nb::handle object, const char* name) { return nb::cast<Int>(object.attr(name)); }

void ReadTiles(nb::iterable tiles, LaunchInputs& inputs) {
  for (const nb::handle tile : tiles) {
    std::vector<ArrayTraffic>& traffic = inputs.traffic.emplace_back();
    for (const nb::handle run : tile.attr("traffic")) {
      traffic.push_back({.port = Field(run, "port"),
                         .array = Field(run, "array"),
                         .slot = Field(run, "slot"),
                         .rows = Field(run, "rows"),
                         .first_cycle = Field(run, "first_cycle"),
                         .last_cycle = Field(run, "last_cycle"),
                         .rate = nb::cast<double>(run.attr("rate")),
                         .planes = Field(run, "planes")});
    }
    inputs.tiles.push_back({Field(tile, "cycles"), traffic});
  }
}

class Engine {
 public:
  explicit Engine(nb::dict settings) : chip_(ReadConfig(Settings(settings))) {}

  Chip& chip() { return chip_; }

  void Start(const TraceLibrary& trace, std::vector<CorePart> parts, nb::iterable tiles, std::vector<Int> scalar_cycles,
             Int start_cycle, Int extra_launch_cycles, Int track_spans, nb::object staging, Int partition_cores) {
    if (parts.empty()) throw Error("a launch needs at least one core");
    auto inputs = std::make_unique<LaunchInputs>(std::move(parts));
    ReadTiles(tiles, *inputs);
    inputs->scalar_cycles = std::move(scalar_cycles);
    for (const nb::handle tensor : staging.attr("resident")) {
      inputs->resident.push_back({Field(tensor, "start"), Field(tensor, "stop")});
    }
    for (const nb::handle copy : staging.attr("prefetches")) {
      inputs->prefetches.push_back({Field(copy, "source"), Field(copy, "destination"), Field(copy, "size_bytes")});
    }
    std::vector<Chip::Part> launch;
    for (const CorePart& part : inputs->parts) {
      const LaunchParams params{.start_cycle = start_cycle,
                                .tiles = inputs->tiles,
                                .offsets = part.offsets ? std::optional(View(*part.offsets)) : std::nullopt,
                                .scalar_cycles = inputs->scalar_cycles,
                                .track_spans = track_spans,
                                .extra_launch_cycles = extra_launch_cycles,
                                .resident = {inputs->resident, std::ssize(launch), partition_cores},
                                .prefetches = inputs->prefetches,
                                .awaited_prefetches = Field(staging, "awaits"),
                                .drains = nb::cast<bool>(staging.attr("drains"))};
      const auto run = [this, trace, &part](Core& core) { trace.Run(core, chip_.scheduler(), part.arguments.data()); };
      launch.push_back({part.core, params, run});
    }
    chip_.Start(launch);
    inputs_[launch[0].core] = std::move(inputs);
  }

  std::optional<std::pair<Int, nb::dict>> Resume(Int milliseconds) {
    const std::optional<Chip::Ended> ended = [&] {
      const ScopedGilRelease released;
      return chip_.Run(HostSeconds() + milliseconds / 1e3);
    }();
    if (!ended) return std::nullopt;
    inputs_.erase(ended->first_core);
    return std::pair(ended->first_core, CountersByName(ended->timing));
  }

  std::optional<Int> FailedCore() {
    const Int core = chip_.scheduler().running();
    return core < 0 ? std::nullopt : std::optional(core);
  }

 private:
  std::map<Int, std::unique_ptr<LaunchInputs>> inputs_;  // by a launch's first core
  Chip chip_;
};

Int ReplayDramFromPython(nb::dict settings, FlatArray<Int> addresses, FlatArray<bool> writes) {
  if (addresses.size() != writes.size()) throw Error("each address needs one flag in writes");
  const DramConfig config = ReadDramConfig(Settings(settings));
  const ScopedGilRelease released;
  return ReplayDram(config, View(addresses), View(writes));
}

}  // namespace

NB_MODULE(_engine, module) {
  // Caches and daemon threads rightly hold engines and traces until the process ends.
  nb::set_leak_warnings(false);
  nb::exception<std::exception>(module, "EngineError");
  module.attr("ON_CHIP_BASE") = TOGSIM_ON_CHIP_BASE;
  module.attr("TRACE_ABI") = TOGSIM_TRACE_ABI;

  nb::class_<TraceLibrary>(module, "TraceLibrary")
      .def(
          "__init__",
          [](TraceLibrary* self, nb::bytes path, const char* entry) { new (self) TraceLibrary(path.c_str(), entry); },
          "path"_a, "entry"_a)
      .def_prop_ro("abi", &TraceLibrary::abi);

  const auto construct_part = [](CorePart* self, Int core, const std::vector<std::uint64_t>& arguments,
                                 std::optional<FlatArray<Int>> offsets) {
    new (self) CorePart{core, {arguments.begin(), arguments.end()}, std::move(offsets)};
  };
  nb::class_<CorePart>(module, "CorePart").def("__init__", construct_part, "core"_a, "arguments"_a, "offsets"_a.none());

  const auto keep_resident = [](Engine& self, Int address, Int bytes) {
    self.chip().memory().KeepResident(address, bytes);
  };
  const auto unit_times = [](Engine& self, Int core) { return UnitTimesByName(self.chip().core(core)); };
  const auto tracks = [](Engine& self, Int core) { return TracksByName(self.chip().core(core)); };
  const auto tile_calls = [](Engine& self, Int core) {
    const std::span<const Int> calls = self.chip().core(core).tile_calls();
    return std::vector(calls.begin(), calls.end());
  };
  nb::class_<Engine>(module, "Engine")
      .def(nb::init<nb::dict>(), "settings"_a)
      .def("keep_resident", keep_resident, "address"_a, "size_bytes"_a)
      .def("start", &Engine::Start, "trace"_a, "parts"_a, "tiles"_a, "scalar_cycles"_a, "start_cycle"_a,
           "extra_launch_cycles"_a, "track_spans"_a, "staging"_a, "partition_cores"_a)
      .def("forget_prefetch_destinations", [](Engine& self) { self.chip().ForgetPrefetchDestinations(); })
      .def("resume", &Engine::Resume, "milliseconds"_a)
      .def("unit_times", unit_times, "core"_a)
      .def("tile_calls", tile_calls, "core"_a)
      .def("tracks", tracks, "core"_a)
      .def_prop_ro("failed_core", &Engine::FailedCore);

  module.def("replay_dram", ReplayDramFromPython, "settings"_a, "addresses"_a, "writes"_a);
}

}  // namespace togsim
