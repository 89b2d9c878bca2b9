// The commands that LPDDR5 needs beside the ordinary ones, each of which takes a clock of the one command bus: the
// second half of an activation, and the CAS that starts the data clock.
#pragma once

#include <algorithm>
#include <vector>

#include "pkgs/togsim_runtime/cc/common/config.h"

namespace togsim {

class CommandSlots {
 public:
  explicit CommandSlots(const DramConfig& config)
      : splits_activations_(config.lpddr),
        stops_data_clock_(config.lpddr && !config.data_clock_always_on),
        longest_split_(
            std::max<Int>(1, std::min({config.timing.aad, config.timing.rcd_read - 1, config.timing.rcd_write - 1}))),
        after_read_(config.timing.cl + config.timing.bl + config.timing.wck_postamble),
        after_write_(config.timing.cwl + config.timing.bl + config.timing.wck_postamble) {}

  void Activate(Int now) {
    if (splits_activations_) deadlines_.push_back(now + longest_split_);
  }
  bool HasSecondHalf() const { return !deadlines_.empty(); }
  bool SecondHalfIsDue(Int now) const { return HasSecondHalf() && deadlines_.front() <= now; }
  void IssueSecondHalf() { deadlines_.erase(deadlines_.begin()); }

  // Returns whether a read or a write may issue now. If not, a CAS has taken this clock, and it may from the next.
  bool IssueColumn(bool write, Int now) {
    if (!stops_data_clock_) return true;
    if (!synchronised_ && now >= data_clock_end_) {
      synchronised_ = true;
      return false;
    }
    synchronised_ = false;
    data_clock_end_ = std::max(data_clock_end_, now + (write ? after_write_ : after_read_));
    return true;
  }

  void Postpone(Int clocks) {
    for (Int& deadline : deadlines_) deadline += clocks;
    data_clock_end_ += clocks;
  }

 private:
  bool splits_activations_, stops_data_clock_;
  Int longest_split_, after_read_, after_write_;
  std::vector<Int> deadlines_;  // of the second halves, oldest first
  Int data_clock_end_ = 0;
  bool synchronised_ = false;  // a CAS has issued, and its read or write has not
};

}  // namespace togsim
