#include "kernels/cpu/count_collector.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/core/parallel.hpp"

namespace infogeo::cpu {

void CountCollector::start(const Documents& documents, Index first, Index last, const WordWeights& weights) {
  documents_ = documents;
  weights_ = weights;
  first_ = first;
  last_ = last;
  // Room for every topic of every document, of which only the front is ever touched. A claim wastes at most
  // a quarter of itself.
  const Index topics = weights.rows.extents[1];
  claim_size_ = 4 * topics;
  claimed_ = 0;
  std::ranges::fill(claims_, Claim{});
  shares_.reserve((last - first) * topics * 4 / 3 + (threads_ + 1) * claim_size_);
  kept_.reserve(last - first);
  ratios_.reserve(documents.offsets[last] - documents.offsets[first]);
}

void CountCollector::keep(Index d, const FittedDocument& fitted, float scale, int thread) {
  Claim& claim = claims_[thread];
  if (claim.next + fitted.live > claim.end) {
    claim.next = claimed_.fetch_add(claim_size_, std::memory_order_relaxed);
    claim.end = claim.next + claim_size_;
  }
  Share* shares = shares_.data() + claim.next;
  for (Index a = 0; a < fitted.live; ++a) shares[a] = {fitted.topics[a], fitted.theta[a] * scale};
  kept_.data()[d - first_] = {static_cast<std::uint32_t>(claim.next),
                              static_cast<std::uint32_t>(claim.next + fitted.live)};
  claim.next += fitted.live;
  const auto& offsets = documents_.offsets;
  std::copy_n(fitted.ratios, offsets[d + 1] - offsets[d], ratios_.data() + offsets[d] - offsets[first_]);
}

Index CountCollector::first_document_of_part(Index part) const {
  return first_ + (last_ - first_) * part / parts_;
}

/// A counting sort of the entries by row, in parts of the documents that threads take.
void CountCollector::group_by_word() {
  const auto& offsets = documents_.offsets;
  const Index rows = weights_.rows.extents[0];
  const Index entries = offsets[last_] - offsets[first_];
  // Each part costs a serial pass over the rows.
  parts_ = std::clamp<Index>(entries / std::max<Index>(2 * rows, 1), 1, threads_);
  const View<std::uint32_t, 2> cursors{cursors_.reserve(parts_ * rows), {parts_, rows}};
  Entry* postings = postings_.reserve(entries);
  const std::int32_t* words = documents_.words.data;
  const std::int32_t* row_of_word = weights_.row_of_word.data;

  parallel_for(threads_, parts_, 1, [&](Index part, Index /*last*/, int /*thread*/) {
    std::uint32_t* sizes = cursors[part];
    std::fill_n(sizes, rows, 0);
    const Index end = offsets[first_document_of_part(part + 1)];
    for (Index i = offsets[first_document_of_part(part)]; i < end; ++i) ++sizes[row_of_word[words[i]]];
  });
  std::uint32_t position = 0;
  for (Index row = 0; row < rows; ++row) {
    for (Index part = 0; part < parts_; ++part) position += std::exchange(cursors[part][row], position);
  }
  parallel_for(threads_, parts_, 1, [&](Index part, Index /*last*/, int /*thread*/) {
    std::uint32_t* next = cursors[part];
    const float* ratios = ratios_.data();
    const Index base = offsets[first_];
    const Index last = first_document_of_part(part + 1);
    for (Index d = first_document_of_part(part); d < last; ++d) {
      const auto document = static_cast<std::uint32_t>(d - first_);
      const Index end = offsets[d + 1];
      for (Index i = offsets[d]; i < end; ++i) {
        postings[next[row_of_word[words[i]]]++] = {document, ratios[i - base]};
      }
    }
  });
}

void CountCollector::finish(View<std::int64_t, 2> counts, bool overwrite) {
  group_by_word();
  const Index rows = counts.extents[0];
  const std::uint32_t* ends = cursors_.data() + (parts_ - 1) * rows;
  parallel_for(threads_, rows, 32, [&](Index first, Index last, int /*thread*/) {
    const Kept* kept = kept_.data();
    const Share* shares = shares_.data();
    const Entry* posting = postings_.data() + (first == 0 ? 0 : ends[first - 1]);
    for (Index row = first; row < last; ++row) {
      std::int64_t* sums = counts[row];
      const float* weights = weights_.rows[row];
      if (overwrite) std::fill_n(sums, counts.extents[1], 0);
      for (const Entry* end = postings_.data() + ends[row]; posting < end; ++posting) {
        const auto [document, ratio] = *posting;
        const Kept place = kept[document];
        for (const Share* share = shares + place.first; share < shares + place.last; ++share) {
          sums[share->topic] += std::llrint(share->scaled_theta * weights[share->topic] * ratio);
        }
      }
    }
  });
}

}  // namespace infogeo::cpu
