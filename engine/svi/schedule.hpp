#pragma once

#include <optional>

#include "engine/runtime/ranks.hpp"

namespace infogeo {

class Run;

constexpr Index largest_default_batch = 16384;
constexpr Index most_epochs = 1'000'000'000;

struct SviSettings {
  std::optional<Index> batch;
  std::optional<Index> epochs;
  double kappa = 0.9;
  double tau = 1;

  /// Fills in the batch and the epochs from the number of items. `steps` is the user's limit, if any.
  void choose_defaults(Index items, std::optional<Index> steps);
  Index epochs_to_reach(std::optional<Index> steps, Index items) const;
  /// Without `given` epochs, a resumed run keeps those that it had, or takes enough for its `steps`.
  void resume_epochs(const Run& run, std::optional<Index> given, std::optional<Index> steps, Index items);
};

/// A run of positions in one epoch's order of the items.
struct Minibatch {
  Index epoch;
  Range positions;
};

/// What each step of stochastic variational inference takes and how far it moves. Steps count from 0 here.
class Schedule {
 public:
  Schedule(const SviSettings& settings, Index items);

  Index last_step() const { return epochs_ * steps_per_epoch_; }
  Index items_in(Index steps) const;

  /// An epoch's batches differ in size by one item at most, so that no step leans on a small remainder.
  Minibatch minibatch(Index step) const;

  double step_size(Index step) const;

 private:
  Index items_;
  Index steps_per_epoch_;
  Index epochs_;
  double kappa_;
  double tau_;
};

}  // namespace infogeo
