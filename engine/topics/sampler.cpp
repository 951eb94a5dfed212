#include "engine/topics/sampler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/corpus/corpus.hpp"
#include "engine/topics/detail/corpus_sample.hpp"

namespace infogeo::topics {
namespace {

/// Enough documents for each topic to be found, as far as the sampler is quick.
Index documents_to_sample(Index topics, Index documents, Index tokens) {
  const double length = static_cast<double>(tokens + 1) / static_cast<double>(documents);
  const double wanted = std::clamp(12000 * static_cast<double>(topics), 0x1p19, 0x1p23);
  return std::clamp<Index>(std::llround(wanted / length), 1, documents);
}

}  // namespace

SampledStart::SampledStart(ChainSettings settings, const Corpus& corpus, Index tokens, Runtime& runtime)
    : sample_(std::make_unique<CorpusSample>(
          corpus, documents_to_sample(settings.topics, corpus.documents(), tokens))) {
  runtime.note(fmt::format("sampling {} documents for a start", sample_->documents()));
  settings.is_long_run = settings.omega.has_value();
  chain_ = std::make_unique<Chain>(settings, *sample_, runtime);
  for (chain_->start(); chain_->sweeps() < (settings.omega ? sweeps_to_settle_hdp : 48);) chain_->sweep();
}

TokenCount count_tokens(const CorpusFile& corpus, Index most_nonzeros, const Ranks& ranks) {
  Index tokens = 0;
  Index longest = 0;
  ranks.on_root([&] {
    if (corpus.nonzeros() <= most_nonzeros) {
      for_each_document(corpus, [&](Index /*row*/, const Document& document) {
        const Index length = std::reduce(document.counts.begin(), document.counts.end(), Index{0});
        tokens += length;
        longest = std::max(longest, length);
      });
      return;
    }
    CorpusSize size;
    for_each_document(CorpusSample(corpus, std::min<Index>(corpus.documents(), 512)),
                      [&](Index /*row*/, const Document& document) { size.count(document); });
    tokens = std::max(size.tokens / size.documents * corpus.documents(), corpus.nonzeros());
  });
  longest = ranks.sum(longest);
  return {ranks.sum(tokens), longest};
}

}  // namespace infogeo::topics
