#pragma once

#include "engine/networks/detail/training_job.hpp"
#include "engine/networks/start.hpp"

namespace infogeo::networks {

/// K-FAC learns a few examples by heart, noise and all, unless its weights decay; but decay blurs a function
/// that has no noise. So short runs on four fifths of the examples say which suits them. Collective.
inline double weight_decay_by_trial(TrainSettings settings, Model model, const ExampleSource& source,
                                    std::span<const std::int32_t> groups, Runtime& runtime) {
  constexpr Index most_updates = 400;
  const double usual = *settings.learning.weight_decay;
  const double least = least_weight_decay(model.architecture.likelihood);
  const Index held_out = source.rows() / 5;
  // The trials cannot be stopped, so they get a network on which they take seconds.
  std::vector<Index>& widths = model.architecture.widths;
  for (Index& width : std::span(widths).subspan(1, widths.size() - 2)) width = std::min<Index>(width, 256);
  if (usual < least + 0.25 || held_out < 5 || std::ranges::max(widths) > 1024) return usual;
  model.weights = initial_weights(model.architecture, runtime.seed());
  settings.start_from.clear();
  settings.patience.reset();
  const Index splits = std::clamp<Index>(100 / held_out, 1, 5);  // one small split gives a rough score
  const auto held_out_scores = [&](double decay) {
    Scores sum{0, 0};
    for (Index split = 0; split < splits; ++split) {
      Examples examples(source.rows(), model.architecture, runtime);  // a run whitens them in place
      examples.load(source, model.encoding);
      Curriculum curriculum(source.rows(), held_out, *settings.learning.batch, runtime.seed() + split,
                            groups);
      settings.learning.weight_decay = decay;
      settings.learning.epochs =
          std::min(*settings.learning.epochs, ceil_div(most_updates, curriculum.steps_per_epoch()));
      curriculum.extend_to(*settings.learning.epochs);
      TrainingJob job(settings, model, 0, examples, curriculum, runtime);
      job.prepare(nullptr);
      for (Ballot none; job.steps_done() < job.last_step();) job.step(none);
      TrainResult result;
      job.evaluate(nullptr, result);
      sum.loss += result.validation->loss;
      sum.error += result.validation->error;
    }
    return sum;
  };
  // Decay is the safer side, so less of it must win clearly.
  const Scores with = held_out_scores(usual);
  const Scores without = held_out_scores(0);
  if (!model.classifies()) return without.error < 0.9 * with.error ? 0 : usual;
  const Scores little = held_out_scores(least);
  const bool prefers_little = little.loss < 0.8 * with.loss;
  const Scores& best = prefers_little ? little : with;
  const double mistakes = best.error * static_cast<double>(held_out);
  const double fewer = (best.error - without.error) * static_cast<double>(held_out);
  if (fewer > std::max(0.15 * mistakes, 1.5 * std::sqrt(mistakes))) return 0;
  return prefers_little ? least : usual;
}

}  // namespace infogeo::networks
