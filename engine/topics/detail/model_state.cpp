#include "engine/topics/detail/model_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernels/core/error.hpp"

namespace infogeo::topics {
namespace {

template <class T>
bool all_usable(const std::vector<T>& values) {
  return std::ranges::all_of(values, [](T value) { return std::isfinite(value) && value >= 0; });
}

}  // namespace

void write_topics(const TopicSnapshot& topics, Hdf5File& file) {
  const auto require_finite = [&](const auto& values) {
    if (all_usable(values)) return;
    throw Error(fmt::format("the topics are no longer finite, so {} was left as it was", file.name()));
  };
  const Index count = std::ssize(topics.totals);
  const Index block = words_per_block(topics.terms, count);
  // Each block of words fills whole chunks, so none is written twice.
  Dataset mass = file.create_dataset("/state/mass", Element::float32, {topics.terms, count}, {block, count});
  Dataset lambda = file.create_dataset("/lambda", Element::float32, {count, topics.terms},
                                       {ceil_div(count, ceil_div(count, 256)), block});
  std::vector<float> rows;
  std::vector<float> by_topic;
  for (Index first = 0; first < topics.terms; first += block) {
    const Index words = std::min(block, topics.terms - first);
    rows.resize(words * count);
    for (Index v = 0; v < words; ++v)
      std::copy_n(&topics.mass[(first + v) * float_row_length(count)], count, &rows[v * count]);
    require_finite(rows);
    mass.write({first, 0}, {words, count}, rows.data());
    by_topic.resize(rows.size());
    constexpr Index tile = 16;  // words whose rows stay in cache while each topic takes a line of them
    for (Index start = 0; start < words; start += tile) {
      for (Index k = 0; k < count; ++k) {
        for (Index v = start; v < std::min(start + tile, words); ++v)
          by_topic[k * words + v] = static_cast<float>(topics.eta + topics.decay * rows[v * count + k]);
      }
    }
    lambda.write({0, first}, {count, words}, by_topic.data());
  }
  require_finite(topics.totals);
  file.write("/state/totals", topics.totals);
  file.write("/state/decay", std::vector{topics.decay});
}

void read_topic_state(const Hdf5File& file, TopicTable& table) {
  const auto require_usable = [&](const Dataset& dataset, const auto& values) {
    if (all_usable(values)) return;
    throw InputError(
        fmt::format("{} holds a negative or infinite value\nThe file is damaged.", dataset.name()));
  };
  const auto read_doubles = [&](const std::string& path, Index size) {
    const Dataset dataset = file.dataset(path);
    dataset.require_shape({size});
    std::vector<double> values = dataset.read_all<double>();
    require_usable(dataset, values);
    return values;
  };
  const Dataset mass = file.dataset("/state/mass");
  mass.require_shape({table.terms(), table.topics()});
  table.load([&](Range words, std::vector<float>& rows) {
    mass.read({words.first, 0}, {words.size(), table.topics()}, rows.data());
    require_usable(mass, rows);
  });
  table.restore(read_doubles("/state/totals", table.topics()), read_doubles("/state/decay", 1)[0]);
}

}  // namespace infogeo::topics
