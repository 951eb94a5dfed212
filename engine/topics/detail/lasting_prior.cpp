#include "engine/topics/detail/lasting_prior.hpp"

#include <algorithm>

#include "engine/topics/detail/model_state.hpp"

namespace infogeo::topics {
namespace {

void inherit_seeds_alone(TopicTable& table, const Seeds& seeds) {
  table.inherit(
      [&](Range words, std::vector<float>& rows) {
        std::ranges::fill(rows, 0.0F);
        seeds.add_to(words, rows);
      },
      false);
}

}  // namespace

std::vector<float> with_new_words(std::vector<float> eta, Index terms) {
  if (std::ssize(eta) >= terms) return eta;
  std::vector<float> sorted = eta;
  const auto middle = sorted.begin() + std::ssize(sorted) / 2;
  std::ranges::nth_element(sorted, middle);
  eta.resize(terms, *middle);
  return eta;
}

void set_lasting_prior(TopicTable& table, const ModelFile* earlier, Seeds& seeds, double tokens) {
  if (earlier != nullptr && !seeds.empty()) {
    for (const TopicSummary& topic : summarise_topics(*earlier, 1)) tokens += topic.tokens;
  }
  seeds.weigh(tokens, table.topics());
  if (earlier == nullptr) {
    if (!seeds.empty()) inherit_seeds_alone(table, seeds);
    return;
  }
  const Seeds old_seeds = earlier->seeds();
  const float of_new_word = with_new_words(earlier->eta(), table.terms()).back();
  table.inherit([&](Range words, std::vector<float>& rows) {
    rows.clear();
    if (words.first < earlier->terms())
      earlier->read_lambda({words.first, std::min(words.last, earlier->terms())}, rows);
    rows.resize(words.size() * table.topics(), of_new_word);
    old_seeds.take_from(words, rows);
    seeds.add_to(words, rows);
  });
}

Seeds resume_lasting_prior(const Hdf5File& checkpoint, bool inherits, TopicTable& table) {
  Seeds seeds = Seeds::read(checkpoint);
  if (inherits) {
    read_inherited(checkpoint, table);
  } else if (!seeds.empty()) {
    inherit_seeds_alone(table, seeds);
  }
  return seeds;
}

}  // namespace infogeo::topics
