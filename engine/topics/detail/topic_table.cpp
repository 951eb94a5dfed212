#include "engine/topics/detail/topic_table.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/core/error.hpp"
#include "kernels/topic_tables.hpp"

namespace infogeo::topics {
namespace {

/// Where the decay is folded into the mass. It depends on the step sizes alone, so it falls on fixed steps.
constexpr double least_decay = 0x1p-20;

}  // namespace

std::vector<Range> word_blocks(Index terms, Index topics) {
  const Index most = std::max((Index{1} << 18) / topics, std::min<Index>((Index{1} << 22) / topics, 1024));
  const Index length = ceil_div(terms, std::max<Index>(ceil_div(terms, most), 1));
  std::vector<Range> blocks;
  for (Index first = 0; first < terms; first += length)
    blocks.push_back({first, std::min(first + length, terms)});
  return blocks;
}

TopicTable::TopicTable(Device& device, const OwnedWords& owned, Index topics, double eta)
    : device_(device),
      owned_(owned),
      active_(topics),
      mass_(device, owned.size() * float_row_length(topics)),
      totals_(device, topics),
      sent_totals_(device),
      inherited_(device),
      inherited_totals_(device),
      own_eta_(device),
      spare_row_(device, std::vector<float>(float_row_length(topics))),
      first_row_(device, std::vector<std::int32_t>(1)),
      eta_(eta) {}

Topics TopicTable::view() const {
  return {mass_.matrix(float_row_length(topics())),
          totals_.view().slice(0, active_),
          decay_,
          eta_,
          own_eta_.view().data,
          inherited_.view().data,
          inherited_totals_.view().data,
          terms()};
}

std::vector<double> TopicTable::upload(const BlockVisitor& fill, const OwnedWords& kept,
                                       float* matrix) const {
  const Index count = topics();
  const Index length = float_row_length(count);
  std::vector<double> totals(count);
  std::vector<float> rows;
  std::vector<float> padded;
  for (const Range words : word_blocks(kept.terms, count)) {
    rows.resize(words.size() * count);
    fill(words, rows);
    for (Index v = 0; v < words.size(); ++v) {
      for (Index k = 0; k < count; ++k) totals[k] += rows[v * count + k];
    }
    const Range own = kept.rows_of(words);
    padded.resize(own.size() * length);
    for (Index row = own.first; row < own.last; ++row)
      std::copy_n(&rows[(kept.word_of(row) - words.first) * count], count,
                  &padded[(row - own.first) * length]);
    device_.write(matrix + own.first * length, padded.data(), padded.size() * sizeof(float));
  }
  return totals;
}

void TopicTable::draw(std::uint64_t seed, double mean, const Ranks& ranks) {
  const RandomStart start{Random(seed, RandomUse::initial_topics, 0), static_cast<float>(mean), owned_.owner,
                          owned_.owners};
  device_.topics().open_tables()->draw(start, view().mass, totals_.view());
  decay_ = 1;
  if (owned_.owners == 1) return;
  std::vector<double> totals = totals_.to_host();
  ranks.sum(totals);  // exact
  restore(totals, 1);
}

void TopicTable::load(const BlockVisitor& fill) { restore(upload(fill, owned_, mass_.view().data), 1); }

void TopicTable::load_own(const BlockVisitor& fill, const Ranks& ranks) {
  std::vector<double> totals = upload(fill, {owned_.size()}, mass_.view().data);
  if (owned_.is_sharded) ranks.sum(totals);
  restore(totals, 1);
}

void TopicTable::restore(const std::vector<double>& totals, double decay) {
  device_.copy(totals_.view().data, sent_totals_.send(totals).data, totals_.view().bytes());
  decay_ = decay;
}

void TopicTable::inherit(const BlockVisitor& fill, bool is_stored) {
  stores_inherited_ = is_stored;
  // Never empty, since a rank without words inherits the totals too.
  const std::vector<double> totals =
      upload(fill, owned_, inherited_.resize_exactly(std::max<Index>(mass_.view().size(), 1)).data);
  device_.write(inherited_totals_.resize_exactly(topics()).data, totals.data(), totals_.view().bytes());
}

void TopicTable::set_word_eta(const std::vector<float>& eta) {
  word_eta_ = eta;
  std::vector<float> own(owned_.size());
  for (Index row = 0; row < owned_.size(); ++row) own[row] = eta[owned_.word_of(row)];
  device_.write(own_eta_.resize_exactly(owned_.size()).data, own.data(), own.size() * sizeof(float));
  eta_ = std::accumulate(eta.begin(), eta.end(), 0.0) / static_cast<double>(terms());
}

TopicRows TopicTable::read(Range rows, std::vector<float>& memory) const {
  const Index length = float_row_length(topics());
  const bool inherits = inherited_.view().size() > 0;
  TopicRows found{mass_.matrix(length).slice(rows.first, rows.size()), {}};
  if (inherits) found.inherited = inherited_.matrix(length).slice(rows.first, rows.size());
  if (device_.is_host()) return found;
  memory.resize(found.mass.size() + found.inherited.size());
  float* next = memory.data();
  for (View<const float, 2>* matrix : {&found.mass, &found.inherited}) {
    if (matrix->size() == 0) continue;
    device_.read(next, matrix->data, matrix->bytes());
    matrix->data = next;
    next += matrix->size();
  }
  return found;
}

std::vector<float> TopicTable::mass_of(Range words, const Ranks& ranks) const {
  const Index length = float_row_length(topics());
  const Range own = owned_.rows_of(words);
  std::vector<float> memory;
  const View<const float, 2> mine = read(own, memory).mass;
  std::vector<float> mass(words.size() * length);
  for (Index row = own.first; row < own.last; ++row)
    std::copy_n(mine[row - own.first], length, &mass[(owned_.word_of(row) - words.first) * length]);
  if (owned_.owners > 1) ranks.sum(mass);  // exact, since the others have 0
  return mass;
}

TopicSnapshot TopicTable::describe(std::function<TopicRows(Range)> rows) const {
  return {terms(),         inherited_.view().size() > 0,
          std::move(rows), totals_.to_host(),
          decay_,          eta_,
          word_eta_,       stores_inherited_};
}

TopicSnapshot TopicTable::snapshot(std::vector<float>& memory) const {
  memory.resize(mass_.view().size() + inherited_.view().size());
  const View<float, 2> mass{memory.data(), {terms(), float_row_length(topics())}};
  const View<float, 2> inherited{mass.data + mass.size(), {terms(), inherited_.view().size() / terms()}};
  device_.read(mass.data, mass_.view().data, mass.bytes());
  device_.read(inherited.data, inherited_.view().data, inherited.bytes());
  return describe([mass, inherited](Range words) -> TopicRows {
    return {mass.slice(words.first, words.size()), inherited.slice(words.first, words.size())};
  });
}

void TopicTable::lend(const Ranks& ranks, const std::function<void(const TopicSnapshot&)>& use) const {
  std::vector<float> mine;
  std::vector<float> by_owner;
  std::vector<float> by_word;
  const auto agree_on = [&](Range words) {
    ranks.broadcast(std::as_writable_bytes(std::span(&words, 1)));
    return words;
  };
  const auto gather = [&](Range words, const TopicRows& own) -> TopicRows {
    const Index length = own.mass.extents[1];
    const Index matrices = inherited_.view().size() > 0 ? 2 : 1;
    by_word.resize(ranks.is_root() ? matrices * words.size() * length : 0);
    for (Index m = 0; m < matrices; ++m) {
      ranks.gather<float>(
          {m == 0 ? own.mass.data : own.inherited.data, static_cast<std::size_t>(own.mass.size())}, by_owner);
      const float* next = by_owner.data();
      for (OwnedWords of = owned_; ranks.is_root() && of.owner < of.owners; ++of.owner) {
        for (Range rows = of.rows_of(words); rows.size() > 0; ++rows.first, next += length)
          std::copy_n(next, length,
                      &by_word[(m * words.size() + of.word_of(rows.first) - words.first) * length]);
      }
    }
    if (!ranks.is_root()) return {};
    return {{by_word.data(), {words.size(), length}},
            {by_word.data() + words.size() * length, {words.size(), (matrices - 1) * length}}};
  };

  std::exception_ptr failure;
  if (ranks.is_root()) {
    try {
      use(describe([&](Range words) {
        const TopicRows own = read(owned_.rows_of(words), mine);
        return ranks.size() == 1 ? own : gather(agree_on(words), own);
      }));
    } catch (const Error&) {
      failure = std::current_exception();
    }
    agree_on({});
  } else {
    for (Range words = agree_on({}); words.size() > 0; words = agree_on({}))
      gather(words, read(owned_.rows_of(words), mine));
  }
  ranks.on_root([&] {
    if (failure) std::rethrow_exception(failure);
  });
}

void TopicTable::regroup(const std::vector<std::vector<std::int32_t>>& groups, double start,
                         const Ranks& ranks) {
  std::vector<std::int32_t> offsets{0};
  std::vector<std::int32_t> members;
  for (const std::vector<std::int32_t>& group : groups) {
    members.insert(members.end(), group.begin(), group.end());
    offsets.push_back(static_cast<std::int32_t>(members.size()));
  }
  const Buffer<std::int32_t> sent_offsets(device_, offsets);
  const Buffer<std::int32_t> sent_members(device_, members);
  std::vector<double> totals = totals_.to_host();
  const double bound =
      std::ldexp(1.0, std::ilogb(1 + decay_ * std::accumulate(totals.begin(), totals.end(), 0.0)) + 1);
  device_.topics().open_tables()->regroup({sent_offsets.view(), sent_members.view(),
                                           static_cast<float>(decay_), static_cast<float>(start), bound},
                                          view().mass, totals_.view());
  totals = totals_.to_host();
  if (owned_.owners > 1) ranks.sum(totals);  // exact
  restore(totals, 1);
  active_ = std::ssize(groups);
}

void TopicTable::age(double rate) {
  decay_ *= 1 - rate;
  if (decay_ < least_decay) device_.topics().rescale(view(), std::exchange(decay_, 1));
}

double TopicTable::age_totals(double rate) {
  decay_ *= 1 - rate;
  if (decay_ >= least_decay) return 1;
  device_.topics().rescale({{}, view().totals}, decay_);
  return std::exchange(decay_, 1);
}

void TopicTable::add(double gain, View<const std::int64_t, 2> counts, View<const std::int32_t> words) {
  device_.topics().add_counts(counts, words, gain / decay_, view());
}

// The sums are added as the counts of one spare word, so that the same code rounds the totals of sharded and
// whole topics.
void TopicTable::add_totals(double gain, View<const std::int64_t> sums) {
  device_.topics().add_counts({sums.data, {1, sums.size()}}, first_row_.view(), gain / decay_,
                              {spare_row_.matrix(float_row_length(topics())), view().totals});
}

}  // namespace infogeo::topics
