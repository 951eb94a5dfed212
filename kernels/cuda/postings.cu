// Postings are sorted by owner, and there by word, with atomics: the sums are of integers, so the order
// within a word cannot matter.
//
// A block then takes a word and up to 4,096 topics, whose counts it sums in 32 KiB of shared memory; an
// H100's multiprocessor holds 7 such blocks. A cell costs 8 bytes to be weighed, and 12 more if it has a
// count. No count passes through global memory.
//
// An owner's update is one graph, whose kernels find the numbers of rows and postings in the device's memory.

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

  bool operator==(const Groups&) const = default;
};

template <class Take>
__device__ void for_this_blocks(Index count, const Take& take) {
  const Index first = blockIdx.x * postings_per_block;
  const Index last = first + postings_per_block < count ? first + postings_per_block : count;
  for (Index i = first + threadIdx.x; i < last; i += posting_threads) take(i);
}

struct Route {
  PostingSet set;
  int owners;
  Posting* routed;
  Share* routed_shares;
  Count* sizes;
  Count* taken;

  /// A RouteSize.
  __device__ Count size_of(const Posting& posting) const {
    return 1 + (routed_shares != nullptr ? Count{posting.last_share - posting.first_share} << 32U : 0);
  }
};

/// Returns the block's sizes for each owner, in shared memory.
__device__ Count* count_by_owner(const Route& route) {
  auto* counts = dynamic_shared<Count>();
  for (auto owner = static_cast<int>(threadIdx.x); owner < route.owners; owner += posting_threads)
    counts[owner] = 0;
  __syncthreads();
  for_this_blocks(route.set.entries.size(), [&](Index i) {
    const Posting posting = route.set.entries[i];
    atomicAdd(counts + posting.word % route.owners, route.size_of(posting));
  });
  __syncthreads();
  return counts;
}

__global__ void __launch_bounds__(posting_threads) size_routes(const Route route) {
  const Count* counts = count_by_owner(route);
  for (auto owner = static_cast<int>(threadIdx.x); owner < route.owners; owner += posting_threads)
    atomicAdd(route.sizes + owner, counts[owner]);
}

__global__ void __launch_bounds__(posting_threads) route_postings(const Route route) {
  Count* next = count_by_owner(route);
  Count* starts = next + route.owners;
  for (auto owner = static_cast<int>(threadIdx.x); owner < route.owners; owner += posting_threads) {
    Count start = 0;
    for (int earlier = 0; earlier < owner; ++earlier) start += route.sizes[earlier];
    starts[owner] = start;
    next[owner] = start + atomicAdd(route.taken + owner, next[owner]);
  }
  __syncthreads();
  for_this_blocks(route.set.entries.size(), [&](Index i) {
    Posting posting = route.set.entries[i];
    const int owner = posting.word % route.owners;
    const Count place = atomicAdd(next + owner, route.size_of(posting));
    posting.word /= route.owners;
    if (route.routed_shares != nullptr) {
      const std::uint32_t live = posting.last_share - posting.first_share;
      for (std::uint32_t a = 0; a < live; ++a)
        route.routed_shares[(place >> 32U) + a] = route.set.shares[posting.first_share + a];
      posting.first_share = static_cast<std::uint32_t>((place - starts[owner]) >> 32U);
      posting.last_share = posting.first_share + live;
    }
    route.routed[static_cast<std::uint32_t>(place)] = posting;
  });
}

/// A PostedUpdate in the device's memory, without the step's numbers.
struct UpdateCall {
  View<const PostingSet> sets;
  Groups groups;
  WeighCall run;  // its words are the rows
  bool is_weighted;
  Index runs;
  int tile;
  View<float, 2> mass;
  View<std::int64_t> sums;

  bool operator==(const UpdateCall&) const = default;
};
using Numbers = Varying<RowNumbers>;

template <class Take>
__device__ void for_each_posting(View<const PostingSet> sets, const Take& take) {
  for (Index s = 0; s < sets.size(); ++s) {
    const PostingSet set = sets[s];
    for (Index i = global_thread(); i < set.entries.size(); i += all_threads())
      take(set.entries[i], set.shares.data);
  }
}

