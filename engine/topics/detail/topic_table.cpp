#include "engine/topics/detail/topic_table.hpp"

#include <algorithm>
#include <numeric>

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
      active_(topics),
      mass_(device, terms * float_row_length(topics)),
      totals_(device, topics),
      inherited_(device),
      inherited_totals_(device),
      word_eta_(device),
      eta_(eta) {}

Topics TopicTable::view() const {
  return {mass_.matrix(float_row_length(topics())),
          totals_.view().slice(0, active_),
          decay_,
          eta_,
          word_eta_.view().data,
          inherited_.view().data,
          inherited_totals_.view().data};
}

std::vector<double> TopicTable::upload(const BlockVisitor& fill, View<float, 2> matrix) const {
  const Index count = topics();
  std::vector<double> totals(count);
  std::vector<float> rows;
  std::vector<float> padded;
  const Index block = words_per_block(terms_, count);
  for (Index first = 0; first < terms_; first += block) {
    const Range words{first, std::min(first + block, terms_)};
    const View<float, 2> part = matrix.slice(first, words.size());
    rows.resize(words.size() * count);
    fill(words, rows);
    padded.resize(part.size());
    for (Index v = 0; v < words.size(); ++v) {
      std::copy_n(&rows[v * count], count, &padded[v * part.extents[1]]);
      for (Index k = 0; k < count; ++k) totals[k] += rows[v * count + k];
    }
    device_.write(part.data, padded.data(), part.bytes());
  }
  return totals;
}

void TopicTable::load(const BlockVisitor& fill) { restore(upload(fill, view().mass), 1); }

void TopicTable::restore(const std::vector<double>& totals, double decay) {
  device_.write(totals_.view().data, totals.data(), totals_.view().bytes());
  decay_ = decay;
}

void TopicTable::inherit(const BlockVisitor& fill) {
  inherited_.resize_exactly(mass_.view().size());
  const std::vector<double> totals = upload(fill, inherited_.matrix(float_row_length(topics())));
  device_.write(inherited_totals_.resize_exactly(topics()).data, totals.data(), totals_.view().bytes());
}

void TopicTable::set_word_eta(const std::vector<float>& eta) {
  const View<float> on_device = word_eta_.resize_exactly(terms_);
  device_.write(on_device.data, eta.data(), on_device.bytes());
  eta_ = std::accumulate(eta.begin(), eta.end(), 0.0) / static_cast<double>(terms_);
}

TopicSnapshot TopicTable::snapshot(std::vector<float>& memory) const {
  const Index length = float_row_length(topics());
  memory.resize(mass_.view().size() + inherited_.view().size());
  const View<float, 2> mass{memory.data(), {terms_, length}};
  const View<float, 2> inherited{mass.data + mass.size(), {inherited_.view().size() / length, length}};
  device_.read(mass.data, mass_.view().data, mass.bytes());
  device_.read(inherited.data, inherited_.view().data, inherited.bytes());
  return {mass, inherited, totals_.to_host(), decay_, eta_, word_eta_.to_host()};
}

void TopicTable::age(double rate) {
  decay_ *= 1 - rate;
  if (decay_ >= least_decay) return;
  device_.topics().rescale(view(), decay_);
  decay_ = 1;
}

void TopicTable::add(double gain, View<const std::int64_t, 2> counts, View<const std::int32_t> words) {
  device_.topics().add_counts(counts, words, gain / decay_, view());
}

}  // namespace infogeo::topics
