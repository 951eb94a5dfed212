#include "engine/svi/schedule.hpp"

#include <algorithm>
#include <cmath>

#include "engine/runtime/run_loop.hpp"

namespace infogeo {

void SviSettings::choose_defaults(Index items, std::optional<Index> steps) {
  // Smaller batches are noisier and forget the start too soon. It has all but gone after 200 steps.
  const Index least = std::min<Index>(ceil_div(items, 10), 64);
  if (!batch) batch = std::clamp<Index>(ceil_div(items, 50), least, largest_default_batch);
  if (!epochs)
    epochs = std::max(std::min<Index>(epochs_to_reach(200, items), 100), epochs_to_reach(steps, items));
}

void SviSettings::resume_epochs(const Run& run, std::optional<Index> given, std::optional<Index> steps,
                                Index items) {
  epochs = std::max(run.resumed_budget("epochs", given), given ? 0 : epochs_to_reach(steps, items));
}

Index SviSettings::epochs_to_reach(std::optional<Index> steps, Index items) const {
  return std::min((steps.value_or(1) - 1) / ceil_div(items, *batch) + 1, most_epochs);
}

Schedule::Schedule(const SviSettings& settings, Index items)
    : items_(items),
      steps_per_epoch_(ceil_div(items, *settings.batch)),
      epochs_(*settings.epochs),
      kappa_(settings.kappa),
      tau_(settings.tau) {}

Index Schedule::items_in(Index steps) const {
  const Minibatch next = minibatch(steps);
  return next.epoch * items_ + next.positions.first;
}

Minibatch Schedule::minibatch(Index step) const {
  return {step / steps_per_epoch_, Range{0, items_}.piece(step % steps_per_epoch_, steps_per_epoch_)};
}

double Schedule::step_size(Index step) const {
  return std::pow(tau_ + static_cast<double>(step + 1), -kappa_);
}

}  // namespace infogeo
