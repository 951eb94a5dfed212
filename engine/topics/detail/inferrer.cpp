#include "engine/topics/detail/inferrer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/runtime/progress.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::topics {
namespace {

// The whole of lambda is the mass here; the least eta keeps a zero in it from dividing by zero.
std::unique_ptr<TopicTable> load_lambda(const ModelFile& model, Runtime& runtime) {
  const std::vector<float> alpha = model.alpha();
  const std::vector<bool> in_use = model.in_use();
  Index active = model.topics();
  while (active > 1 && !in_use[active - 1] && alpha[active - 1] <= static_cast<float>(retired_alpha))
    --active;
  auto table = std::make_unique<TopicTable>(
      runtime.device(), OwnedWords::choose(model.terms(), active, runtime.ranks()), active, least_weight);
  table->load([&](Range words, std::vector<float>& rows) {
    if (active == model.topics()) return model.read_lambda(words, rows);
    std::vector<float> all;
    model.read_lambda(words, all);
    for (Index v = 0; v < words.size(); ++v) std::copy_n(&all[v * model.topics()], active, &rows[v * active]);
  });
  return table;
}

}  // namespace

Inferrer::Inferrer(std::unique_ptr<TopicTable> loaded, const TopicTable* lent, Runtime& runtime,
                   const DocumentMethod& method)
    : runtime_(runtime),
      method_(method),
      loaded_(std::move(loaded)),
      table_(loaded_ ? *loaded_ : *lent),
      alpha_(runtime.device()),
      batch_(runtime.device(), table_.terms(),
             open_host_packer(runtime.device(), table_.terms(), runtime.threads())),
      rounds_(table_.owned(), table_.topics(), batch_, runtime),
      gamma_(runtime.device()) {}

Inferrer::Inferrer(const TopicTable& topics, Runtime& runtime, const DocumentMethod& method)
    : Inferrer(nullptr, &topics, runtime, method) {}

Inferrer::Inferrer(const ModelFile& model, Runtime& runtime, const DocumentMethod& method)
    : Inferrer(load_lambda(model, runtime), nullptr, runtime, method) {
  retired_ = model.topics() - table_.topics();
  method_.fit.alpha = alpha_.resize_exactly(table_.topics());
  runtime.device().write(alpha_.view().data, model.alpha().data(), alpha_.view().bytes());
}

void Inferrer::for_each_share(const CorpusFile& corpus, const std::function<void(Range)>& work) const {
  const Ranks& ranks = runtime_.ranks();
  // The root holds the results of all ranks for one run.
  const Index per_run =
      std::min(ranks.size() * corpus.documents_holding(Index{1} << 20),
               std::max<Index>((Index{1} << 24) / (table_.topics() + retired_), ranks.size()));
  Progress progress(runtime_, "inferring", "documents", corpus.documents());
  for (Index first = 0; first < corpus.documents(); first += per_run) {
    const Range run{first, std::min(first + per_run, corpus.documents())};
    work(run.piece(ranks.rank(), ranks.size()));
    progress.update(run.last);
  }
}

void Inferrer::fit(const DocumentSet& documents, const DocumentSet* further,
                   const std::function<void(Range, std::span<const float>)>& take) {
  const Topics topics = table_.view();
  const Index count = topics.size();
  const auto pack = [&](Range round) {
    std::vector<Document> list;
    for (Index d = round.first; d < round.last; ++d) list.push_back(documents[d]);
    batch_.load(list);
    batch_.take_loaded(documents.unit);
    for (Index d = round.first; further != nullptr && d < round.last; ++d)
      mark_words((*further)[d].words, batch_.word_marks());
  };
  rounds_.run(documents.size(), topics, method_.weighting, pack, [&](Range round, bool /*is_last*/) {
    TopicKernels& kernels = runtime_.device().topics();
    const View<float, 2> fitted = gamma_.resize(round.size(), count);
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
    take(round, theta);
  });
}

std::vector<float> Inferrer::proportions(const DocumentSet& documents) {
  const Index active = table_.view().size();
  std::vector<float> padded(documents.size() * (active + retired_));
  fit(documents, nullptr, [&](Range round, std::span<const float> theta) {
    for (Index d = 0; d < round.size(); ++d)
      std::copy_n(&theta[d * active], active, &padded[(round.first + d) * (active + retired_)]);
  });
  return padded;
}

std::vector<double> Inferrer::log_likelihoods(const DocumentSet& seen, const DocumentSet& unseen) {
  const Index count = table_.view().size();
  std::vector<double> sums(unseen.size());
  std::vector<float> copied;
  fit(seen, &unseen, [&](Range round, std::span<const float> theta) {
    View<const float, 2> beta = batch_.weights().rows;
    if (!runtime_.device().is_host()) {
      copied.resize(beta.size());
      runtime_.device().read(copied.data(), beta.data, beta.bytes());
      beta.data = copied.data();
    }
    parallel_for(runtime_.threads(), round.size(), 8, [&](Index first, Index last, int /*thread*/) {
      for (Index d = round.first + first; d < round.first + last; ++d) {
        const float* proportions = &theta[(d - round.first) * count];
        for (Index i = unseen.offsets[d]; i < unseen.offsets[d + 1]; ++i) {
          const float* row = beta[batch_.row_of(unseen.words[i])];
          double probability = 0;
          for (Index k = 0; k < count; ++k) probability += static_cast<double>(proportions[k]) * row[k];
          sums[d] += unseen.counts[i] * std::log(probability);
        }
      }
    });
  });
  return sums;
}

}  // namespace infogeo::topics
