#include "kernels/cpu/stick_counter.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "kernels/core/parallel.hpp"

namespace infogeo::cpu {

void StickCounter::start_round(const Documents& documents, Index first, Index sticks) {
  const Index most_floats = Index{threads_} << 20;
  const auto floats_of = [&](Index d) {
    return sticks * share_column_length(documents.offsets[d + 1] - documents.offsets[d]);
  };
  Index last = first;
  Index floats = 0;
  while (last < documents.size() && floats < most_floats) floats += floats_of(last++);
  float* next = shares_.reserve(floats);
  round_.resize(last - first);
  for (Index d = first; d < last; next += floats_of(d++)) round_[d - first].shares = next;
}

void StickCounter::add_rows(const Documents& documents, Index first, const WordWeights& weights,
                            const ExpectedCounts& counts, Index part) const {
  for (Index d = first; d < first + std::ssize(round_); ++d) {
    const BrokenSticks& sticks = round_[d - first];
    const Index entries = documents.offsets[d + 1] - documents.offsets[d];
    const Index length = share_column_length(entries);
    const std::int32_t* words = documents.words.data + documents.offsets[d];
    for (Index v = 0; v < entries; ++v) {
      // A hash spreads the frequent words, which often have neighbouring ids.
      const std::uint64_t hash = static_cast<std::uint32_t>(words[v] * 0x9E3779B1U);
      if (static_cast<Index>(hash * threads_ >> 32) != part) continue;
      std::int64_t* sums = counts.rows[weights.row_of_word[words[v]]];
      for (Index c = 0; c < sticks.count; ++c)
        sums[sticks.topics[c]] += std::llrint(sticks.shares[c * length + v] * counts.scale);
    }
  }
}

void StickCounter::post(const Documents& documents, Index d, const BrokenSticks& sticks,
                        const ExpectedCounts& counts) {
  const Postings& postings = counts.postings;
  const Index entries = documents.offsets[d + 1] - documents.offsets[d];
  const Index length = share_column_length(entries);
  std::uint32_t next =
      std::atomic_ref(*postings.shares_used)
          .fetch_add(static_cast<std::uint32_t>(entries * sticks.count), std::memory_order_relaxed);
  for (Index v = 0, entry = documents.offsets[d]; v < entries; ++v, ++entry) {
    postings.entries[entry] = {documents.words[entry], 1, next,
                               next + static_cast<std::uint32_t>(sticks.count)};
    for (Index c = 0; c < sticks.count; ++c)
      postings.shares[next++] = {sticks.topics[c], sticks.shares[c * length + v] * counts.scale};
  }
}

void StickCounter::count(const Documents& documents, const WordWeights& weights, const StickFit& fit,
                         const ExpectedCounts& counts, View<std::int64_t> uses) {
  parallel_for(threads_, counts.rows.size(), 16384, [&](Index first, Index last, int /*thread*/) {
    std::fill(counts.rows.data + first, counts.rows.data + last, 0);
  });
  std::fill_n(uses.data, uses.size(), 0);
  *counts.log_likelihood = 0;
  const bool posts = counts.postings.shares_used != nullptr;
  if (posts && !counts.postings.follows_others) *counts.postings.shares_used = 0;
  for (Index start = 0; start < documents.size(); start += std::ssize(round_)) {
    start_round(documents, start, fit.sticks);
    parallel_for(threads_, std::ssize(round_), 4, [&](Index first, Index last, int thread) {
      for (Index d = first; d < last; ++d) {
        simd_.break_sticks(documents, start + d, weights, fit, scratches_[thread], round_[d]);
        if (posts) post(documents, start + d, round_[d], counts);
      }
    });
    parallel_for(threads_, posts ? 0 : threads_, 1, [&](Index first, Index last, int /*thread*/) {
      for (Index part = first; part < last; ++part) add_rows(documents, start, weights, counts, part);
    });
    for (const BrokenSticks& sticks : round_) {
      for (Index c = 0; c < sticks.count; ++c)
        uses[sticks.topics[c]] += std::llrint(sticks.uses[c] * use_scale);
      *counts.log_likelihood += std::llrint(sticks.log_likelihood * (counts.scale / worst_log_likelihood));
    }
  }
}

}  // namespace infogeo::cpu
