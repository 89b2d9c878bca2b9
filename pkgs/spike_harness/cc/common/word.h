// The fields of a standard instruction word.
#pragma once

#include <cstdint>
#include <string_view>

namespace togsim::spike {

enum Opcode : unsigned {
  kLoad = 0x03,
  kLoadFloat = 0x07,
  kOpImmediate = 0x13,
  kAuipc = 0x17,
  kOpImmediate32 = 0x1b,
  kStore = 0x23,
  kStoreFloat = 0x27,
  kOp = 0x33,
  kLui = 0x37,
  kOp32 = 0x3b,
  kFmadd = 0x43,
  kFmsub = 0x47,
  kFnmsub = 0x4b,
  kFnmadd = 0x4f,
  kOpFloat = 0x53,
  kOpVector = 0x57,
  kBranch = 0x63,
  kJalr = 0x67,
  kJal = 0x6f,
  kSystem = 0x73,
};

// What the rs1 field of a vector arithmetic instruction names.
enum class Form { kVector, kInteger, kFloat, kImmediate };

// How a vector load or store finds its elements.
enum class Addressing { kUnitStride, kWholeRegisters, kMask, kStrided, kIndexed };

struct Word {
  uint32_t bits;

  unsigned opcode() const { return bits & 0x7f; }
  unsigned rd() const { return bits >> 7 & 31; }
  unsigned funct3() const { return bits >> 12 & 7; }
  unsigned rs1() const { return bits >> 15 & 31; }
  unsigned rs2() const { return bits >> 20 & 31; }
  unsigned rs3() const { return bits >> 27; }
  unsigned funct7() const { return bits >> 25; }
  unsigned csr() const { return bits >> 20; }

  bool is_vsetvl() const { return opcode() == kOpVector && funct3() == 7; }
  // `slti x0, rs1, 0`, a hint that rs1 holds a number which the kernel has read from data and now steers by.
  bool marks_value() const { return (bits & ~(31u << 15)) == 0x2013; }
  bool is_vector_arithmetic() const { return opcode() == kOpVector && !is_vsetvl(); }
  bool is_vector_memory() const {
    return (opcode() == kLoadFloat || opcode() == kStoreFloat) && (funct3() == 0 || funct3() >= 5);
  }

  bool masked() const { return !(bits >> 25 & 1); }
  int64_t signed_immediate() const { return static_cast<int32_t>(bits << 12) >> 27; }
  bool is_float() const { return funct3() == 1 || funct3() == 5; }
  Form form() const {
    return funct3() <= 2   ? Form::kVector
           : funct3() == 3 ? Form::kImmediate
           : is_float()    ? Form::kFloat
                           : Form::kInteger;
  }

  // The width is that of the data, or of the indices in an indexed access.
  unsigned memory_element_bytes() const { return 1u << (funct3() & 3); }
  unsigned fields() const { return (bits >> 29) + 1; }
  Addressing addressing() const {
    const unsigned mode = bits >> 26 & 3;
    if (mode != 0) return mode == 2 ? Addressing::kStrided : Addressing::kIndexed;
    return rs2() == 8 ? Addressing::kWholeRegisters : rs2() == 11 ? Addressing::kMask : Addressing::kUnitStride;
  }
};

// The name that Spike's opcode list gives a vector instruction, such as "vfadd_vv"; empty for any other word.
std::string_view VectorMnemonic(Word word);

}  // namespace togsim::spike
