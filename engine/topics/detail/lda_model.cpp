#include "engine/topics/detail/lda_model.hpp"

#include <algorithm>
#include <numeric>

#include "engine/topics/detail/model_state.hpp"
#include "engine/topics/detail/word_prior.hpp"

namespace infogeo::topics {

LdaModel::LdaModel(LdaSettings& settings, Runtime& runtime, const ModelFile* earlier)
    : settings_(settings),
      runtime_(runtime),
      earlier_(earlier),
      alpha_upload_(runtime.device()),
      gamma_(runtime.device()) {}

void LdaModel::start(TopicTable& table, Index /*documents*/) {
  if (earlier_ != nullptr) {
    const std::vector<float> alpha = earlier_->alpha();
    alpha_.assign(alpha.begin(), alpha.end());
    eta_ = earlier_->eta();
    table.inherit([&](Range words, std::vector<float>& rows) { earlier_->read_lambda(words, rows); });
  } else {
    alpha_.assign(table.topics(), *settings_.alpha);
    if (settings_.learn_eta) eta_.assign(table.terms(), static_cast<float>(*settings_.eta));
  }
  if (settings_.learn_eta) table.set_word_eta(eta_);
  send_alpha();
}

void LdaModel::take_priors(const Chain& chain, double /*growth*/, TopicTable& table) {
  if (settings_.learn_alpha) alpha_ = chain.alpha();
  if (settings_.learn_eta) table.set_word_eta(eta_ = chain.eta());
  send_alpha();
}

void LdaModel::resume(const Hdf5File& checkpoint, TopicTable& table, Index /*documents*/) {
  alpha_ = read_state<double>(checkpoint, "/alpha", table.topics());
  if (settings_.learn_eta || inherits()) eta_ = read_state<float>(checkpoint, "/eta", table.terms());
  if (settings_.learn_eta) table.set_word_eta(eta_);
  if (inherits()) read_inherited(checkpoint, table);
  send_alpha();
}

std::function<void(Hdf5File&)> LdaModel::snapshot() const {
  return [alpha = alpha_, eta = eta_](Hdf5File& file) {
    file.write("/alpha", alpha);
    if (!eta.empty()) file.write("/eta", eta);
  };
}

void LdaModel::send_alpha() {
  std::ranges::copy(alpha_, alpha_upload_.stage(std::ssize(alpha_)).begin());
  device_alpha_ = alpha_upload_.send();
}

void LdaModel::expected_counts(const DeviceBatch& batch, const DocumentFit& fit, ExpectedCounts counts,
                               View<std::int64_t> statistics) {
  TopicKernels& kernels = runtime_.device().topics();
  if (settings_.learn_alpha) counts.gamma = gamma_.resize(batch.documents().size(), fit.alpha.size());
  kernels.expected_counts(batch.documents(), batch.weights(), fit, counts);
  if (settings_.learn_alpha) kernels.dirichlet_sums(counts.gamma, fit.alpha, statistics);
}

// A step toward Minka's (2000) fixed point for the batch. Unlike Newton's, it cannot make alpha negative.
void LdaModel::update(std::span<const std::int64_t> statistics, double rate, double /*batches*/) {
  if (statistics.back() <= 0) return;  // only empty documents
  const double per_use =
      std::accumulate(alpha_.begin(), alpha_.end(), 0.0) / static_cast<double>(statistics.back());
  for (std::size_t k = 0; k < alpha_.size(); ++k) {
    const double target = per_use * static_cast<double>(statistics[k]);
    alpha_[k] = std::clamp((1 - rate) * alpha_[k] + rate * target, 1e-9, 1e6);
  }
  send_alpha();
}

void LdaModel::review(TopicTable& table, const Ageing& ageing) {
  if (!settings_.learn_eta) return;
  eta_ = learn_word_prior(table, ageing, eta_, *settings_.eta, runtime_);
  table.set_word_eta(eta_);
}

}  // namespace infogeo::topics
