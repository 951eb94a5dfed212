#pragma once

#include <functional>
#include <optional>

#include "engine/corpus/corpus.hpp"
#include "kernels/core/range.hpp"

namespace infogeo::text_metric {

/// Some of a corpus's documents, for many passes. What fits in the cache is read only once.
class CorpusPieces {
 public:
  CorpusPieces(const Corpus& corpus, Range documents, std::optional<Index> cache_mebibytes)
      : corpus_(corpus),
        documents_(documents),
        piece_(corpus.documents_holding(Index{1} << 18)),
        room_(cache_mebibytes.value_or(1024) << 20) {}

  void for_each(const std::function<void(Index first, const DocumentSet&)>& use) {
    for (Index first = documents_.first, place = 0; first < documents_.last; first += piece_, ++place) {
      if (place < std::ssize(kept_)) {
        use(first, kept_[place]);
        continue;
      }
      DocumentSet set = corpus_.read(first, std::min(first + piece_, documents_.last));
      use(first, set);
      const Index bytes = 8 * (std::ssize(set.words) + set.size());
      if (place != std::ssize(kept_) || bytes > room_) continue;
      room_ -= bytes;
      kept_.push_back(std::move(set));
    }
  }

 private:
  const Corpus& corpus_;
  Range documents_;
  Index piece_;
  Index room_;
  std::vector<DocumentSet> kept_;
};

}  // namespace infogeo::text_metric
