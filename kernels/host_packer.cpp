#include <algorithm>
#include <atomic>
#include <numeric>

#include "kernels/core/parallel.hpp"
#include "kernels/core/prefetch.hpp"
#include "kernels/documents.hpp"

namespace infogeo {
namespace {

/// Threads may share `marks`.
void mark_words(std::span<const std::int32_t> words, std::span<std::uint64_t> marks) {
  for (const std::uint32_t word : words) {
    const std::atomic_ref<std::uint64_t> bits(marks[word / 64]);
    const std::uint64_t bit = std::uint64_t{1} << (word % 64);
    // Most words are marked already, and a read leaves the cache line shared.
    if ((bits.load(std::memory_order_relaxed) & bit) == 0) bits.fetch_or(bit, std::memory_order_relaxed);
  }
}

}  // namespace

PackedBatch HostPacker::pack(std::span<const Document> documents) {
  const std::span<Index> offsets = offset_upload_.stage(std::ssize(documents) + 1);
  offsets[0] = 0;
  for (std::size_t d = 0; d < documents.size(); ++d) offsets[d + 1] = offsets[d] + documents[d].size();
  std::int32_t* words = word_upload_.stage(offsets.back()).data();
  std::int32_t* counts = count_upload_.stage(offsets.back()).data();

  std::ranges::fill(marks_, 0);
  const Index head = head_of_batch(std::ssize(documents));
  head_marks_.assign(head > 0 ? marks_.size() : 0, 0);
  std::atomic<Index> tokens = 0;
  parallel_for(threads_, std::ssize(documents), 128, [&](Index first, Index last, int /*thread*/) {
    for (Index d = first; d < last; ++d) {
      if (const Index ahead = d + 4; ahead < last) {
        prefetch(documents[ahead].words.data(), std::min<Index>(documents[ahead].size(), 128));
        prefetch(documents[ahead].counts.data(), std::min<Index>(documents[ahead].size(), 128));
      }
      std::copy_n(documents[d].words.data(), documents[d].size(), words + offsets[d]);
      std::copy_n(documents[d].counts.data(), documents[d].size(), counts + offsets[d]);
      mark_words(documents[d].words, d < head ? head_marks_ : marks_);
    }
    tokens += std::accumulate(counts + offsets[first], counts + offsets[last], Index{0});
  });
  std::ranges::transform(head_marks_, marks_, marks_.begin(), std::bit_or());

  return {{offset_upload_.send(), word_upload_.send(), count_upload_.send(), offsets.data()},
          tokens,
          marks_,
          head_marks_};
}

}  // namespace infogeo
