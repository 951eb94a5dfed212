#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "kernels/cpu/scratch.hpp"
#include "kernels/cpu/topic_simd.hpp"

namespace infogeo::cpu {

/// Turns fitted documents into expected counts. The entries are regrouped by word, so that each row of counts
/// is built by one thread in its L1 cache: no atomics, and no copy of the counts per thread.
class CountCollector {
 public:
  explicit CountCollector(int threads) : threads_(threads), claims_(threads) {}

  /// Prepares for documents `first` to `last`.
  void start(const Documents& documents, Index first, Index last, const WordWeights& weights);

  /// Keeps what the counts need of document `d`. Each thread may call it at the same time.
  void keep(Index d, const FittedDocument& fitted, float scale, int thread);

  /// Adds the kept documents to `counts`, which are first cleared if `overwrite`.
  void finish(View<std::int64_t, 2> counts, bool overwrite);

 private:
  /// Where a document's shares lie in `shares_`.
  struct Kept {
    std::uint32_t first;
    std::uint32_t last;
  };
  struct Entry {
    std::uint32_t document;
    float ratio;
  };
  /// What is left of the stretch of `shares_` that a thread has claimed.
  struct alignas(64) Claim {
    Index next = 0;
    Index end = 0;
  };

  void group_by_word();
  Index first_document_of_part(Index part) const;

  int threads_;
  Documents documents_{};
  WordWeights weights_{};
  Index first_ = 0;
  Index last_ = 0;
  Index claim_size_ = 0;
  std::atomic<Index> claimed_ = 0;
  std::vector<Claim> claims_;
  Scratch<Share> shares_;
  Scratch<Kept> kept_;
  Scratch<float> ratios_;
  Scratch<Entry> postings_;
  Scratch<std::uint32_t> cursors_;  // [parts, rows]; after grouping, the last part's are where each row ends
  Index parts_ = 1;
};

}  // namespace infogeo::cpu
