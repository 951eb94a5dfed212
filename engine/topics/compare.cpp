#include "engine/topics/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/io/array/result_writer.hpp"
#include "engine/io/byte_sink.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/topics/detail/assignment.hpp"
#include "engine/topics/detail/coherence.hpp"
#include "engine/topics/detail/completion.hpp"
#include "engine/topics/detail/inputs.hpp"
#include "engine/topics/detail/relevance.hpp"
#include "engine/topics/detail/topic_geometry.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::topics {
namespace {

void require_one_vocabulary(const std::vector<ModelFile>& models) {
  const std::vector<std::string> first = models[0].vocabulary();
  for (const ModelFile& model : models) {
    const std::vector<std::string> words = model.vocabulary();
    if (words == first) continue;
    const auto [ours, theirs] = std::ranges::mismatch(first, words);
    const std::string difference =
        words.size() == first.size()
            ? fmt::format("id {} is '{}' in one and '{}' in the other", ours - first.begin(), *ours, *theirs)
            : fmt::format("{} terms and {}", first.size(), words.size());
    throw InputError(
        fmt::format("{0} and {1} have different vocabularies: {2}\nTheir scores and topics cannot be "
                    "compared. Train both on one corpus, or import the second with {3} {0}.",
                    models[0].file().name(), model.file().name(), difference, key("like")));
  }
}

void rank_by_score(const std::vector<DocumentScores>& scores, Comparison& result) {
  std::vector<ComparedModel>& models = result.models;
  for (std::size_t m = 0; m < models.size(); ++m) {
    const Estimate score = per_token(scores[m].log_likelihoods, scores[m].tokens);
    models[m].score = score.value;
    models[m].score_error = score.standard_error;
  }
  result.best = std::ranges::max_element(models, {}, &ComparedModel::score) - models.begin();
  result.smallest_as_good = result.best;
  for (Index m = 0; m < std::ssize(models); ++m) {
    // How hard a document is cancels here, so the error is far below that of either score.
    std::vector<double> differences = scores[m].log_likelihoods;
    for (std::size_t d = 0; d < differences.size(); ++d)
      differences[d] -= scores[result.best].log_likelihoods[d];
    const Estimate difference = per_token(differences, scores[m].tokens);
    models[m].difference = difference.value;
    models[m].difference_error = difference.standard_error;
    if (result.is_as_good_as_best(m) &&
        models[m].topics_in_use < models[result.smallest_as_good].topics_in_use)
      result.smallest_as_good = m;
  }
}

/// Collective. One pass over the documents serves all models.
void measure_coherence(const std::vector<UsedTopics>& used, Index top, std::span<const CorpusFile> documents,
                       const Runtime& runtime, Comparison& result) {
  std::vector<std::int32_t> words;
  runtime.ranks().on_root([&] {
    for (const UsedTopics& topics : used) {
      for (const auto& rankings : most_relevant_words(topics, top, std::array{1.0}, runtime.threads())) {
        for (const RankedWord& ranked : rankings[0].items()) words.push_back(ranked.word);
      }
    }
  });
  const std::vector<double> coherence = topic_coherence(words, top, documents, runtime);
  Index next = 0;
  for (ComparedModel& model : result.models) {
    for (Index t = 0; t < model.topics_in_use; ++t) model.coherence += coherence[next++];
    model.coherence /= static_cast<double>(model.topics_in_use);
  }
}

Stability match_topics(const std::vector<UsedTopics>& used, Index first, Index second, double match,
                       Device& device) {
  const bool swapped = used[first].size() > used[second].size();
  const UsedTopics& fewer = used[swapped ? second : first];
  const UsedTopics& more = used[swapped ? first : second];
  const std::vector<double> values = topic_similarities(fewer, more, device);
  const View<const double, 2> similarities{values.data(), {fewer.size(), more.size()}};
  const std::vector<Index> partners = best_assignment(similarities);
  double sum = 0;
  double matched = 0;
  for (Index t = 0; t < fewer.size(); ++t) {
    sum += similarities[t][partners[t]];
    matched += similarities[t][partners[t]] + 1e-9 >= match ? 1 : 0;  // equal topics may round below 1
  }
  const auto pairs = static_cast<double>(fewer.size());
  return {first, second, fewer.size(), sum / pairs, matched / pairs};
}

void measure_stability(const std::vector<UsedTopics>& used, double match, const Runtime& runtime,
                       Device& device, Comparison& result) {
  const Index count = std::ssize(used);
  Progress progress(runtime, "matching topics", "pairs of models", count * (count - 1) / 2);
  for (Index first = 0; first < count; ++first) {
    for (Index second = first + 1; second < count; ++second) {
      result.stability.push_back(match_topics(used, first, second, match, device));
      progress.update(std::ssize(result.stability));
    }
  }
}

void write_comparison(const Comparison& result, const OutputFile& output) {
  std::vector<Stability> with_best(result.models.size(), {0, 0, 0, NAN, NAN});
  for (const Stability& pair : result.stability) {
    if (pair.first == result.best) with_best[pair.second] = pair;
    if (pair.second == result.best) with_best[pair.first] = pair;
  }
  ByteSink csv(output);
  csv.write(
      "file,model,topics,topics_in_use,heldout_log_likelihood,standard_error,difference,"
      "difference_standard_error,coherence,similarity_to_best,share_matched_with_best\n");
  for (std::size_t m = 0; m < result.models.size(); ++m) {
    const ComparedModel& model = result.models[m];
    std::string line = fmt::format("{},{},{},{}", csv_field(model.file), csv_field(model.kind), model.topics,
                                   model.topics_in_use);
    for (const double figure : {model.score, model.score_error, model.difference, model.difference_error,
                                model.coherence, with_best[m].mean_similarity, with_best[m].share_matched})
      line += std::isnan(figure) ? "," : fmt::format(",{:.8g}", figure);
    csv.write(line + "\n");
  }
  csv.finish();
}

}  // namespace

