#pragma once

#include <cmath>
#include <mutex>
#include <optional>

#include "engine/runtime/runtime.hpp"

namespace infogeo {

/// When a job must have exited: at its time limit or at Slurm's end, whichever comes first. An administrator
/// may move Slurm's end, so Slurm is asked again as it nears.
class Deadline {
 public:
  /// The root's clock counts. Collective.
  Deadline(const Runtime& runtime, std::optional<double> time_limit, bool heeds_slurm);

  /// Whether `seconds` more of work, and then `exits` times what an exit takes, would pass it.
  bool is_within(double seconds, int exits) const;

 private:
  void ask_slurm() const;

  const Runtime& runtime_;
  mutable std::mutex mutex_;
  // Both in seconds since the start.
  double time_limit_ = HUGE_VAL;
  mutable double slurm_end_ = HUGE_VAL;
  mutable bool is_confirmed_ = false;  // Slurm has been asked near this end
};

}  // namespace infogeo
