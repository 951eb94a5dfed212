#include "engine/topics/completion.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "engine/corpus/corpus.hpp"
#include "engine/io/array/array_reader.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/shared_input.hpp"
#include "engine/topics/detail/corpus_shard.hpp"
#include "engine/topics/inference.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::topics {
namespace {

/// For document completion: proportions are fitted to one half, and predict the other.
struct Halves {
  DocumentSet seen;
  DocumentSet unseen;
};

/// Deals each document's distinct words into two halves, so that no word is in both.
Halves split_documents(const DocumentSet& documents, Index first_document, Index seed) {
  Halves halves;
  std::vector<char> is_unseen;
  for (Index d = 0; d < documents.size(); ++d) {
    const Document document = documents[d];
    is_unseen.assign(document.size(), 0);
    std::fill_n(is_unseen.begin(), document.size() / 2, 1);
    shuffle(is_unseen, Random(seed, RandomUse::heldout_split, first_document + d));
    for (Index i = 0; i < document.size(); ++i) {
      (is_unseen[i] != 0 ? halves.unseen : halves.seen).add_entry(document.words[i], document.counts[i]);
    }
    halves.seen.end_document();
    halves.unseen.end_document();
  }
  return halves;
}

/// The mean field converges to a mean change of 1e-6, or as far as floats allow in a long document.
DocumentMethod scoring_method(bool is_collapsed, Index topics, View<const float> alpha) {
  if (is_collapsed) return DocumentMethod::collapsed(collapsed_sweeps, alpha);
  return {WordWeighting::posterior_mean,
          {alpha, 1000, 1e-6F * static_cast<float>(topics), 2e-7F, least_weight}};
}

}  // namespace

CompletionTest::CompletionTest(const Source& test, const SplitSettings& split, const ModelFile& model,
                               Runtime& runtime)
    : CompletionTest(test, split, Vocabulary::of(model), runtime) {}

CompletionTest::CompletionTest(const Source& test, const SplitSettings& split, const Vocabulary& vocabulary,
                               Runtime& runtime)
    : runtime_(runtime), split_seed_(split.seed), is_collapsed_(split.fit.is_collapsed()) {
  const auto open = [&](const Source& source) {
    require_same_on_all_ranks(runtime.ranks(), source);
    read_in_ids_of(vocabulary, files_.emplace_back(source), runtime.ranks());
  };
  open(test);
  if (split.heldout.empty()) return;
  open(split.heldout);
  if (are_in_one_file(split.heldout, test)) {
    throw input_error("{} is both the observed and the held-out half\nWithout {}, it is split in two.",
                      split.heldout, key("heldout"));
  }
  if (files_[1].documents() != documents()) {
    throw input_error("{} has {} documents but {} has {}; they must be halves of the same ones",
                      files_[0].name(), documents(), files_[1].name(), files_[1].documents());
  }
}

void CompletionTest::require_unseen_by(const ModelFile& model) const {
  if (files_.size() == 2) return;  // the observed half may be what was trained on
  CorpusShard(files_[0], runtime_, Resident::no, 0)
      .sketch()
      .require_unseen(CorpusSketch::read(model.file()), files_[0].name(), model.file().name(), "held out",
                      files_[0].is_renumbered());
}

DocumentScores CompletionTest::score(const ModelFile& model) const {
  Inferrer inferrer(model, runtime_, scoring_method(is_collapsed_, model.topics(), {}));
  return score(inferrer);
}

DocumentScores CompletionTest::score(const TopicTable& topics, View<const float> alpha) const {
  Inferrer inferrer(topics, runtime_, scoring_method(is_collapsed_, topics.view().size(), alpha));
  return score(inferrer);
}

DocumentScores CompletionTest::score(Inferrer& inferrer) const {
  const Ranks& ranks = runtime_.ranks();
  const bool is_split = files_.size() == 2;
  DocumentScores scores;
  inferrer.for_each_share(files_[0], [&](Range share) {
    DocumentSet set = files_[0].read(share.first, share.last);
    Halves halves = is_split ? Halves{std::move(set), files_[1].read(share.first, share.last)}
                             : split_documents(set, share.first, split_seed_);
    halves.seen.unit = files_[0].count_unit();
    std::vector<Index> tokens(share.size());
    for (Index d = 0; d < share.size(); ++d) {
      for (const std::int32_t count : halves.unseen[d].counts) tokens[d] += count;
      scores.all_tokens += tokens[d];
    }
    // Kept in the documents' order, whoever computed them.
    for (const double term : ranks.gather(inferrer.log_likelihoods(halves.seen, halves.unseen)))
      scores.log_likelihoods.push_back(term);
    for (const Index count : ranks.gather(tokens)) scores.tokens.push_back(count);
  });
  scores.all_tokens = files_.back().tokens_in(ranks.sum(scores.all_tokens));
  if (scores.all_tokens == 0) {
    throw InputError(
        is_split ? fmt::format("{} has no words to predict", files_[1].name())
                 : fmt::format("no document of {} has two distinct words to split", files_[0].name()));
  }
  return scores;
}

Estimate per_token(std::span<const double> totals, std::span<const Index> tokens) {
  const double all_tokens = std::accumulate(tokens.begin(), tokens.end(), 0.0);
  const double ratio = std::accumulate(totals.begin(), totals.end(), 0.0) / all_tokens;
  double squares = 0;
  double units = 0;
  for (std::size_t d = 0; d < totals.size(); ++d) {
    const double residual = totals[d] - ratio * static_cast<double>(tokens[d]);
    squares += residual * residual;
    units += tokens[d] > 0 ? 1 : 0;
  }
  return {ratio, units < 2 ? NAN : std::sqrt(squares * units / (units - 1)) / all_tokens};
}

}  // namespace infogeo::topics
