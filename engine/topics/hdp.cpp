#include "engine/topics/hdp.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "engine/maths/special.hpp"
#include "engine/topics/detail/model_state.hpp"
#include "engine/topics/model_file.hpp"

namespace infogeo::topics {
namespace {

/// The topics' weights in the corpus. Stick k is Beta(1 + uses[k], omega + the later uses); the last takes
/// all that is left.
struct CorpusSticks {
  std::vector<double> means;
  std::vector<double> expected_logs;

  CorpusSticks(std::span<const double> uses, double omega) {
    std::vector<double> later(uses.size());
    for (std::size_t k = uses.size() - 1; k > 0; --k) later[k - 1] = later[k] + uses[k];
    double mean_left = 1;
    double log_left = 0;
    for (std::size_t k = 0; k + 1 < uses.size(); ++k) {
      const double a = 1 + uses[k];
      const double b = omega + later[k];
      const double whole = polygamma(0, a + b);
      means.push_back(mean_left * a / (a + b));
      expected_logs.push_back(log_left + polygamma(0, a) - whole);
      mean_left *= b / (a + b);
      log_left += polygamma(0, b) - whole;
    }
    means.push_back(mean_left);
    expected_logs.push_back(log_left);
  }
};

/// A topic with fewer tokens in a document gets no stick there.
constexpr float least_tokens = 0.5;
constexpr double least_uses = 1;
constexpr TopicCount end_of_document{-1, 0};

/// The most used topic counts, however small the corpus.
std::vector<std::int32_t> mark_used(const std::vector<double>& uses) {
  const double least = std::min(least_uses, std::ranges::max(uses));
  std::vector<std::int32_t> marks;
  marks.reserve(uses.size());
  for (const double count : uses) marks.push_back(count >= least ? 1 : 0);
  return marks;
}

}  // namespace

HdpModel::HdpModel(const HdpOptions& options, Runtime& runtime)
    : options_(options),
      runtime_(runtime),
      priors_(runtime.device(), 2 * options.topics),
      gamma_(runtime.device()) {}

// Equal uses give every topic a chance. From none, the sticks would favour the first few for good.
void HdpModel::start(TopicTable& table, Index documents) {
  active_ = table.topics();
  start_uses_ = static_cast<double>(documents) / static_cast<double>(active_);
  uses_.assign(active_, start_uses_);
  table.set_active(active_);
  send_priors();
}

void HdpModel::take_priors(const Chain& chain, double growth, TopicTable& table) {
  active_ = chain.active_topics();
  uses_ = chain.uses();
  table.set_active(active_);
  scale(growth);
}

void HdpModel::resume(const Hdf5File& checkpoint, TopicTable& table, Index documents) {
  start(table, documents);
  uses_ = read_state<double>(checkpoint, "/state/uses", table.topics());
  active_ = read_active_topics(checkpoint, table.topics());
  table.set_active(active_);
  send_priors();
}

void HdpModel::scale(double factor) {
  start_uses_ *= factor;
  for (double& count : uses_) count *= factor;
  send_priors();
}

std::function<void(Hdf5File&)> HdpModel::snapshot() const {
  return [alpha = alpha_, uses = uses_, active = active_, in_use = topics_in_use()](Hdf5File& file) {
    file.write("/alpha", alpha);
    file.write("/in_use", mark_used(uses));
    file.write("/state/uses", uses);
    file.set_attributes({{"active_topics", active}}, "/state");
    file.set_attributes({{"topics_in_use", in_use}});
  };
}

Index HdpModel::topics_in_use() const { return std::ranges::count(mark_used(uses_), 1); }

void HdpModel::send_priors() {
  const CorpusSticks sticks(uses_, options_.omega);
  alpha_.clear();
  for (const double mean : sticks.means) alpha_.push_back(std::max(options_.alpha * mean, retired_alpha));
  std::fill(alpha_.begin() + active_, alpha_.end(), retired_alpha);
  std::vector<float> priors(alpha_.begin(), alpha_.end());
  priors.insert(priors.end(), sticks.expected_logs.begin(), sticks.expected_logs.end());
  runtime_.device().write(priors_.view().data, priors.data(), priors_.view().bytes());
}

// From a cold start the sticks of a document all fall on its best topic. So it is first fitted as in LDA,
// under the prior that the corpus sticks imply, and its sticks start on the topics that this finds.
void HdpModel::expected_counts(const DeviceBatch& batch, const DocumentFit& fit, ExpectedCounts counts,
                               View<std::int64_t> statistics) {
  TopicKernels& kernels = runtime_.device().topics();
  const View<float, 2> gamma = gamma_.resize(batch.documents().size(), active_);
  kernels.infer(batch.documents(), batch.weights(), fit, gamma);
  const StickFit sticks{gamma,
                        fit.alpha,
                        priors_.view().slice(std::ssize(uses_), active_),
                        static_cast<int>(std::min(options_.doc_topics, active_)),
                        static_cast<float>(options_.alpha),
                        least_tokens,
                        fit.max_iterations,
                        fit.tolerance_per_token};
  kernels.stick_counts(batch.documents(), batch.weights(), sticks, counts, statistics);
  if (keeps_documents_) keep_documents(gamma);
}

void HdpModel::update(std::span<const std::int64_t> statistics, double rate, double batches) {
  for (Index k = 0; k < active_; ++k)
    uses_[k] = (1 - rate) * uses_[k] + rate * batches * static_cast<double>(statistics[k]) / use_scale;
  send_priors();
}

void HdpModel::keep_documents(View<const float, 2> gamma) {
  std::vector<float> limits(active_);  // low enough that no rounding hides a topic with the least tokens
  for (Index k = 0; k < active_; ++k) limits[k] = static_cast<float>(alpha_[k]) + least_tokens / 2;
  const SparseRows rows(runtime_.device(), gamma, limits);
  for (Index d = 0; d < rows.size(); ++d) {
    for (const auto& [k, value] : rows[d]) {
      const float tokens = value - static_cast<float>(alpha_[k]);
      if (tokens >= least_tokens) kept_.push_back({k, tokens});
    }
    kept_.push_back(end_of_document);
  }
}

std::vector<TokensByTopic> HdpModel::gather_documents() {
  keeps_documents_ = false;
  std::vector<TokensByTopic> documents(1);
  for (const TopicCount& entry : runtime_.ranks().gather(std::exchange(kept_, {}))) {
    if (entry.topic == end_of_document.topic) {
      documents.emplace_back();
    } else {
      documents.back().push_back(entry);
    }
  }
  std::ranges::sort(documents);  // so that no sum depends on which rank had which
  return documents;
}

void HdpModel::review(TopicTable& table, const Ageing& ageing) {
  const Ranks& ranks = runtime_.ranks();
  std::vector<Merge> merges;
  if (options_.merges) {
    const Range rows = table.owned().rows_to_survey(ranks);
    const Topics topics = table.view();
    const LearnedCounts counts(runtime_.device(), topics.mass.slice(rows.first, rows.size()), topics.decay,
                               active_, ageing);
    merges = find_merges(counts, table.terms(), options_.eta, gather_documents(), alpha_, ranks);
  }

  // Every topic keeps one share of the start, however many it absorbs.
  const double start_uses = ageing.start_level() > 0 ? ageing.kept() * start_uses_ : 0;
  for (const auto& [from, into] : merges)
    uses_[into] += std::max(std::exchange(uses_[from], 0) - start_uses, 0.0);
  const double least = std::min(start_uses + least_uses, std::ranges::max(uses_));
  std::vector<Index> order;
  for (Index k = 0; k < active_; ++k) {
    if (uses_[k] >= least) order.push_back(k);
  }
  std::ranges::sort(order, {}, [&](Index k) { return std::pair(-uses_[k], k); });

  std::vector<std::vector<std::int32_t>> groups;
  for (const Index k : order) {
    groups.push_back({static_cast<std::int32_t>(k)});
    for (const auto& [from, into] : merges) {
      if (into == k) groups.back().push_back(static_cast<std::int32_t>(from));
    }
  }
  table.regroup(groups, ageing.kept() * ageing.start_level(), ranks);
  std::vector<double> sorted(uses_.size());
  active_ = std::ssize(order);
  for (Index k = 0; k < active_; ++k) sorted[k] = uses_[order[k]];
  uses_ = std::move(sorted);
  send_priors();
}

}  // namespace infogeo::topics
