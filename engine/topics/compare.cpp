#include "engine/topics/compare.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/runtime/progress.hpp"
#include "engine/topics/completion.hpp"
#include "engine/topics/detail/similarity.hpp"

namespace infogeo::topics {
namespace {

/// What shaped a model, but for its seed.
Attributes recipe_of(const ModelFile& model) {
  const Hdf5File& file = model.file();
  Attributes recipe = file.attributes();
  if (recipe["complete"] == Value(true)) recipe.erase("steps_done");
  for (const char* name : {"seed", "device", "program_version", "stop_reason", "topics_in_use"})
    recipe.erase(name);
  if (file.has("/corpus")) recipe["corpus"] = file.attributes("/corpus")["fingerprint"];
  recipe["seed_words"] = model.seeds().digest();
  return recipe;
}

std::vector<Setup> group_by_setting(std::span<const ModelFile> models) {
  std::vector<Setup> settings;
  for (Index m = 0; m < std::ssize(models); ++m) {
    const Attributes recipe = recipe_of(models[m]);
    const auto is_another_seed_of = [&](Index other) {
      return recipe_of(models[other]) == recipe &&
             models[other].file().attributes()["seed"] != models[m].file().attributes()["seed"];
    };
    const auto found = std::ranges::find_if(settings, [&](const Setup& setting) {
      return std::ranges::all_of(setting.models, is_another_seed_of);
    });
    (found == settings.end() ? settings.emplace_back() : *found).models.push_back(m);
  }
  return settings;
}

void rank_by_score(const std::vector<DocumentScores>& scores, Comparison& result) {
  std::vector<ComparedModel>& models = result.models;
  std::vector<Replicates> singly;
  for (const DocumentScores& score : scores) singly.push_back({0, {score}});
  const Ranking of_models = rank_settings(singly);
  result.best = of_models.best;

  std::vector<Replicates> pooled;
  for (Setup& setting : result.settings) {
    Replicates& replicates = pooled.emplace_back();
    for (const Index m : setting.models) {
      const auto& [score, difference] = of_models.scores[m];
      models[m].score = score.value;
      models[m].score_error = score.standard_error;
      models[m].difference = difference.value;
      models[m].difference_error = difference.standard_error;
      models[m].setting = std::ssize(pooled) - 1;
      replicates.topics += static_cast<double>(models[m].topics_in_use);
      replicates.runs.push_back(scores[m]);
    }
    replicates.topics /= static_cast<double>(setting.models.size());
    setting.leader = std::ranges::max(setting.models, {}, [&](Index m) { return models[m].score; });
  }
  result.ranking = rank_settings(pooled);
}

Stability match_topics(const std::vector<UsedTopics>& used, const Similarity& measure, Index first,
                       Index second, double match, Device& device) {
  const auto [fewer, more] =
      used[first].size() > used[second].size() ? std::pair(second, first) : std::pair(first, second);
  const Index count = used[fewer].size();
  const std::vector<double> similarities = measure.table(fewer, more, device);
  std::vector<double> gains(similarities.size());
  std::ranges::transform(similarities, gains.begin(), gain_of_pairing);
  const std::vector<Index> partners = best_assignment({gains.data(), {count, used[more].size()}});
  double sum = 0;
  double matched = 0;
  for (Index t = 0; t < count; ++t) {
    const double similarity = similarities[t * used[more].size() + partners[t]];
    sum += similarity;
    matched += similarity + 1e-9 >= match ? 1 : 0;  // equal topics may round below 1
  }
  const auto pairs = static_cast<double>(count);
  return {first, second, count, sum / pairs, matched / pairs};
}

void measure_stability(const std::vector<UsedTopics>& used, double match, const Runtime& runtime,
                       Device& device, Comparison& result) {
  const Index count = std::ssize(used);
  if (count < 2) return;
  const Similarity measure(used);
  Progress progress(runtime, "matching topics", "pairs of models", count * (count - 1) / 2);
  for (Index first = 0; first < count; ++first) {
    for (Index second = first + 1; second < count; ++second) {
      result.stability.push_back(match_topics(used, measure, first, second, match, device));
      progress.update(std::ssize(result.stability));
    }
  }
}

}  // namespace

std::vector<double> mean_coherence(std::span<const ModelFile> models, Index top,
                                   std::span<const CorpusFile> documents, const Runtime& runtime) {
  top = std::min(top, documents[0].terms());
  std::vector<std::int32_t> words;
  std::vector<Index> sizes;
  runtime.ranks().on_root([&] {
    for (const ModelFile& model : models) {
      const UsedTopics topics(model);
      sizes.push_back(topics.size());
      for (const auto& rankings : most_relevant_words(topics, top, std::array{1.0}, runtime.threads())) {
        for (const RankedWord& ranked : rankings[0].items()) words.push_back(ranked.word);
      }
    }
  });
  const std::vector<double> coherence = topic_coherence(words, top, documents, runtime);
  std::vector<double> means;
  auto next = coherence.begin();
  for (const Index size : sizes) {
    means.push_back(std::accumulate(next, next + size, 0.0) / static_cast<double>(size));
    next += size;
  }
  return means;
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
  const std::vector<double> coherence = mean_coherence(models, options.top, reference, runtime);
  ranks.on_root([&] {
    for (std::size_t m = 0; m < models.size(); ++m) result.models[m].coherence = coherence[m];
    result.settings = group_by_setting(models);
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
