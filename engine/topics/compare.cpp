#include "engine/topics/compare.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/runtime/progress.hpp"
#include "engine/topics/completion.hpp"
#include "engine/topics/detail/used_topics.hpp"

namespace infogeo::topics {
namespace {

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

}  // namespace

bool Comparison::is_as_good_as_best(Index model) const {
  return model == best || -models[model].difference <= 2 * models[model].difference_error;
}

Comparison compare_topics(std::span<const ModelFile> models, const CompletionTest& test,
                          std::span<const CorpusFile> reference, const CompareOptions& options,
                          Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  Comparison result;
  std::vector<UsedTopics> used;
  ranks.on_root([&] {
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
  measure_coherence(used, std::min(options.top, models[0].terms()), reference, runtime, result);
  ranks.on_root([&] {
    rank_by_score(scores, result);
    measure_stability(used, options.match, runtime, device, result);
  });
  return result;
}

// The Hungarian method by shortest augmenting paths, with minus the gains as costs. Prices keep the costs
// less the prices from being negative, so that Dijkstra's search finds each path.
std::vector<Index> best_assignment(View<const double, 2> gains) {
  constexpr Index nobody = -1;
  const auto [rows, columns] = gains.extents;
  std::vector<Index> column_of(rows, nobody);
  std::vector<Index> row_of(columns, nobody);
  std::vector<double> row_price(rows);
  std::vector<double> column_price(columns);
  std::vector<Index> reached_from(columns);
  std::vector<Index> order(columns);  // the first `settled` have their final distance
  std::iota(order.begin(), order.end(), 0);

  for (Index start = 0; start < rows; ++start) {
    std::vector<double> distance(columns, HUGE_VAL);
    double length = 0;
    Index settled = 0;
    for (Index row = start; row != nobody; row = row_of[order[settled++]]) {
      Index closest = settled;
      double least = HUGE_VAL;
      for (Index i = settled; i < columns; ++i) {
        const Index column = order[i];
        const double through_row = length - gains[row][column] - row_price[row] - column_price[column];
        if (through_row < distance[column]) {
          distance[column] = through_row;
          reached_from[column] = row;
        }
        // A free column ends the search, so it wins a tie.
        if (distance[column] < least || (distance[column] == least && row_of[column] == nobody)) {
          least = distance[column];
          closest = i;
        }
      }
      std::swap(order[settled], order[closest]);
      length = least;
    }

    row_price[start] += length;
    for (Index i = 0; i + 1 < settled; ++i) {
      row_price[row_of[order[i]]] += length - distance[order[i]];
      column_price[order[i]] -= length - distance[order[i]];
    }
    for (Index column = order[settled - 1]; column != nobody;) {
      row_of[column] = reached_from[column];
      column = std::exchange(column_of[reached_from[column]], column);
    }
  }
  return column_of;
}

}  // namespace infogeo::topics
