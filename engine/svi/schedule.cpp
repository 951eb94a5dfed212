#include "engine/svi/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/runtime/run_loop.hpp"

namespace infogeo {
namespace {

constexpr Index most_epochs = 1'000'000'000;

}  // namespace

void SviSettings::declare(SettingList& list, const std::string& items) {
  list.integer("batch", batch, {1, INT32_MAX}, fmt::format("The {} of an update, over all ranks", items))
      .by_default(fmt::format("{0}/50 up to 16384, or {0}/10 up to 64", items));
  list.integer("epochs", epochs, {1, most_epochs}, "Passes over the " + items)
      .by_default("enough for 200 updates, at most 100")
      .budget();
  list.real("kappa", kappa, {0, 1}, "Forgetting rate: update t has size (tau + t)^-kappa");
  list.real("tau", tau, {0, 1e12}, "Delay, in updates, that damps the first ones");
}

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
