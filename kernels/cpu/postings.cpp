// A thread takes a word: its weights and counts stay in the first cache, and its mass passes through once.

#include "kernels/cpu/postings.hpp"

#include <atomic>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "kernels/core/parallel.hpp"
#include "kernels/core/prefetch.hpp"
#include "kernels/cpu/word_weigher.hpp"

namespace infogeo::cpu {
namespace {

class CpuPostingKernels final : public PostingKernels {
 public:
  CpuPostingKernels(int threads, const TopicSimd& simd) : threads_(threads), simd_(simd), workers_(threads) {}

  void route(const PostingSet& set, Posting* routed, Share* routed_shares,
             View<std::int64_t> sizes) override {
    const auto owners = static_cast<std::int32_t>(sizes.size());
    const std::span entries(set.entries.data, set.entries.size());
    const auto shares_of = [&](const Posting& posting) {
      return routed_shares != nullptr ? posting.last_share - posting.first_share : 0;
    };
    std::vector<RouteSize> counted(owners);
    for (const Posting& posting : entries) {
      ++counted[posting.word % owners].postings;
      counted[posting.word % owners].shares += shares_of(posting);
    }
    std::vector<RouteSize> starts(owners + 1);
    for (std::int32_t owner = 0; owner < owners; ++owner) {
      sizes[owner] = std::bit_cast<std::int64_t>(counted[owner]);
      starts[owner + 1] = {starts[owner].postings + counted[owner].postings,
                           starts[owner].shares + counted[owner].shares};
    }
    std::vector<RouteSize> next = starts;
    for (const Posting& posting : entries) {
      const std::int32_t owner = posting.word % owners;
      Posting& placed = routed[next[owner].postings++] = posting;
      placed.word /= owners;
      if (routed_shares == nullptr) continue;
      std::copy_n(set.shares.data + posting.first_share, shares_of(posting),
                  routed_shares + next[owner].shares);
      placed.first_share = next[owner].shares - starts[owner].shares;
      placed.last_share = placed.first_share + shares_of(posting);
      next[owner].shares += shares_of(posting);
    }
  }

  void add(const PostedUpdate& update) override {
    group_by_row(update);
    const WordWeigher weigher(update.fitted, update.weighting.value_or(WordWeighting{}), simd_, normalisers_);
    const Index length = update.mass.extents[1];
    for (Worker& worker : workers_) {
      std::fill_n(worker.counts.reserve(length), length, 0);
      std::fill_n(worker.sums.reserve(length), length, 0);
      std::fill_n(worker.weights.reserve(length), length, 1.0F);
    }
    parallel_for(threads_, update.rows.size(), 16, [&](Index first, Index last, int thread) {
      for (Index i = first; i < last; ++i) {
        if (i + 1 < last) prefetch(update.fitted.mass[update.rows[i + 1]], std::min<Index>(length, 256));
        if (update.weighting) weigher.weigh(update.rows[i], workers_[thread].weights.data());
        update_row(update.rows[i], update, workers_[thread]);
      }
    });
    std::fill_n(update.sums.data, update.sums.size(), 0);
    for (const Worker& worker : workers_) {
      for (Index k = 0; k < update.sums.size(); ++k) update.sums[k] += worker.sums.data()[k];
    }
  }

 private:
  struct Entry {
    const Share* shares;
    std::uint32_t live;
    float ratio;
  };
  struct alignas(64) Worker {
    Scratch<float> weights;
    Scratch<std::int64_t> counts;  // 0 between rows
    Scratch<std::int64_t> sums;
  };

  /// A counting sort, after which row r has the entries from starts_[r] to starts_[r + 1].
  void group_by_row(const PostedUpdate& update) {
    const auto for_each_posting = [&](const auto& take) {
      for (const PostingSet& set : update.sets) {
        parallel_for(threads_, set.entries.size(), 16384, [&](Index first, Index last, int /*thread*/) {
          for (Index i = first; i < last; ++i) take(set.entries[i], set.shares.data);
        });
      }
    };
    const auto move_start = [this](Index row, Index by) {
      if (threads_ == 1) return starts_[row] += by;
      return std::atomic_ref(starts_[row]).fetch_add(by, std::memory_order_relaxed) + by;
    };
    starts_.assign(update.mass.extents[0] + 1, 0);
    for_each_posting([&](const Posting& posting, const Share* /*shares*/) { move_start(posting.word, 1); });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    Entry* entries = entries_.reserve(starts_.back());
    for_each_posting([&](const Posting& posting, const Share* shares) {
      entries[move_start(posting.word, -1)] = {shares + posting.first_share,
                                               posting.last_share - posting.first_share, posting.ratio};
    });
  }

  void update_row(Index row, const PostedUpdate& update, Worker& worker) const {
    const std::span<const Entry> entries(entries_.data() + starts_[row], entries_.data() + starts_[row + 1]);
    const float* weights = worker.weights.data();
    std::int64_t* counts = worker.counts.data();
    std::int64_t* sums = worker.sums.data();
    Index terms = 0;
    for (const Entry& entry : entries) {
      for (const auto [topic, scaled_theta] : std::span(entry.shares, entry.live))
        counts[topic] += std::llrint(scaled_theta * weights[topic] * entry.ratio);
      terms += entry.live;
    }

    float* mass = update.mass[row];
    if (update.factor != 1) simd_.rescale(mass, update.mass.extents[1], static_cast<float>(update.factor));
    if (const Index length = update.sums.size(); 8 * terms >= length) {
      simd_.add_count_row(counts, length, update.gain, mass, sums);
      std::fill_n(counts, length, 0);
      return;
    }
    for (const Entry& entry : entries) {  // most words are in a few documents, and so in a few topics
      for (const Share& share : std::span(entry.shares, entry.live)) {
        const std::int64_t count = std::exchange(counts[share.topic], 0);
        mass[share.topic] += static_cast<float>(static_cast<double>(count) * update.gain);
        sums[share.topic] += count;
      }
    }
  }

  int threads_;
  TopicSimd simd_;
  std::vector<Worker> workers_;
  std::vector<Index> starts_;
  Scratch<Entry> entries_;
  Scratch<float> normalisers_;
};

}  // namespace

std::unique_ptr<PostingKernels> open_posting_kernels(int threads, const TopicSimd& simd) {
  return std::make_unique<CpuPostingKernels>(threads, simd);
}

}  // namespace infogeo::cpu
