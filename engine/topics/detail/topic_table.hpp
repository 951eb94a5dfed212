#pragma once

#include <functional>
#include <vector>

#include "engine/topics/detail/owned_words.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/topics.hpp"

namespace infogeo::topics {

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

  /// Of the active topics.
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
  /// Collective. The same, but `fill` is given this rank's rows alone. Their sums must be exact as doubles.
  void load_own(const BlockVisitor& fill, const Ranks& ranks);
  /// For a resumed run, whose totals were summed in another order.
  void restore(const std::vector<double>& totals, double decay);
  /// As `load`, for the counts that never age.
  void inherit(const BlockVisitor& fill);
  /// Takes that of every word.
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
  /// The same, but leaves it to the caller to multiply the mass by the factor that it returns, which is
  /// mostly 1.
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
  std::vector<float> word_eta_;
  Buffer<float> own_eta_;
  Buffer<float> spare_row_;
  Buffer<std::int32_t> first_row_;  // holds 0
  double decay_ = 1;
  double eta_;
};

}  // namespace infogeo::topics
