#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "engine/bench/steps.hpp"
#include "engine/topics/detail/topic_model.hpp"

namespace infogeo::topics {

/// What a step works on.
struct StepParts {
  Runtime& runtime;
  TopicModel& model;
  TopicTable& table;
  DeviceBatch& batch;
  WordWeighting weighting;
  StepWork& work;
};

/// The E-step, and then lambda = (1 - rate) lambda + gain * counts.
struct BatchStep {
  Index documents;  // this rank's, which are the current batch
  DocumentFit rule;
  float scale;
  double rate;
  double gain;
  std::int64_t* flops;
  /// Makes some of the documents the current batch. The kernels that read the one before must be queued.
  std::function<void(Range)> pack;
  /// Called as soon as the batch's last kernel is queued.
  std::function<void()> load_next;
};

/// Brings a batch's expected counts from the ranks that fit its documents into the topics. Replicated and
/// sharded topics get the same bits. All calls are collective.
class BatchCounts {
 public:
  virtual ~BatchCounts() = default;

  /// From the current batch until the next such call, documents are fitted under the topics as they are now.
  virtual void hold_topics() = 0;
  virtual void take(const BatchStep& step) = 0;

  /// Sums over all ranks: in the device's memory, and the model's on the host.
  virtual const std::int64_t* log_likelihood() const = 0;
  virtual std::vector<std::int64_t> statistics() const = 0;
};

/// If every rank has every word, one all-reduce sums a row for each word of the batch, and every rank makes
/// the whole update. If the topics are sharded, weights come from each word's owner, and postings go back to
/// it.
std::unique_ptr<BatchCounts> open_batch_counts(const StepParts& parts);

}  // namespace infogeo::topics
