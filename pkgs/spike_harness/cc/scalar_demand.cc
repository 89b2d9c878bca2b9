#include "pkgs/spike_harness/cc/scalar_demand.h"

#include <riscv/encoding.h>

namespace togsim::spike {
namespace {

// The top five bits of a float instruction say what it does, at any precision.
constexpr unsigned Operation(uint32_t match) { return match >> 27; }

}  // namespace

ScalarModel::ScalarModel(const Settings& settings)
    : mul_latency_(settings["core_scalar_mul_latency_cycles"]),
      div_latency_(settings["core_scalar_div_latency_cycles"]),
      load_latency_(settings["core_scalar_load_latency_cycles"]),
      float_latency_(settings["core_scalar_float_latency_cycles"]) {}

// A divider is not pipelined.
void ScalarModel::Divide(Demand& demand) const {
  demand.occupancy = div_latency_;
  demand.latency = 1;
}

void ScalarModel::FloatOperation(Word word, Demand& demand) const {
  const unsigned operation = Operation(word.bits);
  const auto is = [&](auto... matches) { return ((operation == Operation(matches)) || ...); };
  demand.latency = float_latency_;
  if (is(MATCH_FDIV_S, MATCH_FSQRT_S)) Divide(demand);
  demand.result = {(is(MATCH_FEQ_S, MATCH_FCVT_W_S, MATCH_FMV_X_W) ? kIntegers : kFloats) + word.rd(), 1};
  demand.Read((is(MATCH_FCVT_S_W, MATCH_FMV_W_X) ? kIntegers : kFloats) + word.rs1());
  if (is(MATCH_FADD_S, MATCH_FSUB_S, MATCH_FMUL_S, MATCH_FDIV_S, MATCH_FSGNJ_S, MATCH_FMIN_S, MATCH_FEQ_S)) {
    demand.Read(kFloats + word.rs2());
  }
}

std::optional<Demand> ScalarModel::DemandOf(Word word, uint64_t base) const {
  Demand demand;
  demand.result = {kIntegers + word.rd(), 1};
  const int32_t immediate = static_cast<int32_t>(word.bits) >> 20;
  switch (word.opcode()) {
    case kLui:
    case kAuipc:
    case kJal:
      break;
    case kOp:
    case kOp32:
      demand.Read(word.rs2());
      if (word.funct7() == Word{MATCH_MUL}.funct7()) {
        demand.latency = mul_latency_;
        if (word.funct3() >= Word{MATCH_DIV}.funct3()) Divide(demand);
      }
      [[fallthrough]];
    case kOpImmediate:
    case kOpImmediate32:
    case kJalr:
      demand.Read(word.rs1());
      break;
    case kBranch:
      demand.result = {};
      demand.Read(word.rs1());
      demand.Read(word.rs2());
      break;
    case kLoadFloat:
      demand.result.first += kFloats;
      [[fallthrough]];
    case kLoad:
      demand.latency = load_latency_;
      demand.Read(word.rs1());
      demand.address = base + immediate;
      demand.bytes = word.memory_element_bytes();
      break;
    case kStore:
    case kStoreFloat:
      demand.result = {};
      demand.Read(word.rs1());
      demand.Read((word.opcode() == kStore ? kIntegers : kFloats) + word.rs2());
      demand.address = base + ((immediate & ~31) | static_cast<int32_t>(word.rd()));
      demand.bytes = word.memory_element_bytes();
      demand.stores = true;
      break;
    case kFmadd:
    case kFmsub:
    case kFnmsub:
    case kFnmadd:
      demand.latency = float_latency_;
      demand.result.first += kFloats;
      for (const unsigned source : {word.rs1(), word.rs2(), word.rs3()}) demand.Read(kFloats + source);
      break;
    case kOpFloat:
      FloatOperation(word, demand);
      break;
    case kSystem:
      // The upper half of funct3 is the CSR instructions that take an immediate.
      if (word.funct3() < 4) demand.Read(word.rs1());
      if (word.csr() == CSR_VL || word.csr() == CSR_VTYPE) demand.Read(kVectorConfig);
      break;
    case kOpVector:
      if ((word.bits & MASK_VSETIVLI) != MATCH_VSETIVLI) demand.Read(word.rs1());
      if ((word.bits & MASK_VSETVL) == MATCH_VSETVL) demand.Read(word.rs2());
      demand.configures = true;
      break;
    default:
      return std::nullopt;
  }
  return demand;
}

}  // namespace togsim::spike
