#include "engine/topics/inference.hpp"

#include <algorithm>

#include "engine/io/errors.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/topics/training.hpp"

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

std::vector<Document> list_documents(const DocumentSet& documents, Range chosen) {
  std::vector<Document> list;
  for (Index d = chosen.first; d < chosen.last; ++d) list.push_back(documents[d]);
  return list;
}

}  // namespace

Inferrer::Inferrer(std::unique_ptr<TopicTable> loaded, const TopicTable* lent, Runtime& runtime,
                   const DocumentMethod& method)
    : runtime_(runtime),
      method_(method),
      loaded_(std::move(loaded)),
      table_(loaded_ ? *loaded_ : *lent),  // NOLINT(*NullDereference): one of them is given
      alpha_(runtime.device()),
      packer_(runtime.device(), table_.terms(), runtime.threads()),
      batch_(runtime.device(), table_.terms()),
      rounds_(table_.owned(), table_.topics(), batch_, runtime),
      gamma_(runtime.device()),
      scoring_(runtime.device().topics().open_scoring()),
      unseen_packer_(runtime.device(), table_.terms(), runtime.threads()),
      scores_(runtime.device()) {}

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

void Inferrer::fit(const DocumentSet& documents, const std::function<void(Range)>& mark_more,
                   const std::function<void(Range, View<const float, 2>)>& take) {
  const Topics topics = table_.view();
  const Index count = topics.size();
  const auto pack = [&](Range round) {
    batch_.take(packer_.pack(list_documents(documents, round)), documents.unit);
    if (mark_more) mark_more(round);
  };
  rounds_.run(documents.size(), topics, method_.weighting, pack, [&](Range round, bool /*is_last*/) {
    TopicKernels& kernels = runtime_.device().topics();
    const View<float, 2> fitted = gamma_.resize(round.size(), count);
    if (const DocumentFit& rule = method_.fit; method_.is_collapsed) {
      kernels.infer_collapsed(batch_.documents(), batch_.weights(), rule.alpha, rule.max_iterations, fitted);
    } else {
      kernels.infer(batch_.documents(), batch_.weights(), rule, fitted);
    }
    scoring_->normalise(fitted);
    take(round, fitted);
  });
}

std::vector<float> Inferrer::proportions(const DocumentSet& documents) {
  const Index active = table_.view().size();
  std::vector<float> padded(documents.size() * (active + retired_));
  fit(documents, {}, [&](Range round, View<const float, 2> fitted) {
    std::vector<float> theta(fitted.size());
    runtime_.device().read(theta.data(), fitted.data, fitted.bytes());
    for (Index d = 0; d < round.size(); ++d)
      std::copy_n(&theta[d * active], active, &padded[(round.first + d) * (active + retired_)]);
  });
  return padded;
}

std::vector<double> Inferrer::log_likelihoods(const DocumentSet& seen, const DocumentSet& unseen) {
  const View<double> scores = scores_.resize(unseen.size());
  PackedBatch packed{};
  const auto pack_unseen = [&](Range round) {
    packed = unseen_packer_.pack(list_documents(unseen, round));
    std::ranges::transform(batch_.word_marks(), packed.word_marks, batch_.word_marks().begin(),
                           std::bit_or());
  };
  fit(seen, pack_unseen, [&](Range round, View<const float, 2> theta) {
    scoring_->log_likelihoods(packed.documents, batch_.weights(), theta,
                              scores.slice(round.first, round.size()));
  });
  return scores_.to_host();
}

Inferrer proportion_inferrer(const ModelFile& model, const InferenceSettings& fit, Runtime& runtime) {
  if (fit.is_collapsed()) {
    if (fit.tolerance)
      throw input_error("{} is for {}", key("doc-tolerance"), key("inference", "mean-field"));
    return {model, runtime, DocumentMethod::collapsed(fit.iterations.value_or(collapsed_sweeps))};
  }
  const auto weighting = choice_named<WordWeighting>(to_text(model.file().attributes()["word_weights"]));
  return {model,
          runtime,
          {weighting.value_or(WordWeighting::posterior_mean),
           {{},
            static_cast<int>(fit.iterations.value_or(1000)),
            0,
            static_cast<float>(fit.tolerance.value_or(1e-6)),
            least_weight}}};
}

}  // namespace infogeo::topics
