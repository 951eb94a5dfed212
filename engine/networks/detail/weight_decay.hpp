#pragma once

#include "engine/networks/detail/training_job.hpp"
#include "engine/networks/start.hpp"

namespace infogeo::networks {

/// K-FAC learns a few examples by heart, noise and all, unless its weights decay; but decay blurs a function
/// that has no noise. So two short runs on four fifths of the examples say which suits them. Collective.
inline double weight_decay_by_trial(TrainSettings settings, Model model, const ExampleSource& source,
                                    double least, Runtime& runtime) {
  constexpr Index most_updates = 400;
  const double usual = *settings.learning.weight_decay;
  const Index held_out = source.rows() / 5;
  // The trials cannot be stopped, so they get a network on which they take seconds.
  std::vector<Index>& widths = model.architecture.widths;
  for (Index& width : std::span(widths).subspan(1, widths.size() - 2)) width = std::min<Index>(width, 256);
  if (usual < least + 0.25 || held_out < 10 || std::ranges::max(widths) > 1024) return usual;
  model.weights = initial_weights(model.architecture, runtime.seed());
  settings.start_from.clear();
  settings.patience.reset();
  const auto held_out_error = [&](double decay) {
    Examples examples(source.rows(), model.architecture, runtime);  // a run whitens them in place
    examples.load(source, model.encoding);
    Curriculum curriculum(source.rows(), held_out, *settings.learning.batch, runtime.seed());
    settings.learning.weight_decay = decay;
    settings.learning.epochs =
        std::min(*settings.learning.epochs, ceil_div(most_updates, curriculum.steps_per_epoch()));
    curriculum.extend_to(*settings.learning.epochs);
    TrainingJob job(settings, model, 0, examples, curriculum, runtime);
    job.prepare(nullptr);
    for (Ballot none; job.steps_done() < job.last_step();) job.step(none);
    TrainResult result;
    job.evaluate(nullptr, result);
    return model.classifies() ? result.validation->loss : result.validation->error;
  };
  // So few examples give a rough score, and decay is the safer side.
  const double without = held_out_error(least);
  return without < 0.8 * held_out_error(usual) ? least : usual;
}

}  // namespace infogeo::networks