__global__ void __launch_bounds__(row_threads) size_groups(View<const PostingSet> sets, Groups groups) {
  for_each_posting(sets, [&](const Posting& posting, const Share* /*shares*/) {
    atomicAdd(groups.sizes + posting.word, Count{1});
  });
}

__global__ void __launch_bounds__(row_threads)
    place_groups(const std::int32_t* rows, Groups groups, const Numbers numbers) {
  const Index count = numbers.get().rows;
  for (Index i = global_thread(); i < count; i += all_threads())
    groups.ends[rows[i]] = atomicAdd(groups.taken, groups.sizes[rows[i]]);
}

__global__ void __launch_bounds__(row_threads) fill_groups(View<const PostingSet> sets, Groups groups) {
  for_each_posting(sets, [&](const Posting posting, const Share* shares) {
    groups.entries[atomicAdd(groups.ends + posting.word, Count{1})] = {
        shares + posting.first_share, posting.last_share - posting.first_share, posting.ratio};
  });
}

__global__ void __launch_bounds__(posting_threads)
    add_groups(const UpdateCall update, const Numbers varying) {
  const RowNumbers numbers = varying.get();
  if (update.run.first + blockIdx.x >= numbers.rows) return;
  const Groups& groups = update.groups;
  const auto factor = static_cast<float>(numbers.factor);
  const auto thread = static_cast<int>(threadIdx.x);
  const std::int32_t row = update.run.words[update.run.first + blockIdx.x];
  const int first = static_cast<int>(blockIdx.y) * update.tile;
  const int width = min(update.tile, static_cast<int>(update.run.topics.size()) - first);
  auto* counts = dynamic_shared<Count>();
  for (int k = thread; k < width; k += posting_threads) counts[k] = 0;
  __syncthreads();

  const float* weights = update.run.weights.rows[blockIdx.x];
  const Count end = groups.ends[row];
  for (Count i = end - groups.sizes[row] + thread / share_lanes; i < end;
       i += posting_threads / share_lanes) {
    const Entry entry = groups.entries[i];
    for (std::uint32_t a = thread % share_lanes; a < entry.live; a += share_lanes) {
      const Share share = entry.shares[a];
      if (share.topic < first || share.topic >= first + width) continue;
      const float weight = update.is_weighted ? weights[share.topic] : 1;
      const long long term = __float2ll_rn(share.scaled_theta * weight * entry.ratio);
      if (term != 0) atomicAdd(counts + (share.topic - first), static_cast<Count>(term));
    }
  }
  __syncthreads();

  float* mass = update.mass[row] + first;
  for (int k = thread; k < width; k += posting_threads) {
    const Count count = counts[k];
    if (count == 0 && factor == 1) continue;
    // Rounded by itself, as in `rescale`: a plain product could be fused with the sum.
    const float scaled = __fmul_rn(mass[k], factor);
    const float kept = factor != 1 && scaled < least_weight ? 0 : scaled;
    mass[k] = kept + static_cast<float>(numbers.gain * static_cast<double>(count));
    if (count != 0) atomicAdd(reinterpret_cast<Count*>(update.sums.data) + first + k, count);
  }
}

class CudaPostingKernels final : public PostingKernels {
 public:
  CudaPostingKernels(Device& device, const RowGrid& grid)
      : grid_(grid),
        taken_(device),
        sets_(device),
        cursors_(device),
        entries_(device),
        normalisers_(device),
        weights_(device),
        places_(device),
        steps_(device, grid.stream,
               [this](const UpdateCall& call, const Numbers& numbers) { enqueue(call, numbers); }) {}

