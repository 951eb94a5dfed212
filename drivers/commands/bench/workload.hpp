#pragma once

#include <optional>
#include <string>

#include "engine/bench/steps.hpp"
#include "engine/io/attributes.hpp"

namespace infogeo {

/// What a user may set for every workload. The defaults are the workload's.
struct RoundSize {
  std::optional<Index> steps;
  std::optional<Index> batch;  // items in a step, over all ranks
};

/// A subject's real step, set up for `infogeo bench`, with what the report says of it.
class Workload : public TimedSteps {
 public:
  /// What a step works on, in the plural.
  virtual std::string item_name() const = 0;
  /// All that the speed depends on. Runs compare only if these are the same.
  virtual Attributes problem() const = 0;
};

}  // namespace infogeo
