#include "engine/topics/detail/topic_table.hpp"

#include <algorithm>

namespace infogeo::topics {
namespace {

/// Where the decay is folded into the mass. It depends on the step sizes alone, so it falls on fixed steps.
constexpr double least_decay = 0x1p-20;

}  // namespace

Index words_per_block(Index terms, Index topics) {
  const Index most = std::max<Index>((Index{1} << 18) / topics, 1024);
  return ceil_div(terms, ceil_div(terms, most));
}

TopicTable::TopicTable(Device& device, Index terms, Index topics, double eta)
    : device_(device),
      terms_(terms),
      mass_(device, terms * float_row_length(topics)),
      totals_(device, topics),
      eta_(eta) {}

Topics TopicTable::view() const {
  return {mass_.matrix(float_row_length(topics())), totals_.view(), decay_, eta_};
}

void TopicTable::load(const BlockVisitor& fill) {
  const Index count = topics();
  std::vector<double> totals(count);
  std::vector<float> rows;
  std::vector<float> padded;
  const Index block = words_per_block(terms_, count);
  for (Index first = 0; first < terms_; first += block) {
    const Range words{first, std::min(first + block, terms_)};
    const View<float, 2> mass = view().mass.slice(first, words.size());
    rows.resize(words.size() * count);
    fill(words, rows);
    padded.resize(mass.size());
    for (Index v = 0; v < words.size(); ++v) {
      std::copy_n(&rows[v * count], count, &padded[v * mass.extents[1]]);
      for (Index k = 0; k < count; ++k) totals[k] += rows[v * count + k];
    }
    device_.write(mass.data, padded.data(), mass.bytes());
  }
  restore(totals, 1);
}

void TopicTable::restore(const std::vector<double>& totals, double decay) {
  device_.write(totals_.view().data, totals.data(), totals_.view().bytes());
  decay_ = decay;
}

TopicSnapshot TopicTable::snapshot() {
  copied_mass_.resize(mass_.view().size());
  device_.read(copied_mass_.data(), mass_.view().data, mass_.view().bytes());
  return {{copied_mass_.data(), {terms_, float_row_length(topics())}}, totals_.to_host(), decay_, eta_};
}

void TopicTable::blend(double rate, double scale, View<const std::int64_t, 2> counts,
                       View<const std::int32_t> words) {
  decay_ *= 1 - rate;
  if (decay_ < least_decay) {
    device_.topics().rescale(view(), decay_);
    decay_ = 1;
  }
  device_.topics().add_counts(counts, words, rate * scale / decay_, view());
}

}  // namespace infogeo::topics
