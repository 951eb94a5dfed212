#pragma once

#include <functional>
#include <vector>

#include "engine/runtime/ranks.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/topics.hpp"

namespace infogeo::topics {

/// A copy of a TopicTable on the host.
struct TopicSnapshot {
  View<const float, 2> mass;  // [terms, float_row_length(K)]
  std::vector<double> totals;
  double decay;
  double eta;
};

/// The words that are read or written at a time.
Index words_per_block(Index terms, Index topics);

/// The topics on the device, as `Topics` describes them.
class TopicTable {
 public:
  /// `rows` is [words, K], without padding.
  using BlockVisitor = std::function<void(Range words, std::vector<float>& rows)>;

  TopicTable(Device& device, Index terms, Index topics, double eta);

  Topics view() const;
  Index terms() const { return terms_; }
  Index topics() const { return totals_.view().size(); }

  /// Takes the mass that `fill` gives, a block of words at a time, and sums the totals from it.
  void load(const BlockVisitor& fill);
  /// For a resumed run, whose totals were summed in another order.
  void restore(const std::vector<double>& totals, double decay);

  /// Valid until the next call.
  TopicSnapshot snapshot();

  /// lambda <- (1 - rate) lambda + rate (eta + scale * counts), where only `words` have counts.
  void blend(double rate, double scale, View<const std::int64_t, 2> counts, View<const std::int32_t> words);

 private:
  Device& device_;
  Index terms_;
  Buffer<float> mass_;
  Buffer<double> totals_;
  std::vector<float> copied_mass_;  // kept, because fresh pages cost several times the copy
  double decay_ = 1;
  double eta_;
};

}  // namespace infogeo::topics
