#include "engine/topics/sampler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/corpus/corpus.hpp"
#include "kernels/core/range.hpp"

namespace infogeo::topics {
namespace {

/// About so many documents of a corpus, in short runs that are spread evenly over it.
class CorpusSample final : public Corpus {
 public:
  CorpusSample(const Corpus& whole, Index documents)
      : whole_(whole), runs_(std::min<Index>(documents, 512)), run_length_(documents / runs_) {}

  const std::string& name() const override { return whole_.name(); }
  Index documents() const override { return runs_ * run_length_; }
  Index terms() const override { return whole_.terms(); }
  std::vector<std::string> vocabulary() const override { return whole_.vocabulary(); }
  float count_unit() const override { return whole_.count_unit(); }
  Attributes attributes() const override { return whole_.attributes(); }

  Index entries_in(Index first, Index last) const override {
    Index entries = 0;
    for_each_run({first, last}, [&](Index from, Index to) { entries += whole_.entries_in(from, to); });
    return entries;
  }
  DocumentSet read(Index first, Index last) const override {
    DocumentSet all;
    for_each_run({first, last}, [&](Index from, Index to) {
      const DocumentSet run = whole_.read(from, to);
      for (Index d = 1; d <= run.size(); ++d) all.offsets.push_back(std::ssize(all.words) + run.offsets[d]);
      all.words.insert(all.words.end(), run.words.begin(), run.words.end());
      all.counts.insert(all.counts.end(), run.counts.begin(), run.counts.end());
    });
    return all;
  }

 private:
  template <class Take>
  void for_each_run(Range wanted, const Take& take) const {
    while (wanted.size() > 0) {
      const Index skipped = wanted.first % run_length_;
      const Index first =
          Range{0, whole_.documents()}.piece(wanted.first / run_length_, runs_).first + skipped;
      const Index count = std::min(run_length_ - skipped, wanted.size());
      take(first, first + count);
      wanted.first += count;
    }
  }

  const Corpus& whole_;
  Index runs_;
  Index run_length_;
};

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
