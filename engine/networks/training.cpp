#include "engine/networks/training.hpp"

#include <algorithm>

namespace infogeo::networks {
namespace {

constexpr Index trace_columns = 7;
constexpr Index trace_rows_per_epoch = 16;

}  // namespace

TrainingJob::TrainingJob(const LearningSettings& settings, std::optional<Index> patience, const Model& model,
                         std::int64_t fingerprint, Examples& examples, Curriculum& curriculum,
                         Runtime& runtime)
    : settings_(settings),
      patience_(patience),
      model_(model),
      fingerprint_(fingerprint),
      examples_(examples),
      curriculum_(curriculum),
      runtime_(runtime),
      trainer_(model, settings, examples, curriculum, runtime),
      weights_(runtime.device(), model.architecture.parameters()),
      best_weights_(runtime.device(), patience ? model.architecture.parameters() : 0) {
  trainer_.state().keep("best_weights", best_weights_);
  trainer_.state().keep("best_loss", best_loss_);
  trainer_.state().keep("best_epoch", best_epoch_);
}

void TrainingJob::prepare(const Hdf5File* checkpoint, bool is_pretrained) {
  runtime_.ranks().on_each([&] {
    if (checkpoint == nullptr) return;
    trainer_.state().restore(*checkpoint);
    steps_done_ = checkpoint->attribute<Index>("steps_done");
    checkpoint->dataset("/trace").require_shape({-1, trace_columns});
    trace_ = checkpoint->dataset("/trace").read_all<double>();
    trace_seconds_ = checkpoint->dataset("/trace_seconds").read_all<double>();
    if (!trace_seconds_.empty()) earlier_seconds_ = trace_seconds_.back();
  });
  clock_ = {};
  trainer_.prepare(checkpoint != nullptr);
  if (checkpoint == nullptr && is_pretrained) trainer_.whiten_weights();
}

std::string TrainingJob::ending() const {
  const Index idle_epochs = steps_done_ / curriculum_.steps_per_epoch() - static_cast<Index>(best_epoch_);
  return patience_ && idle_epochs >= *patience_ ? "early-stopping" : "";
}

void TrainingJob::step(StopVotes& votes) {
  votes.count_with(runtime_.ranks(), 0);
  trainer_.step(steps_done_++);
  const auto row_of = [&](Index steps) {
    return steps * trace_rows_per_epoch / curriculum_.steps_per_epoch();
  };
  if (row_of(steps_done_) > row_of(steps_done_ - 1)) record();
}

void TrainingJob::record() {
  const Index since = trace_.empty() ? 0 : static_cast<Index>(trace_[trace_.size() - trace_columns]);
  const Scores recent = trainer_.take_recent_scores(items_in(steps_done_) - items_in(since));
  if (!std::isfinite(recent.loss)) report_divergence();
  const bool validates =
      steps_done_ % curriculum_.steps_per_epoch() == 0 && !curriculum_.validation().empty();
  const Scores held_out = validates ? validate() : Scores();
  const auto steps = static_cast<double>(steps_done_);
  trace_.insert(trace_.end(), {steps, steps / static_cast<double>(curriculum_.steps_per_epoch()),
                               *settings_.rate * trainer_.share_of_rate(steps_done_ - 1), recent.loss,
                               recent.error, held_out.loss, held_out.error});
  trace_seconds_.push_back(earlier_seconds_ + clock_.seconds());
}

Scores TrainingJob::validate() {
  trainer_.learner().copy_weights(weights_.data());
  const Scores scores = trainer_.learner().score(examples_, curriculum_.validation(), weights_.data());
  if (static_cast<float>(scores.loss) < best_loss_) {
    best_loss_ = static_cast<float>(scores.loss);
    const Index epoch = steps_done_ / curriculum_.steps_per_epoch();
    best_epoch_ = static_cast<float>(epoch);
    runtime_.device().copy(best_weights_.data(), weights_.data(), best_weights_.view().bytes());
  } else {
    trainer_.note_stall();
  }
  return scores;
}

void TrainingJob::choose_weights() {
  if (!patience_ || best_epoch_ == 0) return trainer_.learner().copy_weights(weights_.data());
  runtime_.device().copy(weights_.data(), best_weights_.data(), weights_.view().bytes());
}

void TrainingJob::report_divergence() const { refuse_divergence(steps_done_, *settings_.rate); }

Evaluation TrainingJob::evaluate(Examples* test) {
  Learner& learner = trainer_.learner();
  choose_weights();
  Evaluation result{learner.score(examples_, curriculum_.training(), weights_.data())};
  if (!curriculum_.validation().empty())
    result.validation = learner.score(examples_, curriculum_.validation(), weights_.data());
  trainer_.unwhiten(weights_.data());
  if (test != nullptr) result.test = learner.score(*test, all_rows(test->count()), weights_.data());
  return result;
}

std::function<void(const OutputFile&)> TrainingJob::snapshot(const RunStatus& status) {
  choose_weights();
  trainer_.unwhiten(weights_.data());
  Model model{model_.architecture, model_.encoding, weights_.to_host()};
  StateArrays state = trainer_.state().save();
  if (!all_finite(model.weights) || !std::ranges::all_of(state, all_finite, &StateArrays::value_type::second))
    report_divergence();

  Attributes attributes = status.attributes();
  attributes.insert({{"seed", runtime_.seed()},
                     {"steps_done", steps_done_},
                     {"device", runtime_.device().name()},
                     {"examples", examples_.count()},
                     {"fingerprint", fingerprint_}});
  if (patience_) attributes["best_epoch"] = static_cast<Index>(best_epoch_);
  return [this, attributes, model = std::move(model), state = std::move(state), trace = trace_,
          seconds = trace_seconds_](const OutputFile& output) {
    Hdf5File file = Hdf5File::create(output, network_format);
    file.set_attributes(attributes);
    model.write(file);
    file.write("/segment_ends", curriculum_.segment_ends());
    file.write("/trace", trace, {std::ssize(trace) / trace_columns, trace_columns});
    file.set_attributes({{"columns", "step,epoch,rate,loss,error,validation_loss,validation_error"}},
                        "/trace");
    file.write("/trace_seconds", seconds);
    for (const auto& [name, values] : state) file.write("/state/" + name, values);
    file.close();
  };
}

double weight_decay_by_trial(LearningSettings settings, Model model, const ExampleSource& source,
                             std::span<const std::int32_t> groups, Runtime& runtime) {
  constexpr Index most_updates = 400;
  const double usual = *settings.weight_decay;
  const double least = least_weight_decay(model.architecture.likelihood);
  const Index held_out = source.rows() / 5;
  // The trials cannot be stopped, so they get a network on which they take seconds.
  std::vector<Index>& widths = model.architecture.widths;
  for (Index& width : std::span(widths).subspan(1, widths.size() - 2)) width = std::min<Index>(width, 256);
  if (usual < least + 0.25 || held_out < 5 || std::ranges::max(widths) > 1024) return usual;
  model.weights = initial_weights(model.architecture, runtime.seed());
  const Index splits = std::clamp<Index>(100 / held_out, 1, 5);  // one small split gives a rough score
  const auto held_out_scores = [&](double decay) {
    Scores sum{0, 0};
    for (Index split = 0; split < splits; ++split) {
      Examples examples(source.rows(), model.architecture, runtime);  // a run whitens them in place
      examples.load(source, model.encoding);
      Curriculum curriculum(source.rows(), held_out, *settings.batch, runtime.seed() + split, groups);
      settings.weight_decay = decay;
      settings.epochs = std::min(*settings.epochs, ceil_div(most_updates, curriculum.steps_per_epoch()));
      curriculum.extend_to(*settings.epochs);
      TrainingJob job(settings, std::nullopt, model, 0, examples, curriculum, runtime);
      job.prepare(nullptr, false);
      for (StopVotes none; job.steps_done() < job.last_step();) job.step(none);
      const Scores scores = *job.evaluate(nullptr).validation;
      sum.loss += scores.loss;
      sum.error += scores.error;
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
