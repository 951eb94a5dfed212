#include "engine/topics/detail/model_state.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>

#include "engine/io/errors.hpp"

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

/// Fills a chunk of lambda, [topics, row_length], from the `rows` of `words`.
void transpose_lambda(const TopicSnapshot& state, const TopicRows& rows, Range topics, Range words,
                      Index row_length, std::vector<float>& chunk) {
  constexpr Index tile = 16;  // words whose rows stay in cache while each topic takes a line of them
  const double decay = state.decay;
  for (Index first = 0; first < words.size(); first += tile) {
    const View<const float, 2> mass = rows.mass.slice(first, std::min(tile, words.size() - first));
    std::array<double, tile> eta{};
    for (Index v = 0; v < mass.extents[0]; ++v)
      eta[v] = state.word_eta.empty() ? state.eta : state.word_eta[words.first + first + v];
    for (Index k = topics.first; k < topics.last; ++k) {
      float* line = &chunk[(k - topics.first) * row_length + first];
#pragma omp simd
      for (Index v = 0; v < mass.extents[0]; ++v) line[v] = static_cast<float>(eta[v] + decay * mass[v][k]);
      for (Index v = 0; state.inherits && v < mass.extents[0]; ++v) line[v] += rows.inherited[first + v][k];
    }
  }
}

template <class T>
void require_usable(const Dataset& dataset, const std::vector<T>& values) {
  if (all_usable(values)) return;
  throw input_error("{} holds a negative or infinite value\nThe file is damaged.", dataset.name());
}

TopicTable::BlockVisitor block_reader(const Dataset& matrix, const TopicTable& table) {
  matrix.require_shape({table.terms(), table.topics()});
  return [&](Range words, std::vector<float>& rows) {
    matrix.read({words.first, 0}, {words.size(), table.topics()}, rows.data());
    require_usable(matrix, rows);
  };
}

}  // namespace

void write_topics(const TopicSnapshot& topics, Hdf5File& file) {
  const auto require_finite = [&](const auto& values) {
    if (all_usable(values)) return;
    throw Error(fmt::format("the topics are no longer finite, so {} was left as it was", file.name()));
  };
  const Index terms = topics.terms;
  const Index count = std::ssize(topics.totals);
  const std::vector<Range> blocks = word_blocks(terms, count);
  const Index block = blocks[0].size();
  const Index band = ceil_div(count, ceil_div(count, 256));
  Dataset mass = file.create_dataset("/state/mass", Element::float32, {terms, count}, {block, count});
  Dataset lambda = file.create_dataset("/lambda", Element::float32, {count, terms}, {band, block});
  std::optional<Dataset> inherited;
  if (topics.inherits && topics.stores_inherited)
    inherited = file.create_dataset("/state/inherited", Element::float32, {terms, count}, {block, count});
  std::vector<float> rows(block * count);
  std::vector<float> by_topic(band * block);
  for (const Range words : blocks) {
    const Index first = words.first;
    const TopicRows state = topics.rows(words);
    const auto write_rows = [&](View<const float, 2> matrix, Dataset& dataset) {
      for (Index v = 0; v < words.size(); ++v) std::copy_n(matrix[v], count, &rows[v * count]);
      require_finite(rows);
      dataset.write_chunk({first, 0}, rows);
    };
    write_rows(state.mass, mass);
    if (inherited) write_rows(state.inherited, *inherited);
    for (Index k = 0; k < count; k += band) {
      transpose_lambda(topics, state, {k, std::min(k + band, count)}, words, block, by_topic);
      lambda.write_chunk({k, first}, by_topic);
    }
    constexpr Index cells_in_64_mib = Index{1} << 23;
    if (words.last * count / cells_in_64_mib > first * count / cells_in_64_mib) file.release_pages();
  }
  require_finite(topics.totals);
  file.write("/state/totals", topics.totals);
  file.write("/state/decay", std::vector{topics.decay});
}

template <class T>
std::vector<T> read_state(const Hdf5File& file, const std::string& path, Index size) {
  const Dataset dataset = file.dataset(path);
  dataset.require_shape({size});
  std::vector<T> values = dataset.read_all<T>();
  require_usable(dataset, values);
  return values;
}
template std::vector<float> read_state(const Hdf5File& file, const std::string& path, Index size);
template std::vector<double> read_state(const Hdf5File& file, const std::string& path, Index size);

void read_topic_state(const Hdf5File& file, TopicTable& table, double level) {
  const Index topics = table.topics();
  const Index old_terms = file.dataset("/vocabulary").size();
  const Dataset mass = file.dataset("/state/mass");
  mass.require_shape({old_terms, topics});
  const double decay = read_state<double>(file, "/state/decay", 1)[0];
  const Index active =
      file.attributes("/state").contains("active_topics") ? read_active_topics(file, topics) : topics;
  const auto of_new_word = static_cast<float>(level / decay);
  table.load([&](Range words, std::vector<float>& rows) {
    const Index old = std::clamp<Index>(old_terms - words.first, 0, words.size());
    std::ranges::fill(rows, 0.0F);
    if (old > 0) mass.read({words.first, 0}, {old, topics}, rows.data());
    for (Index v = old; v < words.size(); ++v) std::fill_n(&rows[v * topics], active, of_new_word);
    require_usable(mass, rows);
  });
  std::vector<double> totals = read_state<double>(file, "/state/totals", topics);
  for (Index k = 0; k < active; ++k)
    totals[k] += static_cast<double>(table.terms() - old_terms) * of_new_word;
  table.restore(totals, decay);
}

Index read_active_topics(const Hdf5File& file, Index topics) {
  const auto active = file.attribute<Index>("active_topics", "/state");
  if (active >= 1 && active <= topics) return active;
  throw input_error("{} has {} active topics of {}\nThe file is damaged.", file.name(), active, topics);
}

void read_inherited(const Hdf5File& file, TopicTable& table) {
  table.inherit(block_reader(file.dataset("/state/inherited"), table));
}

}  // namespace infogeo::topics
