// Postings are sorted by owner, and there by word, with atomics: the sums are of integers, so the order
// within a word cannot matter.
//
// A block then takes a word and up to 4,096 topics, whose counts it sums in 32 KiB of shared memory; an
// H100's multiprocessor holds 7 such blocks. A cell costs 8 bytes to be weighed, and 12 more if it has a
// count. No count passes through global memory.

#include "kernels/cuda/postings.cuh"

#include <algorithm>

#include "kernels/core/buffer.hpp"

namespace infogeo::cuda {
namespace {

using Count = unsigned long long;  // what atomicAdd takes

constexpr int posting_threads = 256;
constexpr Index postings_per_block = 16 * posting_threads;
constexpr Index most_tile_topics = 4096;
/// Lanes that take one posting's shares together.
constexpr int share_lanes = 8;
/// Rows are weighed in runs of about so many cells, which are still in the L2 cache when they are used.
constexpr Index cells_per_run = Index{1} << 22;

struct alignas(16) Entry {
  const Share* shares;
  std::uint32_t live;
  float ratio;
};

/// Each row's stretch of the entries.
struct Groups {
  Count* sizes;
  Count* ends;
  Count* taken;
  Entry* entries;
};

template <class Take>
__device__ void for_this_blocks(Index count, const Take& take) {
  const Index first = blockIdx.x * postings_per_block;
  const Index last = first + postings_per_block < count ? first + postings_per_block : count;
  for (Index i = first + threadIdx.x; i < last; i += posting_threads) take(i);
}

/// Returns the block's postings for each owner, in shared memory.
__device__ Count* count_by_owner(View<const Posting> entries, int owners) {
  auto* counts = dynamic_shared<Count>();
  for (auto owner = static_cast<int>(threadIdx.x); owner < owners; owner += posting_threads)
    counts[owner] = 0;
  __syncthreads();
  for_this_blocks(entries.size(), [&](Index i) { atomicAdd(counts + entries[i].word % owners, Count{1}); });
  __syncthreads();
  return counts;
}

__global__ void __launch_bounds__(posting_threads)
    size_routes(View<const Posting> entries, int owners, Count* sizes) {
  const Count* counts = count_by_owner(entries, owners);
  for (auto owner = static_cast<int>(threadIdx.x); owner < owners; owner += posting_threads)
    atomicAdd(sizes + owner, counts[owner]);
}

__global__ void __launch_bounds__(posting_threads)
    route_postings(View<const Posting> entries, int owners, const Count* sizes, Count* taken,
                   Posting* routed) {
  Count* next = count_by_owner(entries, owners);
  for (auto owner = static_cast<int>(threadIdx.x); owner < owners; owner += posting_threads) {
    Count place = atomicAdd(taken + owner, next[owner]);
    for (int earlier = 0; earlier < owner; ++earlier) place += sizes[earlier];
    next[owner] = place;
  }
  __syncthreads();
  for_this_blocks(entries.size(), [&](Index i) {
    Posting posting = entries[i];
    const Count place = atomicAdd(next + posting.word % owners, Count{1});
    posting.word /= owners;
    routed[place] = posting;
  });
}

__global__ void __launch_bounds__(posting_threads) size_groups(PostingSet set, Groups groups) {
  for_this_blocks(set.entries.size(),
                  [&](Index i) { atomicAdd(groups.sizes + set.entries[i].word, Count{1}); });
}

__global__ void __launch_bounds__(posting_threads)
    place_groups(View<const std::int32_t> rows, Groups groups) {
  for_this_blocks(rows.size(),
                  [&](Index i) { groups.ends[rows[i]] = atomicAdd(groups.taken, groups.sizes[rows[i]]); });
}

__global__ void __launch_bounds__(posting_threads) fill_groups(PostingSet set, Groups groups) {
  for_this_blocks(set.entries.size(), [&](Index i) {
    const Posting posting = set.entries[i];
    groups.entries[atomicAdd(groups.ends + posting.word, Count{1})] = {
        set.shares.data + posting.first_share, posting.last_share - posting.first_share, posting.ratio};
  });
}

struct RowUpdate {
  const std::int32_t* rows;
  View<const float, 2> weights;  // of those rows
  int topics;
  int tile;
  float factor;
  double gain;
  View<float, 2> mass;
  Count* sums;
};

__global__ void __launch_bounds__(posting_threads) add_groups(Groups groups, RowUpdate update) {
  const auto thread = static_cast<int>(threadIdx.x);
  const std::int32_t row = update.rows[blockIdx.x];
  const int first = static_cast<int>(blockIdx.y) * update.tile;
  const int width = min(update.tile, update.topics - first);
  auto* counts = dynamic_shared<Count>();
  for (int k = thread; k < width; k += posting_threads) counts[k] = 0;
  __syncthreads();

  const float* weights = update.weights[blockIdx.x];
  const Count end = groups.ends[row];
  for (Count i = end - groups.sizes[row] + thread / share_lanes; i < end;
       i += posting_threads / share_lanes) {
    const Entry entry = groups.entries[i];
    for (std::uint32_t a = thread % share_lanes; a < entry.live; a += share_lanes) {
      const Share share = entry.shares[a];
      if (share.topic < first || share.topic >= first + width) continue;
      const long long term = __float2ll_rn(share.scaled_theta * weights[share.topic] * entry.ratio);
      if (term != 0) atomicAdd(counts + (share.topic - first), static_cast<Count>(term));
    }
  }
  __syncthreads();

  float* mass = update.mass[row] + first;
  for (int k = thread; k < width; k += posting_threads) {
    const Count count = counts[k];
    if (count == 0 && update.factor == 1) continue;
    // Rounded by itself, as in `rescale`: a plain product could be fused with the sum.
    const float scaled = __fmul_rn(mass[k], update.factor);
    const float kept = update.factor != 1 && scaled < least_weight ? 0 : scaled;
    mass[k] = kept + static_cast<float>(update.gain * static_cast<double>(count));
    if (count != 0) atomicAdd(update.sums + first + k, count);
  }
}

class CudaPostingKernels final : public PostingKernels {
 public:
  CudaPostingKernels(Device& device, cudaStream_t stream)
      : device_(device),
        stream_(stream),
        cursors_(device),
        entries_(device),
        weights_(device),
        places_(device) {}

