#include "engine/topics/detail/training_record.hpp"

#include <fmt/format.h>

#include "engine/topics/detail/model_state.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::topics {

TrainingRecord::TrainingRecord(const TrainSettings& settings, const Corpus& corpus, const CorpusSize& size,
                               const CorpusSketch& sketch, Runtime& runtime)
    : corpus_(corpus), size_(size), sketch_(sketch), runtime_(runtime), trace_(runtime.device()) {
  if (size.tokens == 0) throw InputError(fmt::format("every document of {} is empty", corpus.name()));
  runtime.ranks().on_root([&] { vocabulary_ = corpus.vocabulary(); });
  if (settings.validation.corpus.empty()) return;
  validation_.emplace(settings.validation, corpus, vocabulary_, runtime);
  if (!settings.allows_seen)
    validation_->sketch().require_unseen(sketch, settings.validation.corpus, corpus.name(), "held out");
}

void TrainingRecord::require_vocabulary_of(const ModelFile& model) const {
  runtime_.ranks().on_root([&] { model.require_vocabulary(vocabulary_, corpus_.name()); });
}

void TrainingRecord::validate(Index steps, Index documents, const TopicTable& topics,
                              View<const float> alpha) {
  if (validation_) validation_->after_step(steps, documents, topics, alpha);
}

std::vector<ValidationScore> TrainingRecord::validation_scores() const {
  return validation_ ? validation_->scores() : std::vector<ValidationScore>();
}

Index TrainingRecord::resume(const ModelFile& checkpoint) {
  const Hdf5File& file = checkpoint.file();
  if (file.attribute<std::string>("fingerprint", "/corpus") != sketch_.fingerprint()) {
    throw InputError(fmt::format(
        "cannot resume {}: the corpus {} has other content than {}, on which it was trained\nGive that "
        "corpus, or give {} another name.",
        file.name(), corpus_.name(), file.attribute<std::string>("path", "/corpus"), key("output")));
  }
  require_vocabulary_of(checkpoint);
  // A file that is damaged anywhere is not to be replaced, or passed as finished.
  runtime_.ranks().on_root([&] { file.verify(); });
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
