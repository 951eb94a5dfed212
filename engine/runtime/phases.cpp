#include "engine/runtime/phases.hpp"

namespace infogeo {

void Phases::enter(Phase phase) {
  constexpr std::array names = {"input", "compute", "all-reduce", "update", "checkpoint"};
  timeline_.label(names[static_cast<int>(phase)]);
  if (!timing_) return;
  timeline_.stamp();
  timed_.push_back(phase);
}

PhaseSeconds Phases::stop_timing() {
  leave();
  timeline_.stamp();
  const std::vector<double> intervals = timeline_.take_intervals();
  PhaseSeconds seconds;
  for (std::size_t i = 0; i < intervals.size(); ++i)
    seconds.of_phase[static_cast<int>(timed_[i])] += intervals[i];
  timed_.clear();
  timing_ = false;
  return seconds;
}

}  // namespace infogeo
