#include "engine/topics/seeds.hpp"

#include <algorithm>

#include "engine/io/errors.hpp"
#include "engine/topics/detail/corpus_survey.hpp"
#include "engine/topics/detail/model_state.hpp"

namespace infogeo::topics {

Seeds::Seeds(std::vector<Seed> seeds, double strength) : seeds_(std::move(seeds)), strength_(strength) {
  std::ranges::sort(seeds_);
  seeds_.erase(std::ranges::unique(seeds_).begin(), seeds_.end());
  counts_.resize(seeds_.size());
}

Seeds Seeds::read(const Hdf5File& model) {
  Seeds seeds;
  if (!model.has("/seeds")) return seeds;
  const Dataset lambda = model.dataset("/lambda");
  lambda.require_shape({-1, -1});
  const Dataset cells = model.dataset("/seeds/cells");
  cells.require_shape({-1, 2});
  seeds.counts_ = read_state<float>(model, "/seeds/counts", cells.shape()[0]);
  seeds.strength_ = model.attribute<double>("strength", "/seeds");
  const std::vector<std::int32_t> pairs = cells.read_all<std::int32_t>();
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    const Seed seed{.word = pairs[i + 1], .topic = pairs[i]};
    if (seed.topic < 0 || seed.topic >= lambda.shape()[0] || seed.word < 0 ||
        seed.word >= lambda.shape()[1] || (i > 0 && seed <= seeds.seeds_.back()))
      throw input_error("{}[{}] is out of range or out of order\nThe file is damaged.", cells.name(), i / 2);
    seeds.seeds_.push_back(seed);
  }
  return seeds;
}

void Seeds::write(Hdf5File& model) const {
  if (empty()) return;
  std::vector<std::int32_t> pairs;
  for (const Seed& seed : seeds_) pairs.insert(pairs.end(), {seed.topic, seed.word});
  model.write("/seeds/cells", pairs, {std::ssize(seeds_), 2});
  model.write("/seeds/counts", counts_);
  model.set_attributes({{"strength", strength_}}, "/seeds");
}

std::int64_t Seeds::digest() const {
  std::uint64_t hash = 0;
  for (const auto& [word, topic] : seeds_)
    hash = scramble(hash + (static_cast<std::uint64_t>(word) << 32U) + topic + 1);
  return static_cast<std::int64_t>(hash);
}

Index Seeds::leading_topics() const {
  return empty() ? 0 : std::ranges::max(seeds_, {}, &Seed::topic).topic + 1;
}

std::vector<Index> Seeds::sizes(Index topics) const {
  std::vector<Index> of_topic(topics);
  for (const Seed& seed : seeds_) ++of_topic[seed.topic];
  return of_topic;
}

std::vector<double> Seeds::totals(Index topics) const {
  std::vector<double> of_topic(topics);
  for (std::size_t i = 0; i < seeds_.size(); ++i) of_topic[seeds_[i].topic] += counts_[i];
  return of_topic;
}

void Seeds::weigh(double tokens, Index topics) {
  const std::vector<Index> sharers = sizes(topics);
  for (std::size_t i = 0; i < seeds_.size(); ++i)
    counts_[i] =
        static_cast<float>(strength_ * tokens / static_cast<double>(topics * sharers[seeds_[i].topic]));
}

void Seeds::change(Range words, std::vector<float>& rows, float sign) const {
  const Index topics = std::ssize(rows) / std::max<Index>(words.size(), 1);
  for (auto seed = std::ranges::lower_bound(seeds_, words.first, {}, &Seed::word);
       seed != seeds_.end() && seed->word < words.last; ++seed) {
    float& cell = rows[(seed->word - words.first) * topics + seed->topic];
    cell = std::max(cell + sign * counts_[seed - seeds_.begin()], 0.0F);
  }
}

}  // namespace infogeo::topics
