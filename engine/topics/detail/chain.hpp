#pragma once

#include <optional>
#include <vector>

#include "engine/topics/detail/chain_counts.hpp"
#include "engine/topics/detail/token_shard.hpp"
#include "engine/topics/detail/topic_table.hpp"
#include "engine/topics/model_file.hpp"
#include "kernels/count_cells.hpp"

namespace infogeo::topics {

/// A run of at least so many sweeps starts slowly, if it is small, or lets an HDP search for its number of
/// topics.
constexpr Index sweeps_of_a_long_run = 200;
/// After so many sweeps an HDP has found that number, and taken in the documents that it held out.
constexpr Index sweeps_to_settle_hdp = 160;

struct ChainSettings {
  Index topics;
  double alpha;  // of each topic at the start; with `omega`, of all together
  double eta;
  bool learns_alpha;
  bool learns_eta;
  /// Makes it a hierarchical Dirichlet process with this concentration, and `topics` the most that it may
  /// use.
  std::optional<double> omega;
  /// Whether an earlier model's topics are the prior.
  bool inherits = false;
  bool moves_topics = true;  // by splits and merges
  bool is_long_run = false;
  Seeds seeds;
};

/// The Markov chain of a collapsed sampler, with its priors and the average of its counts. Its calls that are
/// not const are collective.
class Chain {
 public:
  /// `start` or `resume` must follow.
  Chain(const ChainSettings& settings, const Corpus& corpus, Runtime& runtime);

  /// `earlier` is the model that it inherits.
  void start(const ModelFile* earlier = nullptr);
  void resume(const Hdf5File& checkpoint);
  /// Returns the log probability of a token given all others, on average.
  double sweep();

  Index sweeps() const { return sweeps_; }
  /// Until then its score may stand still, or fall.
  bool has_settled() const {
    return sweeps_ >= (settings_.omega && settings_.is_long_run ? sweeps_to_settle_hdp : burn_in() + 16);
  }
  const TokenShard& shard() const { return shard_; }
  /// The table's mass is the averaged counts.
  const TopicTable& table() const { return table_; }
  const std::vector<double>& alpha() const { return alpha_; }
  /// The alpha of the table's active topics, on the device.
  View<const float> device_alpha() const { return device_alpha_.view().slice(0, active_); }
  /// The eta of each word; empty unless it is learned or inherited.
  const std::vector<float>& eta() const { return eta_; }
  /// How many documents drew each topic from the prior, when that was last counted.
  const std::vector<double>& uses() const { return uses_; }
  Index active_topics() const { return active_; }
  Index topics_in_use() const;
  Index bytes_received() const { return counts_->bytes_received(); }

  /// Brings the tokens' topics to the root, for `snapshot`.
  void collect();
  /// Returns what writes the priors and the chain's own state.
  std::function<void(Hdf5File&)> snapshot();

 private:
  /// The sweeps before the priors are learned.
  Index burn_in() const;
  bool searches_for_count() const;
  /// The share of the corpus's tokens that have a topic, and are not held out.
  double share_drawn() const;
  void open_sampler();
  void count_tokens();
  void send_priors();
  void average();
  void learn_alpha();
  void learn_eta();
  void review();

  ChainSettings settings_;
  Runtime& runtime_;
  Device& device_;
  TokenShard shard_;
  std::unique_ptr<TopicSampler> sampler_;
  TopicTable table_;
  std::unique_ptr<ChainCounts> counts_;
  std::unique_ptr<CountKernels> kernels_;
  Buffer<std::int64_t> sums_;  // the uses of each topic, the log normalisers, and the totals
  HostBuffer<std::int64_t> found_;
  Buffer<float> device_alpha_;
  Buffer<float> device_eta_;  // of every word
  Upload<float> rates_;
  Buffer<float> word_uses_;
  std::vector<std::uint16_t> collected_;

  Index sweeps_ = 0;
  Index active_;
  std::vector<double> alpha_;
  std::vector<float> eta_;
  std::vector<double> uses_;
  std::vector<double> ages_;    // the sweeps in each topic's average
  std::vector<double> totals_;  // of the mass
  std::vector<std::int64_t> tokens_of_topic_;
};

}  // namespace infogeo::topics
