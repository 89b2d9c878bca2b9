// An in-order pipeline: when each instruction issues, given the units it needs and the registers it reads and writes.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "pkgs/spike_harness/cc/common/fault.h"
#include "pkgs/spike_harness/cc/common/vector_state.h"

namespace togsim::spike {

// One numbering for every register that carries a dependence. kVectorConfig is vl and vtype.
inline constexpr unsigned kIntegers = 0, kFloats = 32, kVectors = 64, kVectorConfig = 96;

// The three ports of array i are units kArrayPorts + 3 * i + port. After those, each added instruction has one.
enum Unit : unsigned {
  kScalar,
  kAddUnit,
  kMulUnit,
  kDivUnit,
  kConvertUnit,
  kMemoryUnit,
  kCrossLaneUnit,
  kSpecialUnit,
  kArrayPorts
};
enum Port : unsigned { kWeights, kInputs, kResults, kPorts };

// The name of a kind of unit. All ports are "array", and the units of all added instructions "plugin".
std::string_view UnitName(unsigned unit, int64_t array_count = 0);

struct Registers {
  unsigned first = 0, count = 0;
};

// The unit, registers and memory that one instruction uses.
struct ResourceUsage {
  unsigned unit = kScalar;
  // The cycles for which it holds its unit, and from the last of them to its last result.
  int64_t occupancy = 1, latency = 1;
  // A chained instruction spreads its operands' registers evenly over its occupancy. Any other needs all of its sources
  // from start to end, and delivers all of its result at the end.
  bool chained = true;
  Registers result;
  std::array<Registers, 6> sources;
  unsigned source_count = 0;
  // The scratchpad bytes that it loads or stores, if they are known.
  uint64_t address = 0, bytes = 0;
  bool stores = false;
  // It also writes kVectorConfig.
  bool configures = false;

  void Read(unsigned first, unsigned count = 1) { sources[source_count++] = {first, count}; }
};

struct PipelineConfig {
  int64_t issue_width, branch_penalty_cycles;
  // How many there are of each kind of unit, indexed by `Unit`.
  std::array<int64_t, kArrayPorts> unit_counts;
  int64_t array_count;
};

class Pipeline {
 public:
  Pipeline(const PipelineConfig& config, size_t added_instructions);

  // Returns the cycle in which the instruction issues.
  int64_t Issue(const ResourceUsage& usage);
  // Records that the instruction just issued was a taken branch.
  void TakeBranch();
  // Returns the cycle in which the last result so far is ready.
  int64_t end() const { return end_; }
  // Returns the earliest cycle in which the next instruction could issue.
  int64_t cycle() const { return cycle_; }
  // Returns the cycles up to `end()`, by what the next instruction was waiting for. docs/report.md names the causes.
  std::map<std::string, int64_t> CyclesByCause() const;

 private:
  struct PendingStore {
    uint64_t address, bytes;
    int64_t start, occupancy, latency;
  };

  int64_t AfterStores(const ResourceUsage& load) const;

  int64_t issue_width_, branch_penalty_, array_count_;
  // For each kind of unit, the cycle from which each one is free.
  std::vector<std::vector<int64_t>> units_;
  std::array<int64_t, kVectorConfig + 1> ready_{}, last_read_{};
  // The kind of unit that last wrote each register, and the one whose result is ready at `end_`.
  std::array<unsigned, kVectorConfig + 1> writer_{};
  unsigned last_unit_ = kScalar;
  // For each kind of unit, the cycles spent waiting for one to be free, and for a result of one.
  std::vector<int64_t> busy_cycles_, latency_cycles_;
  int64_t issue_cycles_ = 0, register_cycles_ = 0, branch_cycles_ = 0;
  std::deque<PendingStore> stores_;
  int64_t cycle_ = 0, issued_in_cycle_ = 0, end_ = 0;
};

}  // namespace togsim::spike