void CompareSettings::declare(SettingList& list) {
  list.arguments("models", models, "From 'lda train' or 'hdp train', all with one vocabulary");
  list.text("test", test, "FILE", "Documents that training did not see").required();
  list.include(split);
  list.integer("top", top, {2, 100}, "Words of each topic that count for coherence");
  list.text("reference", reference, "FILE",
            "The corpus in which coherence is measured; the larger the better")
      .by_default("the test documents");
  list.real("match", match, {0, 1},
            "Least similarity (Bhattacharyya coefficient) of topics that count as matched");
  list.output(output, "Also write a row for each model, .csv or .csv.gz").by_default("none");
}

bool Comparison::is_as_good_as_best(Index model) const {
  return model == best || -models[model].difference <= 2 * models[model].difference_error;
}

Comparison compare_topics(const CompareSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  std::vector<ModelFile> models;
  for (const std::string& path : settings.models) models.push_back(open_model(path, runtime));
  ranks.on_root([&] { require_one_vocabulary(models); });
  const CompletionTest test(settings.test, settings.split, models[0], runtime);
  for (const ModelFile& model : models) {
    if (!settings.split.allows_seen) test.require_unseen_by(model);
  }
  std::vector<CorpusFile> reference;
  if (!settings.reference.empty()) reference.push_back(open_corpus(settings.reference, models[0], runtime));

  Comparison result;
  std::optional<OutputFile> output;
  std::vector<UsedTopics> used;
  ranks.on_root([&] {
    if (!settings.output.label.empty()) {
      if (!names_csv(settings.output.label))
        throw InputError(fmt::format("the name given to {} must end in .csv or .csv.gz", key("output")));
      std::vector<std::string> inputs = settings.models;
      inputs.insert(inputs.end(), {settings.test, settings.split.heldout, settings.reference});
      output.emplace(settings.output, inputs);
    }
    for (const ModelFile& model : models) {
      result.models.push_back({model.file().name(), model.file().attribute<std::string>("model"),
                               model.topics(), used.emplace_back(model).size()});
    }
  });

  Device& device = runtime.device();
  std::vector<DocumentScores> scores;
  for (const ModelFile& model : models) scores.push_back(test.score(model));
  result.documents = test.documents();
  result.heldout_tokens = scores[0].all_tokens;
  measure_coherence(used, std::min(settings.top, models[0].terms()),
                    reference.empty() ? test.files() : reference, runtime, result);
  ranks.on_root([&] {
    rank_by_score(scores, result);
    measure_stability(used, settings.match, runtime, device, result);
    if (output) write_comparison(result, *output);
  });
  return result;
}

}  // namespace infogeo::topics
