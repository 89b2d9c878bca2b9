// The banks of one channel: which rows are open, and the first clock at which each command may issue.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "pkgs/togsim_runtime/cc/dram/address_map.h"

namespace togsim {

enum Command { kRead, kWrite, kActivate, kPrecharge };

class Banks {
 public:
  explicit Banks(const DramConfig& config);

  int Unit(int bank) const { return bank >> unit_shift_; }

  // The command that a request needs next.
  Command Next(DramLocation location, bool write) const {
    const Int open = banks_[location.bank].open_row;
    if (open == location.row) return write ? kWrite : kRead;
    return open == kClosed ? kActivate : kPrecharge;
  }

  Int ReadyAt(Command command, int bank) const {
    return std::max(
        {banks_[bank].ready[command], groups_[bank >> group_shift_][command], units_[Unit(bank)].ready[command]});
  }

  // No bank is ready for the command before this.
  Int BusReadyAt(Command command) const {
    Int ready = units_[0].ready[command];
    for (const UnitState& unit : units_) ready = std::min(ready, unit.ready[command]);
    return ready;
  }

  void Issue(Command command, DramLocation location, Int now);

  // A refresh takes a precharge of the whole unit if any of its banks is open, and then the refresh command.
  Int RefreshStepReadyAt(int unit) const;
  // Returns whether this step was the refresh itself.
  bool IssueRefreshStep(int unit, Int now);

  // Makes every command wait this much longer.
  void Postpone(Int clocks);

 private:
  static constexpr Int kClosed = -1;
  using Clocks = std::array<Int, 4>;  // by Command

  struct Bank {
    Int open_row = kClosed;
    Clocks ready{};
  };
  struct UnitState {
    Clocks ready{};
    Int close_all_ready = 0, refresh_ready = 0, open_banks = 0;
    // When each of the last four activations leaves the FAW window, oldest first.
    std::array<Int, 4> windows{};
  };

  void HoldRowBus(Int until);
  void HoldOtherStacks(int bank, Int until);

  DramTiming timing_;
  Int activate_extra_;  // clocks that an ACT lasts beyond one
  Int stacks_;
  int group_shift_, unit_shift_;
  Int row_bus_ready_ = 0;
  std::vector<Bank> banks_;
  std::vector<Clocks> groups_;
  std::vector<UnitState> units_;
};

}  // namespace togsim
