#include "engine/topics/detail/validation.hpp"

#include <fmt/format.h>

#include <cmath>

#include "engine/topics/detail/corpus_shard.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::topics {

Validation::Validation(const ValidationSettings& settings, const Corpus& training,
                       const std::vector<std::string>& vocabulary, Runtime& runtime)
    : settings_(settings),
      runtime_(runtime),
      test_(settings.corpus, {}, runtime, [&](const CorpusFile& corpus) {
        require_vocabulary(corpus.vocabulary(), corpus.name(), vocabulary, training.name());
      }) {
  const CorpusShard survey(test_.files()[0], runtime, "no", 0);
  sketch_ = survey.sketch();
  if (const CorpusSize size = survey.size(); size.nonzeros == size.documents - size.empty_documents)
    throw InputError(fmt::format("no document of {} has two distinct words to split", settings.corpus));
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
    throw InputError(fmt::format(
        "cannot resume {}: {} has other content than {}, on which it was scored\nGive that to {}, or give {} "
        "another name.",
        checkpoint.name(), settings_.corpus, checkpoint.attribute<std::string>("path", "/validation"),
        key("validation"), key("output")));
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
                         {"path", settings_.corpus},
                         {"fingerprint", sketch_.fingerprint()}},
                        "/validation");
  };
}

}  // namespace infogeo::topics
