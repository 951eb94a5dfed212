#pragma once

#include <functional>
#include <vector>

#include "engine/runtime/environment.hpp"
#include "engine/runtime/ranks.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/topics.hpp"

namespace infogeo::topics {

/// The words whose rows of the topics a rank keeps. They are dealt out in turn, so that every rank has as
/// many frequent ones: word v is row v / owners of rank v % owners.
struct OwnedWords {
  Index terms;
  bool is_sharded = false;  // a large model is, even on one rank
  int owner = 0;
  int owners = 1;

  /// A small model's dense all-reduce is quicker than any exchange, so every rank keeps it whole.
  static constexpr Index most_replicated_cells = Index{1} << 22;

  /// Collective.
  static OwnedWords choose(Index terms, Index topics, const Ranks& ranks,
                           Index usual_limit = most_replicated_cells) {
    const Index most_cells = environment_integer("INFOGEO_REPLICATED_CELLS").value_or(usual_limit);
    if (ranks.sum(terms * topics > most_cells ? 1 : 0) == 0) return {terms};
    return {terms, true, ranks.rank(), ranks.size()};
  }

  /// This rank's part of a pass over the rows, which the ranks then sum.
  Range rows_to_survey(const Ranks& ranks) const {
    const Range all{0, size()};
    return is_sharded ? all : all.piece(ranks.rank(), ranks.size());
  }

  Index size() const { return rows_of({0, terms}).last; }
  Index word_of(Index row) const { return row * owners + owner; }
  Range rows_of(Range words) const {
    return {ceil_div(words.first - owner, owners), ceil_div(words.last - owner, owners)};
  }
};

/// Some rows of a TopicTable in the host's memory, the inactive topics included.
struct TopicRows {
  View<const float, 2> mass;       // [rows, float_row_length(K)]
  View<const float, 2> inherited;  // alike, or empty
};

/// A TopicTable as the host sees it.
struct TopicSnapshot {
  Index terms;
  bool inherits;
  std::function<TopicRows(Range words)> rows;  // valid until the next call
  std::vector<double> totals;
  double decay;
  double eta;
  std::vector<float> word_eta;  // may be empty
  bool stores_inherited = true;
};

/// The vocabulary in the pieces that are read or written at a time. All but the last are as long as the
/// first.
std::vector<Range> word_blocks(Index terms, Index topics);

/// This rank's rows of the topics, on the device, as `Topics` describes them. Every rank has all the totals.
class TopicTable {
 public:
  /// `rows` is [words, K], without padding.
  using BlockVisitor = std::function<void(Range words, std::vector<float>& rows)>;

  TopicTable(Device& device, const OwnedWords& owned, Index topics, double eta);

  /// The active topics, as the kernels take them.
  Topics view() const;
  const OwnedWords& owned() const { return owned_; }
  Index terms() const { return owned_.terms; }
  Index topics() const { return totals_.view().size(); }
  /// The later topics must have no mass.
  void set_active(Index count) { active_ = count; }

  /// Collective. Draws the random start on the device: mass with this mean in every cell.
  void draw(std::uint64_t seed, double mean, const Ranks& ranks);
  /// Takes the mass that `fill` gives for every block of words, and sums the totals from it.
  void load(const BlockVisitor& fill);
  /// Collective. Takes the mass that `fill` gives for this rank's rows alone. Their sums must be exact as
  /// doubles.
  void load_own(const BlockVisitor& fill, const Ranks& ranks);
  /// Sets the totals and the decay, for a resumed run, whose totals were summed in another order.
  void restore(const std::vector<double>& totals, double decay);
  /// Takes from `fill`, a block of words at a time, the inherited counts, which never age. A model's file
  /// need not store those that can be made again.
  void inherit(const BlockVisitor& fill, bool is_stored = true);
  /// Takes the eta of every word.
  void set_word_eta(const std::vector<float>& eta);

  /// Some of this rank's rows: in `memory`, or in place on a CPU.
  TopicRows read(Range rows, std::vector<float>& memory) const;
  /// Collective. The mass of these words, whoever owns them: [words, float_row_length(K)].
  std::vector<float> mass_of(Range words, const Ranks& ranks) const;
  /// A copy in `memory`, of a table that is not sharded.
  TopicSnapshot snapshot(std::vector<float>& memory) const;
  /// Collective. Runs `use` on the root, to which the ranks send each block of words as it asks for it.
  void lend(const Ranks& ranks, const std::function<void(const TopicSnapshot&)>& use) const;

  /// Makes topic k of the present topics `groups[k]`, and the later ones inactive. Every member of a group
  /// but the first gives only what its cells hold above `start`. Collective.
  void regroup(const std::vector<std::vector<std::int32_t>>& groups, double start, const Ranks& ranks);

  void scale(double factor) { decay_ *= factor; }
  /// Shrinks what the batches have given by 1 - rate.
  void age(double rate);
  /// Shrinks only the totals by 1 - rate. The caller multiplies the mass by the factor that it returns, which
  /// is mostly 1.
  double age_totals(double rate);
  /// lambda += gain * counts, which only `words` have.
  void add(double gain, View<const std::int64_t, 2> counts, View<const std::int32_t> words);
  /// What `add` does to the totals, from each topic's sum of the counts.
  void add_totals(double gain, View<const std::int64_t> sums);

 private:
  /// Keeps the rows of `kept`, and returns the sums over all its words.
  std::vector<double> upload(const BlockVisitor& fill, const OwnedWords& kept, float* matrix) const;
  TopicSnapshot describe(std::function<TopicRows(Range)> rows) const;

  Device& device_;
  OwnedWords owned_;
  Index active_;
  Buffer<float> mass_;
  Buffer<double> totals_;
  Upload<double> sent_totals_;
  Buffer<float> inherited_;
  Buffer<double> inherited_totals_;
  bool stores_inherited_ = true;
  std::vector<float> word_eta_;
  Buffer<float> own_eta_;
  Buffer<float> spare_row_;
  Buffer<std::int32_t> first_row_;  // holds 0
  double decay_ = 1;
  double eta_;
};

}  // namespace infogeo::topics
