#include "engine/topics/detail/model_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "kernels/core/error.hpp"

namespace infogeo::topics {
namespace {

template <class T>
bool all_usable(const std::vector<T>& values) {
  int unusable = 0;
#pragma omp simd reduction(| : unusable)
  for (std::size_t i = 0; i < values.size(); ++i)
    unusable |= (values[i] >= 0 ? 0 : 1) | (values[i] <= std::numeric_limits<T>::max() ? 0 : 1);
  return unusable == 0;
}

/// Fills a chunk of lambda, [topics, row_length], from the rows of `words`.
void transpose_lambda(const TopicSnapshot& state, Range topics, Range words, Index row_length,
                      std::vector<float>& chunk) {
  constexpr Index tile = 16;  // words whose rows stay in cache while each topic takes a line of them
  const double eta = state.eta;
  const double decay = state.decay;
  for (Index first = words.first; first < words.last; first += tile) {
    const View<const float, 2> mass = state.mass.slice(first, std::min(tile, words.last - first));
    for (Index k = topics.first; k < topics.last; ++k) {
      float* line = &chunk[(k - topics.first) * row_length + first - words.first];
#pragma omp simd
      for (Index v = 0; v < mass.extents[0]; ++v) line[v] = static_cast<float>(eta + decay * mass[v][k]);
    }
  }
}

}  // namespace

void write_topics(const TopicSnapshot& topics, Hdf5File& file) {
  const auto require_finite = [&](const auto& values) {
    if (all_usable(values)) return;
    throw Error(fmt::format("the topics are no longer finite, so {} was left as it was", file.name()));
  };
  const Index terms = topics.mass.extents[0];
  const Index count = std::ssize(topics.totals);
  const Index block = words_per_block(terms, count);
  const Index band = ceil_div(count, ceil_div(count, 256));
  Dataset mass = file.create_dataset("/state/mass", Element::float32, {terms, count}, {block, count});
  Dataset lambda = file.create_dataset("/lambda", Element::float32, {count, terms}, {band, block});
  std::vector<float> rows(block * count);
  std::vector<float> by_topic(band * block);
  for (Index first = 0; first < terms; first += block) {
    const Range words{first, std::min(first + block, terms)};
    for (Index v = 0; v < words.size(); ++v) std::copy_n(topics.mass[first + v], count, &rows[v * count]);
    require_finite(rows);
    mass.write_chunk({first, 0}, rows);
    for (Index k = 0; k < count; k += band) {
      transpose_lambda(topics, {k, std::min(k + band, count)}, words, block, by_topic);
      lambda.write_chunk({k, first}, by_topic);
    }
    constexpr Index cells_in_64_mib = Index{1} << 23;
    if (words.last * count / cells_in_64_mib > first * count / cells_in_64_mib) file.release_pages();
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
