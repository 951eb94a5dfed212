#pragma once

#include <functional>
#include <span>

#include "engine/io/hdf5.hpp"
#include "engine/topics/detail/ageing.hpp"
#include "engine/topics/detail/chain.hpp"
#include "engine/topics/detail/device_batch.hpp"
#include "engine/topics/detail/topic_table.hpp"

namespace infogeo::topics {

/// What sets one topic model apart from another: its priors, and how a document draws on the topics.
/// `TopicJob` has the topics and the step. The calls that change the model are collective.
class TopicModel {
 public:
  virtual ~TopicModel() = default;

  /// Whether `start` gives the topics an earlier model's counts, so that they need no random ones.
  virtual bool inherits() const { return false; }
  /// Null without any.
  virtual const Seeds* seeds() const { return nullptr; }
  /// The most shares that a posting has to itself, or 0 if it has its document's.
  virtual Index own_shares() const { return 0; }

  virtual void start(TopicTable& table, Index documents) = 0;
  /// After `start`, or after `resume` from a stream's earlier part: sets the prior that never ages, for
  /// topics that stand for so many tokens.
  virtual void set_prior(TopicTable& /*table*/, double /*tokens*/) {}
  /// After `start`, from a chain on a sample that the corpus is `growth` times as large as.
  virtual void take_priors(const Chain& chain, double growth, TopicTable& table) = 0;
  virtual void resume(const Hdf5File& checkpoint, TopicTable& table, Index documents) = 0;
  /// After `resume`, when the topics come to stand for this many times as many documents.
  virtual void scale(double /*factor*/) {}
  /// Copies the state, and returns what writes /alpha and the model's own datasets.
  virtual std::function<void(Hdf5File&)> snapshot() const = 0;

  /// The alpha of the table's active topics, on the device.
  virtual View<const float> alpha() const = 0;
  virtual Index topics_in_use() const = 0;

  /// How many fixed-point sums the E-step gives besides the counts. A step that has any waits for the device.
  virtual Index statistics() const = 0;
  virtual void expected_counts(const DeviceBatch& batch, const DocumentFit& fit, ExpectedCounts counts,
                               View<std::int64_t> statistics) = 0;
  /// Takes their sums over a batch, of which the corpus holds `batches`.
  virtual void update(std::span<const std::int64_t> statistics, double rate, double batches) = 0;

  /// Says that a review follows the next batch.
  virtual void expect_review() {}
  /// Does the work that is too slow for every step: learning eta, or merging topics.
  virtual void review(TopicTable& table, const Ageing& ageing) = 0;
};

}  // namespace infogeo::topics
