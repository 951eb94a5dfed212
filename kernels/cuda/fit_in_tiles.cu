// The fused E-step for long documents and for large K. A block of 256 threads fits one document after
// another, the longest first. It sweeps the rows of weights while many topics are live (row_sweep.cuh), then
// gathers the live weights once and finishes on those (column_sweep.cuh). What does not fit in 84 KiB of
// shared memory overflows into up to 2 MiB of global memory. If that is too little as well, each iteration
// sweeps the rows or, with under an eighth of the topics live, gathers them tile by tile.
//
// The rows are summed in tiles of words that depend on the document's length alone. So the first sweeps of
// the longest documents can be split over blocks, a launch for each sweep, and the bits are those that one
// block gives.
//
// A block has 97 KiB of shared memory and 128 registers a thread. An H100's multiprocessor holds two, with
// 64 KiB of loads in flight.

#include <algorithm>
#include <bit>

#include "kernels/cuda/column_sweep.cuh"
#include "kernels/cuda/row_sweep.cuh"

namespace infogeo::cuda {
namespace {

constexpr int tiled_threads = RowSweep::threads;
constexpr int tiled_blocks = 2;  // on a multiprocessor

constexpr int least_row_tile = 512;
constexpr int most_row_tiles = 16;
constexpr int most_split_documents = 64;
constexpr int column_tile = 1024;

struct TiledShared {
  static constexpr int cell_quads = 5376;
  static constexpr int most_topics = 512;

  union {
    RowSweep::Shared rows;
    float4 cells[cell_quads];
  };
  float4 ratios[column_tile / 4];
  LiveTopic topics[most_topics];
};
static_assert(sizeof(TiledShared) <= 98 << 10, "the smallest cards give a block 99 KiB");

/// What a split document keeps between launches.
struct alignas(16) SplitState {
  FitProgress progress;
  int tiles_swept;
};

/// A block has a slot of each array. The document at place p of the queue is split in slot p, and block p
/// then finishes it.
struct TiledScratch {
  View<LiveTopic, 2> topics;
  View<float, 2> thetas;
  View<float4, 2> overflow;
  View<float, 2> gains;     // a row for each block, or for each tile of the split documents
  View<SplitState> splits;  // for the first slots
};

/// The launches are numbered. The first starts the split documents, the next ones take a sweep of them each,
/// and the last finishes all documents.
struct TiledLaunch {
  int number;
  bool is_last;
};

constexpr int row_tiles(int entries) { return std::clamp(entries / least_row_tile, 1, +most_row_tiles); }

template <int depth>
class TiledFit {
 public:
  __device__ TiledFit(const FitRun& run, const TiledScratch& scratch, int d, int slot)
      : fit_(Fit::of(run.task, d, run.states, scratch.topics[slot])),
        all_states_(run.states),
        scratch_(scratch),
        slot_(slot) {}

  /// One code path serves whole and split documents, so that the compiler cannot round them differently.
  __device__ __forceinline__ void run(TiledLaunch launch, bool is_split, int tile) {
    FitProgress& progress = fit_.progress;
    bool has_theta = is_split && launch.number > 0;
    if (has_theta) {
      progress = scratch_.splits[slot_].progress;
      if (!launch.is_last && (progress.is_done || is_narrow())) return;
    } else {
      start();
    }
    bool is_gathered = false;
    for (;; has_theta = false) {
      const int live_before = progress.live;
      if (!has_theta && !progress.is_done) fit_.update_theta(is_narrow() ? nullptr : scratch_.thetas[slot_]);
      if (!has_theta && !launch.is_last) {
        if (threadIdx.x == 0) scratch_.splits[slot_] = {progress, 0};
        return;
      }
      if (progress.is_done) break;
      if (launch.is_last) move_topics_near();
      if (is_narrow()) {
        is_gathered = sweep_columns(is_gathered, progress.live < live_before);
      } else {
        if (!sweep_rows(launch.is_last, tile)) return;
        // These change nothing that is used, and free two registers during the sweep.
        is_gathered = false;
        tile = 0;
      }
      fit_.update_gamma();
    }
    const TiledColumns columns = columns_of(fit_.entries);
    fit_.finish(
        [&](int a, int i) { return is_gathered ? columns.column(a)[i / 4] : fit_.weights_in_table(a, i); });
  }

 private:
  using Fit = LiveFit<RowSweep::warps>;
  using TiledColumns = Columns<RowSweep::warps, depth, true>;

  struct Parked {
    FitProgress progress;
    LiveTopic* topics;
    int d;
    int entries;
    int slot;
    int tile;
    int swept;  // entries of the tile
  };

  __device__ static TiledShared& shared() { return *dynamic_shared<TiledShared>(); }
  __device__ int all_topics() const { return static_cast<int>(fit_.task.fit.alpha.size()); }
  __device__ int overflow_quads() const { return static_cast<int>(scratch_.overflow.extents[1]); }

  __device__ int tile_start(int tile) const {
    return min(fit_.entries, tile * ((fit_.entries - 1) / row_tiles(fit_.entries) + 1));
  }

