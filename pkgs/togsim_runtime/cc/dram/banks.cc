#include "pkgs/togsim_runtime/cc/dram/banks.h"

#include <bit>

namespace togsim {
namespace {

// The data bus idles this long when it turns from reading to writing.
constexpr Int kBusTurnClocks = 2;

void Delay(Int& ready, Int until) { ready = std::max(ready, until); }

DramTiming WithDefaults(DramTiming t) {
  const auto default_to = [](Int& clocks, Int ordinary) { clocks = clocks > 0 ? clocks : ordinary; };
  default_to(t.bl_max, t.bl);
  default_to(t.rp_all, t.rp);
  default_to(t.rtw, t.cl + t.bl + kBusTurnClocks - t.cwl);
  default_to(t.ccd_s_write, t.ccd_s);
  default_to(t.ccd_l_write, t.ccd_l);
  return t;
}

}  // namespace

Banks::Banks(const DramConfig& config)
    : timing_(WithDefaults(config.timing)),
      activate_extra_(config.hbm ? 1 : 0),
      stacks_(config.stacks),
      group_shift_(std::countr_zero(static_cast<unsigned>(config.banks_per_group))),
      unit_shift_(group_shift_ + std::countr_zero(static_cast<unsigned>(config.bank_groups))),
      banks_(config.units << unit_shift_),
      groups_(config.units * config.bank_groups),
      units_(config.units) {}

// Delays run from the last clock of one command to the last clock of the next, hence `activate_extra_`.
void Banks::Issue(Command command, DramLocation location, Int now) {
  const DramTiming& t = timing_;
  Bank& bank = banks_[location.bank];
  Clocks& group = groups_[location.bank >> group_shift_];
  UnitState& unit = units_[Unit(location.bank)];
  switch (command) {
    case kRead:
      Delay(unit.ready[kRead], now + t.ccd_s);
      Delay(unit.ready[kWrite], now + t.rtw);
      Delay(group[kRead], now + t.ccd_l);
      Delay(bank.ready[kPrecharge], now + t.rtp);
      if (stacks_ > 1) HoldOtherStacks(location.bank, now + t.ccd_r);
      break;
    case kWrite:
      Delay(unit.ready[kWrite], now + t.ccd_s_write);
      Delay(unit.ready[kRead], now + t.cwl + t.bl + t.wtr_s);
      Delay(group[kWrite], now + t.ccd_l_write);
      Delay(group[kRead], now + t.cwl + t.bl_max + t.wtr_l);
      Delay(bank.ready[kPrecharge], now + t.cwl + t.bl + t.wr);
      break;
    case kActivate:
      bank.open_row = location.row;
      ++unit.open_banks;
      HoldRowBus(now + 1 + activate_extra_);
      unit.windows = {unit.windows[1], unit.windows[2], unit.windows[3], now + t.faw};
      Delay(unit.ready[kActivate], std::max(now + t.rrd_s, unit.windows[0]));
      Delay(unit.refresh_ready, now + t.rc + activate_extra_);
      Delay(group[kActivate], now + t.rrd_l);
      Delay(bank.ready[kActivate], now + t.rc);
      Delay(bank.ready[kRead], now + t.rcd_read + activate_extra_);
      Delay(bank.ready[kWrite], now + t.rcd_write + activate_extra_);
      Delay(bank.ready[kPrecharge], now + t.ras + activate_extra_);
      break;
    case kPrecharge:
      bank.open_row = kClosed;
      --unit.open_banks;
      Delay(unit.refresh_ready, now + t.rp);
      if (t.ppd > 0) {
        Delay(unit.ready[kPrecharge], now + t.ppd);
        Delay(unit.close_all_ready, now + t.ppd);
      }
      Delay(bank.ready[kActivate], now + t.rp - activate_extra_);
      break;
  }
  Delay(unit.close_all_ready, bank.ready[kPrecharge]);
}

void Banks::Postpone(Int clocks) {
  const auto postpone = [clocks](Clocks& times) {
    for (Int& time : times) time += clocks;
  };
  for (Bank& bank : banks_) postpone(bank.ready);
  for (Clocks& group : groups_) postpone(group);
  for (UnitState& unit : units_) {
    postpone(unit.ready);
    postpone(unit.windows);
    unit.close_all_ready += clocks;
    unit.refresh_ready += clocks;
  }
  row_bus_ready_ += clocks;
}

void Banks::HoldRowBus(Int until) {
  row_bus_ready_ = until;
  for (UnitState& unit : units_) {
    Delay(unit.ready[kActivate], until);
    Delay(unit.ready[kPrecharge], until);
  }
}

void Banks::HoldOtherStacks(int bank, Int until) {
  const int own = bank >> group_shift_, groups = 1 << (unit_shift_ - group_shift_), first = Unit(bank) * groups;
  for (int group = first; group < first + groups; ++group) {
    if (group % stacks_ != own % stacks_) Delay(groups_[group][kRead], until);
  }
}

Int Banks::RefreshStepReadyAt(int unit) const {
  const UnitState& state = units_[unit];
  return std::max(row_bus_ready_, state.open_banks > 0 ? state.close_all_ready : state.refresh_ready);
}

bool Banks::IssueRefreshStep(int unit, Int now) {
  UnitState& state = units_[unit];
  if (state.open_banks == 0) {
    Delay(state.ready[kActivate], now + timing_.rfc - activate_extra_);
    return true;
  }
  for (int bank = unit << unit_shift_; bank < (unit + 1) << unit_shift_; ++bank) banks_[bank].open_row = kClosed;
  state.open_banks = 0;
  Delay(state.ready[kActivate], now + timing_.rp_all - activate_extra_);
  Delay(state.refresh_ready, now + timing_.rp);
  return false;
}

}  // namespace togsim
