#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "engine/topics/detail/chain.hpp"
#include "engine/topics/detail/corpus_sample.hpp"

namespace infogeo::topics {

/// The topics that a short chain finds in a sample of the corpus, for SVI to start from.
class SampledStart {
 public:
  /// With more topics, its sample would be too thin, and with more cells its sweeps too slow.
  static bool suits(Index topics, Index terms) {
    return topics > 1 && topics <= 2048 && topics * terms <= Index{1} << 28;
  }

  /// `tokens` are the corpus's. Collective.
  SampledStart(ChainSettings settings, const Corpus& corpus, Index tokens, Runtime& runtime)
      : sample_(corpus, documents_for(settings.topics, corpus.documents(), tokens)) {
    runtime.note(fmt::format("sampling {} documents for a start", sample_.documents()));
    settings.is_long_run = settings.omega.has_value();
    chain_ = std::make_unique<Chain>(settings, sample_, runtime);
    for (chain_->start(); chain_->sweeps() < (settings.omega ? sweeps_to_settle_hdp : 48);) chain_->sweep();
  }

  const Chain& chain() const { return *chain_; }

 private:
  /// Enough for each topic to be found, as far as the sampler is quick.
  static Index documents_for(Index topics, Index documents, Index tokens) {
    const double length = static_cast<double>(tokens + 1) / static_cast<double>(documents);
    const double wanted = std::clamp(12000 * static_cast<double>(topics), 0x1p19, 0x1p23);
    return std::clamp<Index>(std::llround(wanted / length), 1, documents);
  }

  CorpusSample sample_;
  std::unique_ptr<Chain> chain_;
};

}  // namespace infogeo::topics