  void route(const PostingSet& set, Posting* routed, Share* routed_shares,
             View<std::int64_t> sizes) override {
    clear(sizes);
    if (set.entries.size() == 0) return;
    clear(taken_.resize(sizes.size()));
    const Route route{set,           static_cast<int>(sizes.size()),       routed,
                      routed_shares, reinterpret_cast<Count*>(sizes.data), taken_.view().data};
    const LaunchShape shape{static_cast<unsigned>(ceil_div(set.entries.size(), postings_per_block)),
                            posting_threads, 2 * sizes.bytes(), grid_.stream};
    launch("count each owner's postings", size_routes, shape, route);
    launch("route the postings", route_postings, shape, route);
  }

  void add(const PostedUpdate& update) override {
    if (update.rows.size() == 0) return clear(update.sums);
    Index postings = 0;
    for (const PostingSet& set : update.sets) postings += set.entries.size();
    std::copy_n(update.sets.begin(), update.sets.size(), sets_.stage(std::ssize(update.sets)).begin());
    const Index rows = update.mass.extents[0];
    Count* cursors = cursors_.resize_exactly(2 * rows + 1).data;

    const Index topics = update.fitted.size();
    const Index length = update.weighting ? float_row_length(topics) : 0;
    const Index run = update.weighting ? std::min(std::max<Index>(cells_per_run / length, 256), rows) : rows;
    float* memory = weights_.resize_exactly(run * (length + 1)).data;
    WeighCall weigh{update.fitted,
                    normalisers_.resize(topics).data,
                    update.rows.data,
                    update.weighting.value_or(WordWeighting{}),
                    {{memory, {run, length}}, {memory + run * length, {run}}, places_.resize_exactly(rows)}};
    weigh.topics.decay = weigh.topics.eta = 0;
    const UpdateCall call{sets_.send(),
                          {cursors, cursors + rows, cursors + 2 * rows, entries_.resize(postings).data},
                          weigh,
                          update.weighting.has_value(),
                          ceil_div(update.rows.size(), run),
                          static_cast<int>(ceil_div(topics, ceil_div(topics, most_tile_topics))),
                          update.mass,
                          update.sums};
    steps_.hold([&] {
      steps_.submit(call,
                    {update.rows.size(), update.fitted.decay, update.fitted.eta, update.gain, update.factor});
    });
  }

 private:
  void enqueue(UpdateCall call, const Numbers& numbers) {
    const Index rows = call.mass.extents[0];
    clear(call.sums);
    clear(View<Count>{call.groups.sizes, {2 * rows + 1}});
    const LaunchShape whole_gpu = grid_.covering(grid_.most_blocks * row_threads);
    launch("count each word's postings", size_groups, whole_gpu, call.sets, call.groups);
    launch("place each word's postings", place_groups, grid_.covering(rows), call.run.words, call.groups,
           numbers);
    launch("group the postings by word", fill_groups, whole_gpu, call.sets, call.groups);

    if (call.is_weighted) normalise_topics(call.run, numbers, grid_);
    const Index run = call.run.weights.rows.extents[0];
    const dim3 blocks(static_cast<unsigned>(run),
                      static_cast<unsigned>(ceil_div(call.run.topics.size(), call.tile)));
    for (; call.run.first < call.runs * run; call.run.first += run) {
      if (call.is_weighted) weigh_rows(call.run, numbers, grid_);
      launch("add the postings", add_groups,
             {blocks, posting_threads, call.tile * sizeof(Count), grid_.stream}, call, numbers);
    }
  }

  template <class T>
  void clear(View<T> values) const {
    check(cudaMemsetAsync(values.data, 0, values.bytes(), grid_.stream), "clear a buffer");
  }

  RowGrid grid_;
  Buffer<Count> taken_;
  Upload<PostingSet> sets_;
  Buffer<Count> cursors_;
  Buffer<Entry> entries_;
  Buffer<ExpDigamma> normalisers_;
  Buffer<float> weights_;  // a run's rows, then their log scales
  Buffer<std::int32_t> places_;
  StepQueue<UpdateCall, RowNumbers> steps_;
};

}  // namespace

std::unique_ptr<PostingKernels> open_posting_kernels(Device& device, const RowGrid& grid) {
  return std::make_unique<CudaPostingKernels>(device, grid);
}

}  // namespace infogeo::cuda
