#include "pkgs/spike_harness/cc/vector/spike_oracle.h"

#include "pkgs/spike_harness/cc/costing/vector_class.h"
#include "pkgs/spike_harness/cc/testing/random_data.h"
#include "pkgs/spike_harness/cc/vector/fast_path.h"

namespace togsim::spike {
namespace {

struct Encoding {
  const char* name;
  uint32_t match, mask;
};

constexpr Encoding kEncodings[] = {
#define DECLARE_INSN(name, match, mask) {#name, match, mask},
#include <riscv/encoding.h>
#undef DECLARE_INSN
};

constexpr uint64_t kScratchpadBytes = 8192;

// Everything that a vector instruction can change.
struct Snapshot {
  std::vector<uint8_t> vectors, scratchpad;
  std::array<uint64_t, kRegisters> integers;

  bool operator==(const Snapshot&) const = default;
};

class Oracle {
 public:
  explicit Oracle(int64_t vlen_bits) : hart_({.vlen_bits = vlen_bits, .spad_bytes = kScratchpadBytes}) {
    for (const SimdLevel simd_level : SimdLevelsFrom(SimdLevel::kBaseline)) paths_.emplace_back(hart_, simd_level);
    for (unsigned i = 0; i < pools_.size(); ++i) {
      pools_[i].resize(1 << 18);
      random_.Fill(pools_[i].data(), pools_[i].size(), 1 << i);
    }
  }

  // Returns whether the handler accepted the case.
  bool Try(const Encoding& encoding) {
    const Word word = RandomWord(encoding);
    const FastOp op = FindFastOp(word);
    Prepare(word);
    const Snapshot before = Take();
    if (!paths_[0].Run(op)) {
      if (Take() != before) Report(word, "declined, but changed something");
      return false;
    }
    Restore(before);
    try {
      hart_.Execute(hart_.Fetch(isa::kCodeBase), isa::kCodeBase);
    } catch (const Fault& fault) {
      Report(word, fault.what());
    }
    const Snapshot expected = Take();
    for (FastPath& path : paths_) {
      Restore(before);
      if (!path.Run(op) || Take() != expected) Report(word, "differs from Spike");
    }
    return true;
  }

 private:
  [[noreturn]] void Report(Word word, const char* what) {
    Fail("%s, SEW %u, vl %zu of %zu, frm %lu: %s", hart_.Disassemble(word).c_str(), 8 * State().element_bytes,
         State().vl, State().vlmax, hart_.state().frm->read(), what);
  }

  Snapshot Take() {
    const uint8_t *vectors = State().registers, *scratchpad = hart_.memory().scratchpad().data;
    Snapshot snapshot{
        {vectors, vectors + kRegisters * State().register_bytes}, {scratchpad, scratchpad + kScratchpadBytes}, {}};
    for (unsigned i = 0; i < kRegisters; ++i) snapshot.integers[i] = hart_.state().XPR[i];
    return snapshot;
  }

  void Restore(const Snapshot& snapshot) {
    std::ranges::copy(snapshot.vectors, State().registers);
    std::ranges::copy(snapshot.scratchpad, hart_.memory().scratchpad().data);
    for (unsigned i = 0; i < kRegisters; ++i) hart_.state().XPR.write(i, snapshot.integers[i]);
  }

  // Mostly aligned registers, which often overlap.
  Word RandomWord(const Encoding& encoding) {
    uint32_t bits = random_.Bits() & 0x0200'0000;
    for (const int shift : {7, 15, 20}) bits |= (random_.Between(0, 31) & -random_.Of({1, 2, 4, 8, 8})) << shift;
    return {encoding.match | (bits & ~encoding.mask)};
  }

  void Prepare(Word word) {
    text_ = word.bits;
    const Region text{isa::kCodeBase, reinterpret_cast<uint8_t*>(&text_), sizeof text_, false, true};
    hart_.Load({{&text, 1}, isa::kSpadBase, isa::kSpadBase + kScratchpadBytes});
    const unsigned log_bytes = random_.Between(0, 3), bytes = 1 << log_bytes;
    vectorUnit_t& unit = hart_.processor().VU;
    const uint64_t vtype = log_bytes << 3 | random_.Of({0, 0, 1, 2, 3, 5, 6, 7}) | random_.Between(0, 3) << 6;
    unit.set_vl(1, 1, UINT32_MAX, vtype);
    if (random_.OneIn(2)) unit.set_vl(1, 1, random_.Between(0, unit.vlmax), vtype);
    unit.vstart->write(random_.OneIn(50));
    hart_.processor().put_csr(CSR_FRM, random_.OneIn(2) ? 0 : random_.Between(0, 5));

    const auto draw = [&](uint8_t* to, size_t size) {
      const auto& pool = pools_[random_.OneIn(2) ? log_bytes : std::clamp<int>(log_bytes + random_.Of({-1, 1}), 0, 3)];
      std::memcpy(to, pool.data() + random_.Between(0, (pool.size() - size) / 8) * 8, size);
    };
    for (unsigned i = 0; i < kRegisters; ++i) draw(State().Register(i), State().register_bytes);
    draw(hart_.memory().scratchpad().data, kScratchpadBytes);
    if (random_.OneIn(8)) std::memset(State().Register(word.rs2()), 0, State().register_bytes / 2);

    state_t& state = hart_.state();
    state.XPR.write(word.rs1(), random_.OneIn(2) ? random_.Element(bytes) : random_.Between(0, unit.vlmax));
    const uint64_t box = bytes == 8 || random_.OneIn(20) ? 0 : UINT64_MAX << 8 * bytes;
    state.FPR.write(word.rs1(), {{random_.Element(bytes) | box, UINT64_MAX}});
    if (word.is_vector_memory()) PrepareAddresses(word);
  }

  void PrepareAddresses(Word word) {
    const unsigned bytes = word.memory_element_bytes();
    hart_.state().XPR.write(word.rs2(), random_.Between(-3, 3) * (random_.OneIn(10) ? 1 : bytes));
    hart_.state().XPR.write(word.rs1(),
                            isa::kSpadBase + (random_.Between(-64, kScratchpadBytes) & (random_.OneIn(10) ? -1 : -8)));
    if (word.addressing() != Addressing::kIndexed) return;
    for (uint8_t* at = State().Register(word.rs2()); at < State().Register(std::min(word.rs2() + 8, kRegisters));
         at += bytes) {
      const uint64_t index = random_.Between(0, 31) * 8;
      std::memcpy(at, &index, bytes);
    }
  }

  VectorState State() { return VectorStateOf(hart_.processor()); }

  Random random_;
  Hart hart_;
  std::vector<FastPath> paths_;
  uint32_t text_ = 0;
  std::array<std::vector<uint8_t>, 4> pools_;
};

}  // namespace

int CompareWithSpike(int64_t vlen_bits, int cases) {
  Oracle oracle(vlen_bits);
  int instructions = 0;
  for (const Encoding& encoding : kEncodings) {
    const Word word{encoding.match};
    if (VectorMnemonic(word) != encoding.name || !FindFastOp(word).handler) continue;
    if (word.is_vector_arithmetic() && !Classify(encoding.name)) Fail("the cost model does not know %s", encoding.name);
    ++instructions;
    for (int trial = 0, accepted = 0; accepted < cases; ++trial) {
      if (trial == 100 * cases) Fail("the handler of %s declines nearly everything", encoding.name);
      accepted += oracle.Try(encoding);
    }
  }
  return instructions;
}

}  // namespace togsim::spike
