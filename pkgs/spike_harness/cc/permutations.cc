// Tuned instructions that move elements without computing on them.
#include <algorithm>
#include <map>

#include "pkgs/spike_harness/cc/elements.h"
#include "pkgs/spike_harness/cc/tuned_unit.h"

namespace togsim::spike {
namespace {

bool AreGroups(Word word, const TunedUnit& unit) {
  const unsigned bytes = unit.element_bytes;
  return unit.IsDestination(word, bytes) && unit.IsGroup(word.rs2(), bytes);
}

bool MoveRegisters(const TunedOp& op, const TunedUnit& unit) {
  const unsigned count = op.word.rs1() + 1;
  if (op.word.rd() % count != 0 || op.word.rs2() % count != 0) return false;
  std::memmove(unit.Register(op.word.rd()), unit.Register(op.word.rs2()), count * unit.register_bytes);
  return true;
}

// vmv.v.* is the unmasked encoding of vmerge.
bool Merge(const TunedOp& op, const TunedUnit& unit) {
  const Word word = op.word;
  const unsigned bytes = unit.element_bytes;
  if (!AreGroups(word, unit)) return false;
  uint8_t* destination = unit.Register(word.rd());
  const uint8_t* active = unit.staging;
  if (word.form() == Form::kVector) {
    if (!unit.IsGroup(word.rs1(), bytes)) return false;
    active = unit.Register(word.rs1());
    if (!word.masked()) std::memmove(destination, active, unit.vl * bytes);
  } else {
    const std::optional<uint64_t> scalar = unit.Scalar(word);
    if (!scalar) return false;
    unit.Splat(unit.Begin(word), *scalar, bytes, unit.vl);
  }
  if (word.masked()) unit.Select(destination, active, unit.Register(word.rs2()), bytes);
  return true;
}

template <class T>
void CountUp(uint8_t* result, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) reinterpret_cast<T*>(result)[i] = i;
}

bool ElementIndex(const TunedOp& op, const TunedUnit& unit) {
  if (!unit.IsDestination(op.word, unit.element_bytes)) return false;
  WithUnsigned(unit.element_bytes,
               [&]<class T>(T) { kVariantsOf<CountUp<T>>[unit.tuning](unit.Begin(op.word), unit.vl); });
  unit.Commit(op.word, unit.element_bytes);
  return true;
}

bool SlideUp(const TunedOp& op, const TunedUnit& unit) {
  const Word word = op.word;
  const uint64_t offset = *unit.Scalar(word, true), bytes = unit.element_bytes;
  if (!AreGroups(word, unit) || word.rd() == word.rs2() || offset >= unit.vl) return false;
  std::memcpy(unit.Begin(word) + offset * bytes, unit.Register(word.rs2()), (unit.vl - offset) * bytes);
  unit.Commit(word, bytes, offset);
  return true;
}

bool SlideDown(const TunedOp& op, const TunedUnit& unit) {
  const Word word = op.word;
  const uint64_t offset = *unit.Scalar(word, true), bytes = unit.element_bytes;
  if (!AreGroups(word, unit) || offset >= unit.vlmax) return false;
  const size_t moved = std::min(unit.vl, unit.vlmax - offset);
  uint8_t* result = unit.Begin(word);
  std::memmove(result, unit.Register(word.rs2()) + offset * bytes, moved * bytes);
  std::memset(result + moved * bytes, 0, (unit.vl - moved) * bytes);
  unit.Commit(word, bytes);
  return true;
}

template <bool kUpwards>
bool SlideOne(const TunedOp& op, const TunedUnit& unit) {
  const Word word = op.word;
  const std::optional<uint64_t> scalar = unit.Scalar(word);
  if (!scalar || !AreGroups(word, unit) || (kUpwards && word.rd() == word.rs2())) return false;
  const size_t bytes = unit.element_bytes, moved = (unit.vl - 1) * bytes;
  uint8_t* result = unit.Begin(word);
  std::memmove(result + (kUpwards ? bytes : 0), unit.Register(word.rs2()) + (kUpwards ? 0 : bytes), moved);
  std::memcpy(result + (kUpwards ? 0 : moved), &*scalar, bytes);
  unit.Commit(word, bytes);
  return true;
}

bool GatherOne(const TunedOp& op, const TunedUnit& unit) {
  const Word word = op.word;
  if (!AreGroups(word, unit) || word.rd() == word.rs2()) return false;
  const uint64_t index = *unit.Scalar(word, true), bytes = unit.element_bytes;
  uint64_t value = 0;
  if (index < unit.vlmax) std::memcpy(&value, unit.Register(word.rs2()) + index * bytes, bytes);
  unit.Splat(unit.Begin(word), value, bytes, unit.vl);
  unit.Commit(word, bytes);
  return true;
}

template <class T, class Index>
void GatherLoop(uint8_t* result, const uint8_t* source, const uint8_t* indices, size_t count, uint32_t vlmax) {
#pragma GCC ivdep
  for (size_t i = 0; i < count; ++i) {
    const Index index = reinterpret_cast<const Index*>(indices)[i];
    reinterpret_cast<T*>(result)[i] = index < vlmax ? reinterpret_cast<const T*>(source)[index] : 0;
  }
}

template <bool kIndicesOf16Bits>
bool Gather(const TunedOp& op, const TunedUnit& unit) {
  const Word word = op.word;
  const unsigned bytes = unit.element_bytes, index_bytes = kIndicesOf16Bits ? 2 : bytes;
  if (!AreGroups(word, unit) || word.rd() == word.rs2() || !unit.IsGroup(word.rs1(), index_bytes)) return false;
  if (unit.Overlap(word.rd(), bytes, word.rs1(), index_bytes)) return false;
  WithUnsigned(bytes, [&]<class T>(T) {
    GatherLoop<T, std::conditional_t<kIndicesOf16Bits, uint16_t, T>>(unit.Begin(word), unit.Register(word.rs2()),
                                                                     unit.Register(word.rs1()), unit.vl, unit.vlmax);
  });
  unit.Commit(word, bytes);
  return true;
}

}  // namespace

TunedOp FindPermutation(Word word, std::string_view mnemonic) {
  static const std::map<std::string_view, decltype(TunedOp::handler)> kHandlers = {
      {"vmv1r_v", MoveRegisters},
      {"vmv2r_v", MoveRegisters},
      {"vmv4r_v", MoveRegisters},
      {"vmv8r_v", MoveRegisters},
      {"vmv_v_v", Merge},
      {"vmv_v_x", Merge},
      {"vmv_v_i", Merge},
      {"vfmv_v_f", Merge},
      {"vmerge_vvm", Merge},
      {"vmerge_vxm", Merge},
      {"vmerge_vim", Merge},
      {"vfmerge_vfm", Merge},
      {"vid_v", ElementIndex},
      {"vslideup_vx", SlideUp},
      {"vslideup_vi", SlideUp},
      {"vslidedown_vx", SlideDown},
      {"vslidedown_vi", SlideDown},
      {"vslide1up_vx", SlideOne<true>},
      {"vfslide1up_vf", SlideOne<true>},
      {"vslide1down_vx", SlideOne<false>},
      {"vfslide1down_vf", SlideOne<false>},
      {"vrgather_vx", GatherOne},
      {"vrgather_vi", GatherOne},
      {"vrgather_vv", Gather<false>},
      {"vrgatherei16_vv", Gather<true>},
  };
  const auto found = kHandlers.find(mnemonic);
  return found == kHandlers.end() ? TunedOp{} : TunedOp{found->second, word};
}

}  // namespace togsim::spike
