#pragma once

#include <optional>
#include <string>

#include "engine/io/attributes.hpp"
#include "kernels/core/view.hpp"

namespace infogeo {

/// What a user may set for every workload. The defaults are the workload's.
struct RoundSize {
  std::optional<Index> steps;
  std::optional<Index> batch;  // items in a step, over all ranks
};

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

/// A subject's real step, set up for `infogeo bench`. Its calls are collective.
class Workload {
 public:
  virtual ~Workload() = default;

  /// In the plural.
  virtual std::string item_name() const = 0;
  /// All that the speed depends on. Runs compare only if these are the same.
  virtual Attributes problem() const = 0;
  /// In a round.
  virtual Index steps() const = 0;

  /// Goes back to the first step, so that every round does the same work.
  virtual void rewind() = 0;
  /// Enters the phases of the Runtime as it goes.
  virtual void step() = 0;
  /// Since `rewind`.
  virtual StepWork work() const = 0;
};

}  // namespace infogeo
