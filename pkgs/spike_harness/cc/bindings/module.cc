// The extension module togsim_spike._spike. _spike.pyi gives its types and says what each function does.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include <cstring>

#include "pkgs/native_support/cc/gil.h"
#include "pkgs/spike_harness/cc/bindings/read_config.h"

namespace togsim::spike {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

// A region, and the array that keeps its bytes alive.
struct OwnedRegion {
  using Bytes = nb::ndarray<const uint8_t, nb::c_contig, nb::device::cpu>;

  OwnedRegion(uint64_t address, uint64_t size_bytes, std::optional<Bytes> data, bool writable, bool executable)
      : owner(data.value_or(Bytes())),
        region{address, const_cast<uint8_t*>(owner.data()), size_bytes, writable, executable} {
    if (data && data->size() != size_bytes) throw nb::value_error("a region's size must be that of its data");
  }

  Bytes owner;
  Region region;
};

std::vector<Region> Views(const std::vector<OwnedRegion>& owned) {
  std::vector<Region> regions;
  for (const OwnedRegion& each : owned) regions.push_back(each.region);
  return regions;
}

struct OwnedImage {
  OwnedImage(std::vector<OwnedRegion> sections, uint64_t stack_top, uint64_t scratchpad_end)
      : owners(std::move(sections)), views(Views(owners)), image{views, stack_top, scratchpad_end} {}
  OwnedImage(const OwnedImage&) = delete;

