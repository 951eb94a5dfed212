#pragma once

#include <array>
#include <numeric>
#include <vector>

#include "kernels/core/device.hpp"

namespace infogeo {

enum class Phase {
  input,       // getting this rank's share of a batch to the device
  compute,     // turning it into statistics
  all_reduce,  // summing over ranks, and waiting for the slowest
  update,      // what every rank repeats
  checkpoint,
};

struct PhaseSeconds {
  std::array<double, 5> of_phase{};

  double operator[](Phase phase) const { return of_phase[static_cast<int>(phase)]; }
  double total() const { return std::accumulate(of_phase.begin(), of_phase.end(), 0.0); }
};

/// Says which phase a device's queue is in: always to a profiler, and on request to a stopwatch.
///
/// The times are the device's. What the host does while a GPU is busy costs nothing, and the time that a GPU
/// stands idle goes to the phase that the host is in. So the phases add up to the time that has passed.
class Phases {
 public:
  explicit Phases(Timeline& timeline) : timeline_(timeline) {}

  void enter(Phase phase);
  void leave() { timeline_.label(nullptr); }

  void start_timing() { timing_ = true; }
  bool is_timing() const { return timing_; }
  /// Waits for the device.
  PhaseSeconds stop_timing();

 private:
  Timeline& timeline_;
  bool timing_ = false;
  std::vector<Phase> timed_;
};

}  // namespace infogeo
