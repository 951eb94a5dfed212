#include "engine/topics/detail/inferrer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/runtime/progress.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::topics {

Inferrer::Inferrer(const Topics& topics, Runtime& runtime, const DocumentMethod& method)
    : runtime_(runtime),
      method_(method),
      topics_(topics),
      alpha_(runtime.device()),
      batch_(runtime.device(), topics.mass.extents[0],
             open_host_packer(runtime.device(), topics.mass.extents[0], runtime.threads())),
      gamma_(runtime.device()) {}

// The whole of lambda is the mass here; the least eta keeps a zero in it from dividing by zero.
Inferrer::Inferrer(const ModelFile& model, Runtime& runtime, const DocumentMethod& method)
    : Inferrer(Topics{{nullptr, {model.terms(), 0}}, {}, 1, 0}, runtime, method) {
  const std::vector<float> alpha = model.alpha();
  const std::vector<bool> in_use = model.in_use();
  Index active = model.topics();
  while (active > 1 && !in_use[active - 1] && alpha[active - 1] <= static_cast<float>(retired_alpha))
    --active;
  retired_ = model.topics() - active;
  method_.fit.alpha = alpha_.resize_exactly(active);
  runtime.device().write(alpha_.view().data, alpha.data(), alpha_.view().bytes());
  table_.emplace(runtime.device(), model.terms(), active, least_weight);
  table_->load([&](Range words, std::vector<float>& rows) {
    if (retired_ == 0) return model.read_lambda(words, rows);
    std::vector<float> all(words.size() * model.topics());
    model.read_lambda(words, all);
    for (Index v = 0; v < words.size(); ++v) std::copy_n(&all[v * model.topics()], active, &rows[v * active]);
  });
  topics_ = table_->view();
}

void Inferrer::for_each_share(const CorpusFile& corpus, const std::function<void(Range)>& work) const {
  const Ranks& ranks = runtime_.ranks();
  // The root holds the results of all ranks for one run.
  const Index per_run =
      std::min(ranks.size() * corpus.documents_holding(Index{1} << 20),
               std::max<Index>((Index{1} << 24) / (topics_.size() + retired_), ranks.size()));
  Progress progress(runtime_, "inferring", "documents", corpus.documents());
  for (Index first = 0; first < corpus.documents(); first += per_run) {
    const Range run{first, std::min(first + per_run, corpus.documents())};
    work(run.piece(ranks.rank(), ranks.size()));
    progress.update(run.last);
  }
}

std::vector<float> Inferrer::fit(const DocumentSet& documents, std::span<const std::int32_t> further_words) {
  std::vector<Document> list;
  for (Index d = 0; d < documents.size(); ++d) list.push_back(documents[d]);
  batch_.load(list);
  batch_.take_loaded(documents.unit);
  mark_words(further_words, batch_.word_marks());
  batch_.list_words();
  batch_.weigh_words(topics_, method_.weighting);
  const Index count = topics_.size();
  TopicKernels& kernels = runtime_.device().topics();
  const View<float, 2> fitted = gamma_.resize(documents.size(), count);
  if (const DocumentFit& rule = method_.fit; method_.is_collapsed) {
    kernels.infer_collapsed(batch_.documents(), batch_.weights(), rule.alpha, rule.max_iterations, fitted);
  } else {
    kernels.infer(batch_.documents(), batch_.weights(), rule, fitted);
  }

  std::vector<float> theta = gamma_.to_host();
  for (auto row = theta.begin(); row != theta.end(); row += count) {
    const double sum = std::accumulate(row, row + count, 0.0);
    std::transform(row, row + count, row, [sum](float gamma) { return static_cast<float>(gamma / sum); });
  }
  return theta;
}

std::vector<float> Inferrer::proportions(const DocumentSet& documents) {
  std::vector<float> theta = fit(documents, {});
  if (retired_ == 0) return theta;
  const Index active = topics_.size();
  std::vector<float> padded(documents.size() * (active + retired_));
  for (Index d = 0; d < documents.size(); ++d)
    std::copy_n(&theta[d * active], active, &padded[d * (active + retired_)]);
  return padded;
}

std::vector<double> Inferrer::log_likelihoods(const DocumentSet& seen, const DocumentSet& unseen) {
  const std::vector<float> theta = fit(seen, unseen.words);
  const View<float, 2> on_device = batch_.weights().rows;
  std::vector<float> beta(on_device.size());
  runtime_.device().read(beta.data(), on_device.data, on_device.bytes());

  const std::span<const std::int32_t> words = batch_.words_on_host();
  const Index count = topics_.size();
  std::vector<double> sums(unseen.size());
  parallel_for(runtime_.threads(), unseen.size(), 64, [&](Index first, Index last, int /*thread*/) {
    for (Index d = first; d < last; ++d) {
      for (Index i = unseen.offsets[d]; i < unseen.offsets[d + 1]; ++i) {
        const Index row = std::ranges::lower_bound(words, unseen.words[i]) - words.begin();
        double probability = 0;
        for (Index k = 0; k < count; ++k) {
          probability += static_cast<double>(theta[d * count + k]) * beta[row * on_device.extents[1] + k];
        }
        sums[d] += unseen.counts[i] * std::log(probability);
      }
    }
  });
  return sums;
}

}  // namespace infogeo::topics
