#include "engine/topics/model_file.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/io/errors.hpp"
#include "engine/topics/detail/model_state.hpp"
#include "kernels/topics.hpp"

namespace infogeo::topics {

ModelFile::ModelFile(const Source& source)
    : ModelFile(std::make_shared<Hdf5File>(Hdf5File::open(source, model_format)), "") {}

ModelFile::ModelFile(std::shared_ptr<const Hdf5File> file, std::string group)
    : file_(std::move(file)), group_(std::move(group)), lambda_(file_->dataset(group_ + "/lambda")) {
  lambda_.require_shape({-1, -1});
  if (topics() < 1 || topics() > max_topics || terms() < 1) {
    throw input_error("{} has {} topics of {} words; it needs 1 to {} topics, and a word", lambda_.name(),
                      topics(), terms(), max_topics);
  }
}

Index ModelFile::members() const {
  return group_.empty() && file_->has("/members") ? file_->attribute<std::int64_t>("count", "/members") : 0;
}

ModelFile ModelFile::member(Index number) const {
  ModelFile run(file_, fmt::format("/members/{}", number));
  run.lambda_.require_shape(lambda_.shape());
  return run;
}

std::vector<std::string> ModelFile::vocabulary() const {
  const Dataset words = file_->dataset("/vocabulary");
  words.require_shape({terms()});
  return words.read_strings();
}

std::vector<float> ModelFile::alpha() const {
  const Dataset dataset = file_->dataset(group_ + "/alpha");
  dataset.require_shape({topics()});
  std::vector<float> alpha = dataset.read_all<float>();
  for (Index k = 0; k < topics(); ++k) {
    if (!std::isfinite(alpha[k]) || alpha[k] <= 0) {
      throw input_error("{}[{}] is {}, and must be positive", dataset.name(), k, alpha[k]);
    }
    alpha[k] = std::max(alpha[k], least_weight);
  }
  return alpha;
}

std::vector<float> ModelFile::eta() const {
  if (file_->has(group_ + "/eta")) return read_state<float>(*file_, group_ + "/eta", terms());
  std::vector eta(terms(), static_cast<float>(file_->attribute<double>("eta")));
  return eta;
}

std::vector<bool> ModelFile::in_use() const {
  std::vector<bool> used(topics(), true);
  if (!file_->has("/in_use")) return used;
  const Dataset dataset = file_->dataset("/in_use");
  dataset.require_shape({topics()});
  const std::vector<std::int32_t> marks = dataset.read_all<std::int32_t>();
  for (Index k = 0; k < topics(); ++k) used[k] = marks[k] != 0;
  return used;
}

void ModelFile::read_lambda(Range words, std::vector<float>& rows) const {
  const Index count = topics();
  std::vector<float> by_topic(count * words.size());
  lambda_.read({0, words.first}, {count, words.size()}, by_topic.data());
  rows.resize(by_topic.size());
  const auto bad =
      std::ranges::find_if(by_topic, [](float value) { return !std::isfinite(value) || value < 0; });
  if (const Index place = bad - by_topic.begin(); bad != by_topic.end()) {
    throw input_error("{}[{}, {}] is {}, and must be finite and not negative", lambda_.name(),
                      place / words.size(), words.first + place % words.size(), *bad);
  }
  constexpr Index tile = 16;  // topics, of which each word takes a cache line
  for (Index first = 0; first < count; first += tile) {
    for (Index v = 0; v < words.size(); ++v) {
      for (Index k = first; k < std::min(first + tile, count); ++k)
        rows[v * count + k] = by_topic[k * words.size() + v];
    }
  }
}

void ModelFile::for_each_block(const std::function<void(Range, const std::vector<float>&)>& take) const {
  std::vector<float> rows;
  for (const Range words : word_blocks(terms(), topics())) {
    read_lambda(words, rows);
    take(words, rows);
  }
}

void ModelFile::require_vocabulary(const std::vector<std::string>& words,
                                   const std::string& corpus_name) const {
  topics::require_vocabulary(words, corpus_name, vocabulary(), file_->name());
}

void require_vocabulary(const std::vector<std::string>& words, const std::string& name,
                        const std::vector<std::string>& expected, const std::string& owner) {
  if (expected == words) return;
  std::string difference = fmt::format("it has {} terms, not {}", words.size(), expected.size());
  if (words.size() == expected.size()) difference = fmt::format("both have {} terms", words.size());
  if (const auto [theirs, ours] = std::ranges::mismatch(words, expected);
      theirs != words.end() && ours != expected.end()) {
    difference +=
        fmt::format("; id {} is '{}' there and '{}' in {}", ours - expected.begin(), *theirs, *ours, owner);
  }
  throw input_error("{} does not have the vocabulary of {}: {}\nImport the documents with {} {}.", name,
                    owner, difference, key("like"), owner);
}

std::vector<TopicSummary> summarise_topics(const ModelFile& model, Index top) {
  using Candidate = std::pair<float, Index>;  // minus lambda, word: the best sorts first
  const Index count = model.topics();
  std::vector<std::vector<Candidate>> heaps(count);
  std::vector<double> totals(count);
  model.for_each_block([&](Range words, const std::vector<float>& rows) {
    for (Index i = 0; i < std::ssize(rows); ++i) {
      totals[i % count] += rows[i];
      std::vector<Candidate>& heap = heaps[i % count];
      const Candidate candidate{-rows[i], words.first + i / count};
      if (std::ssize(heap) == top) {
        if (candidate > heap.front()) continue;
        std::ranges::pop_heap(heap);
        heap.pop_back();
      }
      heap.push_back(candidate);
      std::ranges::push_heap(heap);
    }
  });

  const std::vector<std::string> vocabulary = model.vocabulary();
  const std::vector<float> eta = model.eta();
  const double prior = std::accumulate(eta.begin(), eta.end(), 0.0);
  std::vector<TopicSummary> summaries(count);
  const std::vector<bool> in_use = model.in_use();
  const std::vector<double> of_seeds = model.seeds().totals(count);
  double all_tokens = 0;
  for (Index k = 0; k < count; ++k) {
    summaries[k] = {k, std::max(totals[k] - prior - of_seeds[k], 0.0)};
    summaries[k].tokens = summaries[k].share;
    summaries[k].in_use = in_use[k];
    all_tokens += summaries[k].share;
    std::ranges::sort(heaps[k]);
    for (const auto& [minus_lambda, word] : heaps[k]) {
      summaries[k].words.push_back(vocabulary[word]);
      summaries[k].probabilities.push_back(-minus_lambda / totals[k]);
    }
  }
  for (TopicSummary& summary : summaries) summary.share /= all_tokens > 0 ? all_tokens : 1;
  std::ranges::stable_sort(summaries, std::greater(), &TopicSummary::share);
  return summaries;
}

}  // namespace infogeo::topics
