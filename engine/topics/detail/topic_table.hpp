#pragma once

#include <functional>
#include <vector>

#include "engine/runtime/ranks.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/topics.hpp"

namespace infogeo::topics {

/// A copy of a TopicTable on the host, the inactive topics included.
struct TopicSnapshot {
  View<const float, 2> mass;       // [terms, float_row_length(K)]
  View<const float, 2> inherited;  // alike, or empty
  std::vector<double> totals;
  double decay;
  double eta;
  std::vector<float> word_eta;  // may be empty
};

/// The words that are read or written at a time.
Index words_per_block(Index terms, Index topics);

/// The topics on the device, as `Topics` describes them.
class TopicTable {
 public:
  /// `rows` is [words, K], without padding.
  using BlockVisitor = std::function<void(Range words, std::vector<float>& rows)>;

  TopicTable(Device& device, Index terms, Index topics, double eta);

  /// Of the active topics.
  Topics view() const;
  Index terms() const { return terms_; }
  Index topics() const { return totals_.view().size(); }
  /// The later topics must have no mass.
  void set_active(Index count) { active_ = count; }

  /// Takes the mass that `fill` gives, a block of words at a time, and sums the totals from it.
  void load(const BlockVisitor& fill);
  /// For a resumed run, whose totals were summed in another order.
  void restore(const std::vector<double>& totals, double decay);
  /// As `load`, for the counts that never age.
  void inherit(const BlockVisitor& fill);
  void set_word_eta(const std::vector<float>& eta);

  /// Its matrices lie in `memory`.
  TopicSnapshot snapshot(std::vector<float>& memory) const;

  void scale(double factor) { decay_ *= factor; }
  /// Shrinks what the batches have given by 1 - rate.
  void age(double rate);
  /// lambda += gain * counts, which only `words` have.
  void add(double gain, View<const std::int64_t, 2> counts, View<const std::int32_t> words);

 private:
  /// Returns the sums over words.
  std::vector<double> upload(const BlockVisitor& fill, View<float, 2> matrix) const;

  Device& device_;
  Index terms_;
  Index active_;
  Buffer<float> mass_;
  Buffer<double> totals_;
  Buffer<float> inherited_;
  Buffer<double> inherited_totals_;
  Buffer<float> word_eta_;
  double decay_ = 1;
  double eta_;
};

}  // namespace infogeo::topics
