#include "pkgs/togsim_runtime/cc/bindings/results.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include <initializer_list>
#include <string>
#include <utility>

namespace togsim {
namespace {

namespace nb = nanobind;

template <class T>
nb::dict Dict(std::initializer_list<std::pair<const char*, T>> items) {
  nb::dict dict;
  for (const auto& [name, value] : items) dict[name] = value;
  return dict;
}

nb::dict UnitTime(Time busy, nb::dict stalled) {
  return Dict<nb::object>({{"busy", nb::float_(busy)}, {"stalled", stalled}});
}

std::string ArrayName(std::size_t index) { return "array" + std::to_string(index); }

void AddTrack(nb::dict& tracks, const std::string& name, const Track& track) {
  if (track.spans().empty()) return;
  std::vector<double> rows;
  for (const Track::Span& span : track.spans())
    rows.insert(rows.end(), {span.begin, span.end, span.busy, span.dram_bytes});
  // An array without an owner is copied when it is cast.
  tracks[name.c_str()] = nb::ndarray<nb::numpy, double>(rows.data(), {track.spans().size(), 4}).cast();
}

}  // namespace

nb::dict CountersByName(const KernelTiming& timing) {
  nb::dict counters = Dict<Int>({{"start_cycle", timing.start_cycle},
                                 {"cycles", timing.cycles},
                                 {"read_bytes", timing.read_bytes},
                                 {"write_bytes", timing.write_bytes},
                                 {"row_hits", timing.row_hits},
                                 {"row_requests", timing.row_requests},
                                 {"array_busy_cycles", timing.array_busy_cycles},
                                 {"vector_busy_cycles", timing.vector_busy_cycles},
                                 {"dma_wait_cycles", timing.dma_wait_cycles},
                                 {"l2_hits", timing.l2_hits},
                                 {"l2_requests", timing.l2_requests},
                                 {"on_chip_bytes", timing.on_chip_bytes},
                                 {"on_chip_cycles", timing.on_chip_cycles},
                                 {"prefetched_bytes", timing.prefetched_bytes},
                                 {"tile_bytes", timing.tile_bytes},
                                 {"remote_bytes", timing.remote_bytes},
                                 {"useful_bytes", timing.useful_bytes},
                                 {"network_cycles", timing.network_cycles},
                                 {"fetched_bytes", timing.fetched_bytes}});
  counters["link_flits"] = nb::tuple(nb::cast(timing.link_flits));
  return counters;
}

nb::dict UnitTimesByName(const Core& core) {
  nb::dict units;
  const CoreCycles& vector = core.cycles();
  units["vector"] = UnitTime(vector.busy, Dict<Int>({{"launch", vector.launch},
                                                     {"issue", vector.issue},
                                                     {"load", vector.load},
                                                     {"store", vector.store},
                                                     {"array", vector.array}}));
  const DmaTimes& dma = core.dma().times();
  units["dma"] =
      UnitTime(dma.busy, Dict<Time>({{"setup", dma.setup}, {"dependency", dma.dependency}, {"memory", dma.memory}}));
  for (std::size_t i = 0; i < core.arrays().size(); ++i) {
    const ArrayCycles& array = core.arrays()[i]->cycles();
    units[ArrayName(i).c_str()] =
        UnitTime(array.busy, Dict<Int>({{"memory", array.memory}, {"weights", array.weights}, {"core", array.core}}));
  }
  return units;
}

nb::dict TracksByName(const Core& core) {
  nb::dict tracks;
  AddTrack(tracks, "vector", core.track());
  AddTrack(tracks, "load", core.dma().track(/*stores=*/false));
  AddTrack(tracks, "prefetch", core.dma().prefetcher().track());
  AddTrack(tracks, "store", core.dma().track(/*stores=*/true));
  for (std::size_t i = 0; i < core.arrays().size(); ++i) AddTrack(tracks, ArrayName(i), core.arrays()[i]->track());
  return tracks;
}

}  // namespace togsim
