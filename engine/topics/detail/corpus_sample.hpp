#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "engine/corpus/corpus.hpp"
#include "kernels/core/range.hpp"

namespace infogeo::topics {

/// About so many documents of a corpus, in short runs that are spread evenly over it.
class CorpusSample final : public Corpus {
 public:
  CorpusSample(const Corpus& whole, Index documents)
      : whole_(whole), runs_(std::min<Index>(documents, 512)), run_length_(documents / runs_) {}

  /// One with about so many entries, or with most of a smaller corpus.
  static CorpusSample holding(const Corpus& whole, Index entries) {
    return {whole, std::min(whole.documents(), whole.documents_holding(entries))};
  }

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

}  // namespace infogeo::topics
