// The NPU's instructions, as an extension of Spike.
#pragma once

#include <riscv/extension.h>

#include <optional>
#include <span>
#include <vector>

#include "pkgs/spike_harness/cc/dma/dma.h"
#include "pkgs/spike_harness/cc/hart/hart.h"
#include "pkgs/spike_harness/cc/matrix_unit/systolic_array.h"

namespace togsim::spike {

class NpuExtension : public extension_t {
 public:
  NpuExtension(const ArrayConfig& array, int64_t array_count, Hart& hart, SimdLevel simd_level);

  void BeginKernel(std::span<const Region> dram, bool record_offsets);
  void EndKernel() const;
  std::span<const int64_t> offsets() const { return offsets_; }
  // Adds a number from data to the offsets.
  void Record(int64_t value) {
    if (record_offsets_) offsets_.push_back(value);
  }
  int64_t dram_bytes() const { return dram_bytes_; }

  const char* name() const override { return "togsim"; }
  std::vector<insn_desc_t> get_instructions(const processor_t&) override;
  std::vector<disasm_insn_t*> get_disasms(const processor_t*) override { return {}; }

 private:
  void Configure(uint32_t word);
  template <class Instruction>
  void Move(uint32_t word);
  void SetFormat(uint32_t word);
  void PushWeightSide(uint32_t word);
  void PushInputSide(uint32_t word);
  void PushWeights(uint32_t word);
  void PushInputs(uint32_t word);
  void Compute(uint32_t word);
  void Pop(uint32_t word);
  void Special(uint32_t word);

  SystolicArray& Array(unsigned number);
  Rows SideRowsOf(unsigned group) const;
  Rows RowsOf(unsigned group, unsigned immediate, bool results) const;

  Hart& hart_;
  SimdLevel simd_level_;
  size_t lanes_;
  std::vector<Region> dram_;
  bool record_offsets_ = false;
  std::vector<int64_t> offsets_;
  int64_t dram_bytes_ = 0;
  std::optional<uint64_t> descriptor_address_;
  RowFormat format_;
  std::vector<SystolicArray> arrays_;
};

}  // namespace togsim::spike