  std::vector<OwnedRegion> owners;
  std::vector<Region> views;
  Image image;
};

template <class Simulator>
std::optional<uint64_t> ProgramCounter(const Simulator& simulator) {
  return simulator.pc() == kReturnAddress ? std::nullopt : std::optional(simulator.pc());
}

struct ExceptionTypes {
  nb::handle fault, index_trap;
};

void TranslateException(const std::exception_ptr& exception, void* payload) {
  const ExceptionTypes& types = *static_cast<ExceptionTypes*>(payload);
  try {
    std::rethrow_exception(exception);
  } catch (const IndexTrap& trap) {
    PyErr_SetObject(types.index_trap.ptr(), nb::make_tuple(trap.value, trap.bound, trap.site).ptr());
  } catch (const std::bad_alloc&) {
    PyErr_SetString(types.fault.ptr(), "the host is out of memory");
  } catch (const std::exception& error) {
    PyErr_SetString(types.fault.ptr(), error.what());
  } catch (trap_t& trap) {
    PyErr_SetString(types.fault.ptr(), trap.name().c_str());
  }
}

void BindExceptions(nb::module_& module) {
  static ExceptionTypes types;
  module.attr("Fault") = types.fault = PyErr_NewException("togsim_spike._spike.Fault", nullptr, nullptr);
  module.attr("IndexTrap") = types.index_trap = PyErr_NewException("togsim_spike._spike.IndexTrap", nullptr, nullptr);
  nb::register_exception_translator(TranslateException, &types);
}

void BindMemory(nb::module_& module) {
  nb::class_<OwnedRegion>(module, "Region")
      .def(nb::init<uint64_t, uint64_t, std::optional<OwnedRegion::Bytes>, bool, bool>(), "address"_a, "size_bytes"_a,
           "data"_a.noconvert().none(), "writable"_a, "executable"_a = false);
  nb::class_<OwnedImage>(module, "Image")
      .def(nb::init<std::vector<OwnedRegion>, uint64_t, uint64_t>(), "sections"_a, "stack_top"_a, "scratchpad_end"_a);
}

void BindAddedInstructionCall(nb::module_& module) {
  const auto sources = [](const AddedInstructionCall& call) {
    std::vector<nb::bytearray> copies;
    for (unsigned i = 0; i < call.source_count; ++i) copies.emplace_back(call.sources[i], call.operand_bytes);
    return copies;
  };
  const auto write_result = [](const AddedInstructionCall& call, nb::bytes result) {
    if (result.size() != call.operand_bytes) throw nb::value_error("a result must be as long as its sources");
    std::memcpy(call.result, result.data(), result.size());
  };
  nb::class_<AddedInstructionCall>(module, "AddedInstructionCall")
      .def_ro("instruction", &AddedInstructionCall::instruction)
      .def_ro("elements", &AddedInstructionCall::elements)
      .def("sources", sources)
      .def("write_result", write_result, "result"_a);
}

void BindMachine(nb::module_& module) {
  const auto construct = [](Machine* self, nb::dict settings, bool fast) {
    const MachineConfig config = ReadMachineConfig(Settings(settings));
    const ScopedGilRelease released;
    new (self) Machine(config, fast ? BestSimdLevel() : SimdLevel::kReference);
  };
  const auto start = [](Machine& self, const OwnedImage& image, uint64_t entry, const std::vector<uint64_t>& arguments,
                        const std::vector<OwnedRegion>& dram, bool record_offsets) {
    const ScopedGilRelease released;
    self.Start(image.image, entry, arguments, Views(dram), record_offsets);
  };
  const auto resume = [](Machine& self, int64_t milliseconds) {
    const ScopedGilRelease released;
    return self.Resume(std::chrono::milliseconds(milliseconds));
  };
  const auto offsets = [](const Machine& self) {
    return nb::bytearray(self.offsets().data(), self.offsets().size_bytes());
  };
  nb::class_<Machine>(module, "Machine")
      .def("__init__", construct, "settings"_a, "fast"_a)
      .def("start", start, "image"_a, "entry"_a, "arguments"_a, "dram"_a, "record_offsets"_a)
      .def("resume", resume, "milliseconds"_a)
      .def("offsets", offsets)
      .def_prop_ro("dram_bytes", &Machine::dram_bytes)
      .def("fallbacks", &Machine::Fallbacks)
      .def_prop_ro("pending_call", &Machine::pending_call)
      .def_prop_ro("pc", ProgramCounter<Machine>);
}

void BindTileCoster(nb::module_& module) {
  nb::class_<ArrayTraffic>(module, "ArrayTraffic")
      .def_ro("port", &ArrayTraffic::port)
      .def_ro("array", &ArrayTraffic::array)
      .def_ro("slot", &ArrayTraffic::slot)
      .def_ro("rows", &ArrayTraffic::rows)
      .def_ro("element", &ArrayTraffic::element)
      .def_ro("format", &ArrayTraffic::format)
      .def_ro("first_cycle", &ArrayTraffic::first_cycle)
      .def_ro("last_cycle", &ArrayTraffic::last_cycle);
  nb::class_<TileEvents>(module, "TileEvents")
      .def_ro("instructions", &TileEvents::instructions)
      .def_ro("register_bytes", &TileEvents::register_bytes)
      .def_ro("scratchpad_bytes", &TileEvents::scratchpad_bytes)
      .def_ro("weight_bytes", &TileEvents::weight_bytes)
      .def_ro("vector_elements", &TileEvents::vector_elements)
      .def_ro("added_elements", &TileEvents::added_elements);
  nb::class_<TileCost>(module, "TileCost")
      .def_ro("cycles", &TileCost::cycles)
      .def_ro("traffic", &TileCost::traffic)
      .def_ro("events", &TileCost::events)
      .def_ro("causes", &TileCost::causes);

  const auto construct = [](TileCoster* self, nb::dict settings) {
    const CostConfig config = ReadCostConfig(Settings(settings));
    const ScopedGilRelease released;
    new (self) TileCoster(config);
  };
  const auto cost = [](TileCoster& self, const OwnedImage& image, uint64_t entry) {
    const ScopedGilRelease released;
    return self.Cost(image.image, entry);
  };
  const auto scalar_cycles = [](TileCoster& self, const OwnedImage& image, uint64_t entry,
                                std::vector<uint64_t> arguments, std::vector<uint64_t> tiles, size_t most_events) {
    const ScopedGilRelease released;
    return self.ScalarCycles(image.image, entry, arguments, tiles, most_events);
  };
  nb::class_<TileCoster>(module, "TileCoster")
      .def("__init__", construct, "settings"_a)
      .def("cost", cost, "image"_a, "entry"_a)
      .def("scalar_cycles", scalar_cycles, "image"_a, "entry"_a, "arguments"_a, "tiles"_a, "most_events"_a)
      .def_prop_ro("pc", ProgramCounter<TileCoster>);
}

}  // namespace

NB_MODULE(_spike, module) {
  // Caches and daemon threads rightly hold machines and images until the process ends.
  nb::set_leak_warnings(false);
  BindExceptions(module);
  BindMemory(module);
  BindAddedInstructionCall(module);
  BindMachine(module);
  BindTileCoster(module);
}

}  // namespace togsim::spike