  void route(View<const Posting> entries, Posting* routed, View<std::int64_t> sizes) override {
    clear(sizes);
    if (entries.size() == 0) return;
    const View<Count> taken = cursors_.resize(sizes.size());
    clear(taken);
    const auto owners = static_cast<int>(sizes.size());
    auto* totals = reinterpret_cast<Count*>(sizes.data);
    LaunchShape shape = covering(entries.size());
    shape.shared_bytes = sizes.bytes();
    launch("count each owner's postings", size_routes, shape, entries, owners, totals);
    launch("route the postings", route_postings, shape, entries, owners, totals, taken.data, routed);
  }

  void add(const PostedUpdate& update) override {
    clear(update.sums);
    if (update.rows.size() == 0) return;
    const Groups groups = group_by_row(update);
    const Index topics = update.fitted.size();
    const Index length = float_row_length(topics);
    const Index tiles = ceil_div(topics, most_tile_topics);
    const Index tile = ceil_div(topics, tiles);
    const Index run = std::min(std::max<Index>(cells_per_run / length, 256), update.mass.extents[0]);
    float* memory = weights_.resize_exactly(run * (length + 1)).data;
    for (Index first = 0; first < update.rows.size(); first += run) {
      const View<const std::int32_t> rows =
          update.rows.slice(first, std::min(run, update.rows.size() - first));
      const WordWeights weights{{memory, {rows.size(), length}},
                                {memory + run * length, {rows.size()}},
                                places_.resize_exactly(update.mass.extents[0])};
      device_.topics().weigh_words(update.fitted, rows, update.weighting, weights);
      launch("add the postings", add_groups,
             {dim3(static_cast<unsigned>(rows.size()), static_cast<unsigned>(tiles)), posting_threads,
              tile * sizeof(Count), stream_},
             groups,
             RowUpdate{rows.data, weights.rows, static_cast<int>(topics), static_cast<int>(tile),
                       static_cast<float>(update.factor), update.gain, update.mass,
                       reinterpret_cast<Count*>(update.sums.data)});
    }
  }

 private:
  LaunchShape covering(Index items) const {
    return {static_cast<unsigned>(ceil_div(items, postings_per_block)), posting_threads, 0, stream_};
  }

  template <class T>
  void clear(View<T> values) {
    check(cudaMemsetAsync(values.data, 0, values.bytes(), stream_), "clear a buffer");
  }

  Groups group_by_row(const PostedUpdate& update) {
    Index postings = 0;
    for (const PostingSet& set : update.sets) postings += set.entries.size();
    const Index rows = update.mass.extents[0];
    const View<Count> cursors = cursors_.resize(2 * rows + 1);
    clear(cursors);
    const Groups groups{cursors.data, cursors.data + rows, cursors.data + 2 * rows,
                        entries_.resize(postings).data};
    const auto for_each_set = [&](const char* action, void (*kernel)(PostingSet, Groups)) {
      for (const PostingSet& set : update.sets) {
        if (set.entries.size() > 0) launch(action, kernel, covering(set.entries.size()), set, groups);
      }
    };
    for_each_set("count each word's postings", size_groups);
    launch("place each word's postings", place_groups, covering(update.rows.size()), update.rows, groups);
    for_each_set("group the postings by word", fill_groups);
    return groups;
  }

  Device& device_;
  cudaStream_t stream_;
  Buffer<Count> cursors_;
  Buffer<Entry> entries_;
  Buffer<float> weights_;  // a run's rows, then their log scales
  Buffer<std::int32_t> places_;
};

}  // namespace

std::unique_ptr<PostingKernels> open_posting_kernels(Device& device, cudaStream_t stream) {
  return std::make_unique<CudaPostingKernels>(device, stream);
}

}  // namespace infogeo::cuda