  __device__ __forceinline__ void start() {
    fit_.load_entries();
    const float share = fit_.progress.tokens / static_cast<float>(all_topics());
    float largest = 0;
    for (int k = Fit::thread(); k < scratch_.thetas.extents[1]; k += tiled_threads) {
      if (k < all_topics()) {
        const float gamma = fit_.task.fit.alpha[k] + share;
        fit_.topics[k] = {gamma, 0, 0, static_cast<std::uint16_t>(k), 0};
        largest = fmaxf(largest, gamma);
      } else {
        scratch_.thetas[slot_][k] = 0;
      }
    }
    fit_.progress.largest_gamma = block_sum_and_max<RowSweep::warps>({0, largest}).max;
    fit_.progress.live = all_topics();
  }

  __device__ __forceinline__ void move_topics_near() {
    if (fit_.topics == shared().topics || fit_.progress.live > TiledShared::most_topics) return;
    for (int a = Fit::thread(); a < fit_.progress.live; a += tiled_threads)
      shared().topics[a] = fit_.topics[a];
    fit_.topics = shared().topics;
    __syncthreads();
  }

  __device__ __forceinline__ TiledColumns columns_of(int entries) const {
    const int stride = column_quads(entries);
    return {shared().ratios, shared().cells, stride, scratch_.overflow[slot_],
            TiledShared::cell_quads / stride};
  }

  __device__ __forceinline__ bool columns_fit() const {
    const int stride = column_quads(fit_.entries);
    return fit_.progress.live <= TiledShared::cell_quads / stride + overflow_quads() / stride;
  }

  /// Whether columns cost less than rows. Once true it stays true, since topics only drop out.
  __device__ __forceinline__ bool is_narrow() const {
    const int live = fit_.progress.live;
    const bool is_near =
        live <= TiledShared::most_topics && live <= TiledShared::cell_quads / column_quads(fit_.entries);
    return is_near || (4 * live <= all_topics() && columns_fit()) || 8 * live <= all_topics();
  }

  /// Returns whether the columns now hold the whole document.
  __device__ __forceinline__ bool sweep_columns(bool is_gathered, bool have_dropped) const {
    const bool fits = columns_fit();
    // The overflow alone has 16 quads or more for each of K / 8 topics.
    const int held = fits ? fit_.entries : min(column_tile, 4 * (overflow_quads() / fit_.progress.live - 1));
    const TiledColumns columns = columns_of(held);
    const int step = fits ? column_tile : held;
    for (int first = 0; first < fit_.entries; first += step) {
      const int count = min(step, fit_.entries - first);
      if (!fits || (!is_gathered && first == 0)) columns.gather(fit_, first, fits ? held : count);
      columns.sweep(fit_, first, count, fits ? first / 4 : 0, is_gathered && have_dropped);
    }
    return fits;
  }

  /// Over all tiles, or over `own_tile`. Returns whether this block has the whole sums: of a split document's
  /// blocks, the last to arrive has.
  __device__ __forceinline__ bool sweep_rows(bool is_whole, int own_tile) {
    // The sweep needs nearly all registers, so what it does not use waits in shared memory.
    __shared__ Parked parked;
    for (int tile = own_tile, swept = 0; fit_.entries > 0;) {
      if (threadIdx.x == 0) parked = {fit_.progress, fit_.topics, fit_.d, fit_.entries, slot_, tile, swept};
      float* gains = scratch_.gains[is_whole ? slot_ : slot_ * most_row_tiles + tile];
      const int first = tile_start(tile) + swept;
      const int count = min(tile_start(tile + 1) - first, +RowSweep::most_entries);
      RowSweep(fit_.task.weights.rows, shared().rows)
          .run({fit_.states + first, scratch_.thetas[slot_], gains, count, swept});
      fit_.progress = parked.progress;
      fit_.topics = parked.topics;
      fit_.d = parked.d;
      fit_.states = all_states_ + fit_.task.documents.offsets[fit_.d];
      fit_.entries = parked.entries;
      slot_ = parked.slot;
      tile = parked.tile;
      swept = parked.swept + RowSweep::most_entries;
      __syncthreads();
      if (tile_start(tile) + swept < tile_start(tile + 1)) continue;

      const int tiles = row_tiles(fit_.entries);
      if (!is_whole && !is_last_to_arrive(tiles)) return false;
      add_tile_gains(is_whole ? slot_ : slot_ * most_row_tiles, is_whole ? 1 : tiles);
      if (!is_whole || ++tile == tiles) break;
      swept = 0;
    }
    return true;
  }

  __device__ __forceinline__ bool is_last_to_arrive(int tiles) const {
    __threadfence();
    __syncthreads();
    const bool is_last = threadIdx.x == 0 && atomicAdd(&scratch_.splits[slot_].tiles_swept, 1) == tiles - 1;
    __threadfence();
    return __syncthreads_or(is_last) != 0;
  }

