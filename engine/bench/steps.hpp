#pragma once

#include "kernels/core/view.hpp"

namespace infogeo {

/// What some steps did on one rank.
struct StepWork {
  Index items = 0;
  Index flops = 0;
  Index bytes = 0;          // the least that had to pass through the device's memory
  Index reduced_bytes = 0;  // of statistics, in the all-reduces
  bool in_doubles = false;  // which ceiling the flops count against
  // Between this rank's items and the owners of a sharded model, itself included.
  Index scattered_bytes = 0;  // each to or from one owner
  Index broadcast_bytes = 0;  // to every owner
};

/// A round of steps that can be timed again and again. Its calls are collective.
class TimedSteps {
 public:
  virtual ~TimedSteps() = default;

  /// The number of steps in a round.
  virtual Index steps() const = 0;
  /// Goes back to the first step, so that every round does the same work.
  virtual void rewind() = 0;
  /// Takes one step, and enters the phases of the Runtime as it goes.
  virtual void step() = 0;
  /// What the steps since `rewind` did.
  virtual StepWork work() const = 0;
};

}  // namespace infogeo
