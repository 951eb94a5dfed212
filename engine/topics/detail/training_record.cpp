#include "engine/topics/detail/training_record.hpp"

#include <cmath>

#include "engine/io/errors.hpp"
#include "engine/topics/detail/corpus_shard.hpp"
#include "engine/topics/detail/model_state.hpp"

namespace infogeo::topics {

void Trace::record(Index step, Index documents, double step_size, const std::int64_t* fixed_point_sum,
                   double unit) {
  if (waiting_count_ == waiting_.view().size()) rows();
  rows_.insert(rows_.end(), {static_cast<double>(step), static_cast<double>(documents), step_size, unit});
  device_.copy(waiting_.view().data + waiting_count_++, fixed_point_sum, sizeof(std::int64_t));
}

void Trace::record(Index step, Index documents, double step_size, double log_likelihood) {
  rows();
  rows_.insert(rows_.end(),
               {static_cast<double>(step), static_cast<double>(documents), step_size, log_likelihood});
}

const std::vector<double>& Trace::rows() {
  if (waiting_count_ == 0) return rows_;
  std::vector<std::int64_t> sums(waiting_count_);
  device_.read(sums.data(), waiting_.view().data, sums.size() * sizeof(std::int64_t));
  const Index first_row = std::ssize(rows_) / columns - waiting_count_;
  for (Index i = 0; i < waiting_count_; ++i)
    rows_[(first_row + i + 1) * columns - 1] *= static_cast<double>(sums[i]);
  waiting_count_ = 0;
  return rows_;
}

Validation::Validation(const ValidationSettings& settings, const Corpus& training, Runtime& runtime)
    : settings_(settings),
      runtime_(runtime),
      test_(settings.corpus, {}, Vocabulary::of(training, settings.is_of_continued_model), runtime) {
  const CorpusShard survey(test_.files()[0], runtime, Resident::no, 0);
  sketch_ = survey.sketch();
  if (const CorpusSize size = survey.size(); size.nonzeros == size.documents - size.empty_documents)
    throw input_error("no document of {} has two distinct words to split", settings.corpus);
}

bool Validation::has_stalled() const {
  if (!settings_.patience) return false;
  double best = -HUGE_VAL;
  Index without_gain = 0;
  for (const ValidationScore& score : scores_) {
    const bool gains = score.log_likelihood > best + settings_.min_gain;
    if (gains) best = score.log_likelihood;
    without_gain = gains ? 0 : without_gain + 1;
  }
  return without_gain >= *settings_.patience;
}

void Validation::after_step(Index steps, Index documents, const TopicTable& topics, View<const float> alpha) {
  if (steps % *settings_.every != 0) return;
  const DocumentScores scores = test_.score(topics, alpha);
  const double on_root = per_token(scores.log_likelihoods, scores.tokens).value;
  scores_.push_back({steps, documents, runtime_.ranks().join(std::vector{on_root})[0]});
  runtime_.note(fmt::format("step {}: held-out log likelihood {:.4f}", steps, scores_.back().log_likelihood));
}

void Validation::resume(const Hdf5File& checkpoint) {
  if (checkpoint.attribute<std::string>("fingerprint", "/validation") != sketch_.fingerprint()) {
    throw input_error(
        "cannot resume {}: {} has other content than {}, on which it was scored\nGive that to {}, or give {} "
        "another name.",
        checkpoint.name(), settings_.corpus, checkpoint.attribute<std::string>("path", "/validation"),
        key("validation"), key("output"));
  }
  const Dataset dataset = checkpoint.dataset("/validation");
  dataset.require_shape({-1, 3});
  const std::vector<double> cells = dataset.read_all<double>();
  for (std::size_t i = 0; i < cells.size(); i += 3)
    scores_.push_back({std::llrint(cells[i]), std::llrint(cells[i + 1]), cells[i + 2]});
}

std::function<void(Hdf5File&)> Validation::snapshot() const {
  return [this, scores = scores_](Hdf5File& file) {
    std::vector<double> cells;
    for (const auto& [step, documents, log_likelihood] : scores)
      cells.insert(cells.end(), {static_cast<double>(step), static_cast<double>(documents), log_likelihood});
    file.write("/validation", cells, {std::ssize(scores), 3});
    file.set_attributes({{"columns", "step,documents,log_likelihood"},
                         {"path", settings_.corpus.label()},
                         {"fingerprint", sketch_.fingerprint()}},
                        "/validation");
  };
}

TrainingRecord::TrainingRecord(const TrainSettings& settings, const Corpus& corpus, const CorpusSize& size,
                               const CorpusSketch& sketch, Runtime& runtime)
    : corpus_(corpus),
      size_(size),
      sketch_(sketch),
      allows_seen_(settings.allows_seen),
      runtime_(runtime),
      trace_(runtime.device()) {
  if (size.tokens == 0) throw input_error("every document of {} is empty", corpus.name());
  runtime.ranks().on_root([&] { vocabulary_ = corpus.vocabulary(); });
  if (settings.validation.corpus.empty()) return;
  validation_.emplace(settings.validation, corpus, runtime);
  if (!settings.allows_seen)
    validation_->sketch().require_unseen(sketch, settings.validation.corpus.label(), corpus.name(),
                                         "held out", validation_->is_renumbered());
}

void TrainingRecord::validate(Index steps, Index documents, const TopicTable& topics,
                              View<const float> alpha) {
  if (validation_) validation_->after_step(steps, documents, topics, alpha);
}

std::vector<ValidationScore> TrainingRecord::validation_scores() const {
  return validation_ ? validation_->scores() : std::vector<ValidationScore>();
}

void TrainingRecord::follow(const ModelFile& earlier) {
  const CorpusSketch seen = CorpusSketch::read(earlier.file());
  if (validation_ && !allows_seen_)
    validation_->sketch().require_unseen(seen, "the validation corpus", earlier.file().name(), "held out",
                                         true);
  sketch_.remember(seen);
}

Index TrainingRecord::resume(const ModelFile& checkpoint) {
  const Hdf5File& file = checkpoint.file();
  if (file.attribute<std::string>("fingerprint", "/corpus") != sketch_.fingerprint()) {
    throw input_error(
        "cannot resume {}: {} has other content than {}, on which it was trained\nGive that "
        "corpus, or give {} another name.",
        file.name(), corpus_.name(), file.attribute<std::string>("path", "/corpus"), key("output"));
  }
  runtime_.ranks().on_root([&] { checkpoint.require_vocabulary(vocabulary_, corpus_.name()); });
  // A file that is damaged anywhere is not to be replaced, or passed as finished.
  runtime_.ranks().on_root([&] { file.verify(); });
  sketch_.remember(CorpusSketch::read(file));
  const auto steps = file.attribute<Index>("steps_done");
  const Dataset trace = file.dataset("/trace");
  trace.require_shape({std::max<Index>(steps, 0), Trace::columns});
  trace_.restore(trace.read_all<double>());
  if (validation_) validation_->resume(file);
  return steps;
}

std::function<void(const OutputFile&)> TrainingRecord::snapshot(TopicSnapshot topics, Attributes attributes,
                                                                std::function<void(Hdf5File&)> write_rest) {
  const Index steps = std::ssize(trace_.rows()) / Trace::columns;
  attributes.insert({{"seed", runtime_.seed()}, {"steps_done", steps}, {"device", runtime_.device().name()}});
  return [this, steps, attributes, write_rest = std::move(write_rest), topics = std::move(topics),
          trace = trace_.rows(),
          write_scores = validation_ ? validation_->snapshot() : nullptr](const OutputFile& output) {
    Hdf5File file = Hdf5File::create(output, model_format);
    write_topics(topics, file);
    write_rest(file);
    file.write_strings("/vocabulary", vocabulary_);
    file.write("/trace", trace, {steps, Trace::columns});
    file.set_attributes({{"columns", Trace::column_names}}, "/trace");
    if (write_scores) write_scores(file);
    sketch_.write(file);
    file.set_attributes(attributes);

    Attributes source = corpus_.attributes();
    source["path"] = corpus_.name();
    source["fingerprint"] = sketch_.fingerprint();
    source["documents"] = size_.documents;
    source["nonzeros"] = size_.nonzeros;
    source["tokens"] = size_.tokens;
    file.set_attributes(source, "/corpus");
    file.close();
  };
}

}  // namespace infogeo::topics
