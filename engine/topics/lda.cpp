#include "engine/topics/lda.hpp"

#include <algorithm>
#include <numeric>

#include "engine/topics/detail/batch_counts.hpp"
#include "engine/topics/detail/lasting_prior.hpp"
#include "engine/topics/detail/model_state.hpp"
#include "engine/topics/detail/word_prior.hpp"
#include "engine/topics/inference.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::topics {

LdaModel::LdaModel(LdaPriors priors, Runtime& runtime, const ModelFile* earlier)
    : priors_(std::move(priors)),
      runtime_(runtime),
      earlier_(earlier),
      alpha_upload_(runtime.device()),
      gamma_(runtime.device()) {}

void LdaModel::start(TopicTable& table, Index /*documents*/) {
  if (earlier_ != nullptr) {
    const std::vector<float> alpha = earlier_->alpha();
    alpha_.assign(alpha.begin(), alpha.end());
    eta_ = with_new_words(earlier_->eta(), table.terms());
  } else {
    alpha_.assign(table.topics(), priors_.alpha);
    if (priors_.learns_eta) eta_.assign(table.terms(), static_cast<float>(priors_.eta));
  }
  if (priors_.learns_eta) table.set_word_eta(eta_);
  send_alpha();
}

void LdaModel::set_prior(TopicTable& table, double tokens) {
  seeds_ = priors_.seeds;
  set_lasting_prior(table, earlier_, seeds_, tokens);
}

void LdaModel::take_priors(const Chain& chain, double /*growth*/, TopicTable& table) {
  if (priors_.learns_alpha) alpha_ = chain.alpha();
  if (priors_.learns_eta) table.set_word_eta(eta_ = chain.eta());
  send_alpha();
}

void LdaModel::resume(const Hdf5File& checkpoint, TopicTable& table, Index /*documents*/) {
  alpha_ = read_state<double>(checkpoint, "/alpha", table.topics());
  if (priors_.learns_eta || inherits())
    eta_ = with_new_words(read_state<float>(checkpoint, "/eta", checkpoint.dataset("/vocabulary").size()),
                          table.terms());
  if (priors_.learns_eta) table.set_word_eta(eta_);
  seeds_ = resume_lasting_prior(checkpoint, inherits(), table);
  send_alpha();
}

std::function<void(Hdf5File&)> LdaModel::snapshot() const {
  return [alpha = alpha_, eta = eta_, seeds = seeds_](Hdf5File& file) {
    seeds.write(file);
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
  if (priors_.learns_alpha) counts.gamma = gamma_.resize(batch.documents().size(), fit.alpha.size());
  kernels.expected_counts(batch.documents(), batch.weights(), fit, counts);
  if (priors_.learns_alpha) kernels.dirichlet_sums(counts.gamma, fit.alpha, statistics);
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
  if (!priors_.learns_eta) return;
  eta_ = learn_word_prior(table, ageing, eta_, priors_.eta, runtime_);
  table.set_word_eta(eta_);
}

struct OnlineLda::Parts {
  Parts(TrainSettings given, Index terms, Runtime& on)
      : settings(std::move(given)),
        runtime(on),
        schedule({1, 1, settings.svi.kappa, settings.svi.tau}, 1),
        table(on.device(), OwnedWords::choose(terms, *settings.topics, on.ranks()), *settings.topics,
              *settings.eta),
        model({*settings.alpha, *settings.eta}, on),
        packer(on.device(), terms, on.threads()),
        batch(on.device(), terms),
        counts(open_batch_counts({on, model, table, batch, settings.word_weights, work})) {
    model.start(table, *settings.total_documents);
  }

  TrainSettings settings;
  Runtime& runtime;
  Schedule schedule;
  TopicTable table;
  LdaModel model;
  HostPacker packer;
  DeviceBatch batch;
  StepWork work;
  std::unique_ptr<BatchCounts> counts;
  std::optional<Inferrer> inferrer;
  Index steps = 0;
};

OnlineLda::OnlineLda(const TrainSettings& settings, Index terms, Runtime& runtime)
    : parts_(std::make_unique<Parts>(settings, terms, runtime)) {}
OnlineLda::~OnlineLda() = default;

Index OnlineLda::steps() const { return parts_->steps; }

void OnlineLda::update(std::span<const Document> documents) {
  Parts& my = *parts_;
  const auto pack = [&](Range some) {
    const PackedBatch packed = my.packer.pack(documents.subspan(some.first, some.size()));
    my.batch.take(packed, 1);
    return packed.tokens;
  };
  std::array sizes{std::ssize(documents), pack({0, std::ssize(documents)})};
  my.runtime.ranks().sum(sizes);
  const CorpusSize all{.documents = sizes[0], .terms = my.table.terms(), .tokens = sizes[1]};
  if (all.tokens == 0) throw InputError("the batch has no words");
  if (my.steps == 0) {
    const Ageing ageing(all, my.settings.total_documents, my.table.topics(), true);
    my.table.draw(my.runtime.seed(), ageing.start_level(), my.runtime.ranks());
  }
  const float scale = fixed_point_scale(all.tokens);
  const double rate = my.schedule.step_size(my.steps);
  const double batches =
      static_cast<double>(*my.settings.total_documents) / static_cast<double>(all.documents);
  my.counts->take({std::ssize(documents), training_fit(my.settings, my.model.alpha()), scale, rate,
                   rate * (batches / scale), nullptr, pack, [] {}});
  ++my.steps;
}

void OnlineLda::restore(std::span<const float> lambda, Index steps) {
  const auto eta = static_cast<float>(*parts_->settings.eta);
  parts_->table.load([&](Range words, std::vector<float>& rows) {
    std::ranges::transform(lambda.subspan(words.first * parts_->table.topics(), rows.size()), rows.begin(),
                           [eta](float cell) { return std::max(cell - eta, 0.0F); });
  });
  parts_->steps = steps;
}

std::vector<float> OnlineLda::proportions(const DocumentSet& documents) {
  Parts& my = *parts_;
  if (!my.inferrer)
    my.inferrer.emplace(my.table, my.runtime, DocumentMethod::collapsed(collapsed_sweeps, my.model.alpha()));
  return my.inferrer->proportions(documents);
}

std::vector<float> OnlineLda::lambda(Range words) const {
  const Topics topics = parts_->table.view();
  const std::vector<float> mass = parts_->table.mass_of(words, parts_->runtime.ranks());
  std::vector<float> rows;
  rows.reserve(words.size() * topics.size());
  for (Index v = 0; v < words.size(); ++v) {
    for (Index k = 0; k < topics.size(); ++k)
      rows.push_back(static_cast<float>(topics.eta + topics.decay * mass[v * topics.mass.extents[1] + k]));
  }
  return rows;
}

}  // namespace infogeo::topics