  /// Reads past the L1 cache, which does not see what other blocks have stored.
  __device__ __forceinline__ void add_tile_gains(int first_row, int rows) const {
    for (int a = Fit::thread(); a < fit_.progress.live; a += tiled_threads) {
      LiveTopic& live = fit_.topics[a];
      float gain = live.gain;
      for (int row = first_row; row < first_row + rows; ++row)
        gain += __ldcg(scratch_.gains[row] + live.topic);
      live.gain = gain;
    }
    __syncthreads();
  }

  Fit fit_;
  EntryState* all_states_;
  const TiledScratch& scratch_;
  int slot_;
};

/// A job is a document in the first and the last launch, and a tile of one in those between.
template <int depth>
__global__ void __launch_bounds__(tiled_threads, tiled_blocks)
    fit_in_tiles_kernel(const FitRun run, const TiledScratch scratch, const TiledLaunch launch) {
  __shared__ int next_job;
  const int jobs_of_document = launch.number == 0 || launch.is_last ? 1 : most_row_tiles;
  for (auto job = static_cast<int>(blockIdx.x);; job = next_job) {
    const int place = job / jobs_of_document;
    const int tile = job % jobs_of_document;
    const int d = run.queues.tiled_document(place);
    if (d < 0) return;
    const int tiles = row_tiles(run.task.entries_of(d));
    const bool is_split = place < scratch.splits.size() && tiles > 1;
    if (!is_split && !launch.is_last) return;  // nor is any later one
    if (tile < tiles) {
      TiledFit<depth>(run, scratch, d, launch.is_last ? static_cast<int>(blockIdx.x) : place)
          .run(launch, is_split, tile);
    }
    __syncthreads();
    if (threadIdx.x == 0)
      next_job = static_cast<int>(gridDim.x) + atomicAdd(run.queues.counters->jobs_taken + launch.number, 1);
    __syncthreads();
  }
}

/// The arrays without their memory, which grows with K and the slots and not with the batch.
TiledScratch shape_scratch(const FitTask& task, Index slots) {
  const Index topics = task.fit.alpha.size();
  const Index row_length = task.weights.rows.extents[1];
  const Index splits = std::min<Index>(slots, most_split_documents);
  const Index overflow_quads = std::min<Index>(128 * topics, 1 << 17);
  return {{nullptr, {slots, topics}},
          {nullptr, {slots, row_length}},
          {nullptr, {slots, overflow_quads}},
          {nullptr, {std::max(slots, splits * most_row_tiles), row_length}},
          {nullptr, {splits}}};
}

/// In the order in which they are cut from one buffer.
auto with_arrays(TiledScratch& scratch, const auto& take) {
  return take(scratch.overflow, scratch.thetas, scratch.gains, scratch.topics, scratch.splits);
}

}  // namespace

TiledPlan plan_tiles(const FitTask& task, int multiprocessors, const Tuning& tuning,
                     Buffer<float4>& scratch) {
  // Rounded up, so that batches of about one size need no new memory.
  const unsigned slots = std::min(static_cast<unsigned>(tiled_blocks * multiprocessors),
                                  std::bit_ceil(static_cast<unsigned>(task.documents.size())));
  TiledScratch shapes = shape_scratch(task, slots);
  const std::size_t bytes = with_arrays(shapes, [](const auto&... arrays) { return (arrays.bytes() + ...); });
  const bool may_split = task.documents.words.size() >= 2 * least_row_tile;
  return {scratch.resize_exactly(static_cast<Index>(bytes / sizeof(float4))).data, slots,
          may_split ? std::min(tuning[knobs::split_sweeps], task.fit.max_iterations) : 0};
}

void fit_in_tiles(const FitRun& run, const TiledPlan& plan, int multiprocessors, const Tuning& tuning,
                  cudaStream_t stream) {
  const auto blocks = static_cast<unsigned>(tiled_blocks * multiprocessors);
  TiledScratch scratch = shape_scratch(run.task, plan.slots);
  auto* next = reinterpret_cast<std::byte*>(plan.scratch);
  with_arrays(scratch, [&](auto&... arrays) {
    ((arrays.data = reinterpret_cast<decltype(arrays.data)>(next), next += arrays.bytes()), ...);
  });
  if (plan.split_sweeps == 0) scratch.splits = {};
  const int last = plan.split_sweeps == 0 ? 0 : plan.split_sweeps + 1;
  with_constant<knobs::column_loads>(tuning, [&]<class Depth>(Depth) {
    const auto kernel = fit_in_tiles_kernel<Depth::value>;
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(TiledShared)),
          "reserve shared memory for the weights");
    for (int number = 0; number <= last; ++number) {
      launch("fit documents in tiles", kernel,
             {number == last ? plan.slots : blocks, tiled_threads, sizeof(TiledShared), stream}, run, scratch,
             TiledLaunch{number, number == last});
    }
  });
}

static_assert(std::ranges::max(knobs::split_sweeps.candidates) <= most_split_sweeps);

}  // namespace infogeo::cuda
