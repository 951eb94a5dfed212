// Distances and divergences of distributions.
//
// sum_tiles: a block has 64 x 64 pairs and a thread 4 x 4 of them in registers. For each term of its 4,096
//   pairs a block reads 128 numbers from memory (192 with weights) and does 8,192 operations, so arithmetic
//   bounds it. 256 threads and at most 25 KiB of shared memory.
// sum_rows: a warp a pair, bound by memory.
// lift_pairs: a thread a pair. The threads' scratch is interleaved, so that a warp's accesses coalesce; up
//   to d = 3 it is about 2 KiB a thread. Bound by the caches' latency; its 230 registers allow 256 threads on
//   a multiprocessor.

#include "kernels/core/buffer.hpp"
#include "kernels/cuda/cells.cuh"
#include "kernels/cuda/distributions.cuh"

namespace infogeo::cuda {
namespace {

constexpr int pair_side = 16;   // threads along each side of a tile
constexpr int pair_block = 4;   // pairs along each side of a thread's part
constexpr int pair_depth = 16;  // terms in shared memory at a time
constexpr int pair_tile = pair_side * pair_block;
constexpr int pair_threads = pair_side * pair_side;
constexpr int lift_threads = 64;

template <PairTerm term, class Real>
__device__ __forceinline__ Real plus_pair_term(Real sum, Real a, Real b, Real weight) {
  if constexpr (term == PairTerm::squared_gap) {
    return std::fma(a - b, a - b, sum);
  } else if constexpr (term == PairTerm::product) {
    return std::fma(a, b, sum);
  } else if constexpr (term == PairTerm::absolute_gap) {
    return sum + std::abs(a - b);
  } else if constexpr (term == PairTerm::jensen_shannon) {
    if (a > 0) sum = std::fma(a, std::log(2 * a / (a + b)), sum);
    return b > 0 ? std::fma(b, std::log(2 * b / (a + b)), sum) : sum;
  } else {
    const Real gap = term == PairTerm::weighted_by_first ? a - b : b - a;
    return weight != 0 ? std::fma(weight, gap, sum) : sum;
  }
}

template <class Real>
__device__ __forceinline__ Real finish_pair(const PairSum<Real>& sum, Real total, const Real* a,
                                            const Real* b) {
  if (sum.term == PairTerm::product) return total;
  const Real x = total * sum.scale < 0 ? 0 : total * sum.scale;
  if (sum.finish == PairFinish::none) return x;
  if (sum.finish == PairFinish::root) return std::sqrt(x);
  if (sum.finish == PairFinish::arc) return 4 * std::asin(std::sqrt(x) / 2);
  return 2 * std::numbers::sqrt2_v<Real> * std::asinh(std::sqrt(x * (a[sum.width] * b[sum.width])));
}

template <class Real>
using PairSlice = Real[pair_depth][pair_tile + 1];  // the odd length spreads the transposition over the banks

/// Zeros fill it beyond the items and their width, and add nothing to any sum.
template <class Real>
__device__ __forceinline__ void load_pair_slice(PairSlice<Real>& slice, Rows<const Real> items, Index count,
                                                Index depth) {
  const int j = threadIdx.x % pair_depth;
#pragma unroll
  for (int item = threadIdx.x / pair_depth; item < pair_tile; item += pair_threads / pair_depth)
    slice[j][item] = item < count && j < depth ? items[item][j] : 0;
}

template <class Real, PairTerm term>
__global__ void __launch_bounds__(pair_threads, term == PairTerm::jensen_shannon ? 1 : 2)
    sum_tiles(Pairs<Real> pairs, PairSum<Real> sum, Real* out) {
  constexpr bool by_first = term == PairTerm::weighted_by_first;
  constexpr bool is_weighted = by_first || term == PairTerm::weighted_by_second;
  __shared__ PairSlice<Real> slices[is_weighted ? 3 : 2];
  const Index across = ceil_div(pairs.columns, pair_tile);
  const Index top = blockIdx.x / across * pair_tile;
  const Index left = blockIdx.x % across * pair_tile;
  const Index rows = pairs.count / pairs.columns - top;
  const Index columns = pairs.columns - left;
  const Rows<const Real> a = pairs.a.from(top);
  const Rows<const Real> b = pairs.b.from(left);
  const int y = threadIdx.x / pair_side;
  const int x = threadIdx.x % pair_side;

  Real sums[pair_block][pair_block] = {};
  for (Index first = 0; first < sum.width; first += pair_depth) {
    const int depth = static_cast<int>(std::min<Index>(sum.width - first, Index{pair_depth}));
    load_pair_slice(slices[0], a.field(first), rows, depth);
    load_pair_slice(slices[1], b.field(first), columns, depth);
    if constexpr (is_weighted)
      load_pair_slice(slices[2], (by_first ? a : b).field(sum.width + first), by_first ? rows : columns,
                      depth);
    __syncthreads();
    for (int j = 0; j < depth; ++j) {
#pragma unroll
      for (int r = 0; r < pair_block; ++r) {
#pragma unroll
        for (int c = 0; c < pair_block; ++c) {
          const int row = y + r * pair_side;
          const int column = x + c * pair_side;
          sums[r][c] = plus_pair_term<term>(sums[r][c], slices[0][j][row], slices[1][j][column],
                                            slices[is_weighted ? 2 : 0][j][by_first ? row : column]);
        }
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int r = 0; r < pair_block; ++r) {
#pragma unroll
    for (int c = 0; c < pair_block; ++c) {
      const int row = y + r * pair_side;
      const int column = x + c * pair_side;
      if (row < rows && column < columns)
        out[(top + row) * pairs.columns + left + column] = finish_pair(sum, sums[r][c], a[row], b[column]);
    }
  }
}

template <class Real, PairTerm term>
__global__ void __launch_bounds__(pair_threads) sum_rows(Pairs<Real> pairs, PairSum<Real> sum, Real* out) {
  const Index pair = (Index{blockIdx.x} * pair_threads + threadIdx.x) / warp_lanes;
  if (pair >= pairs.count) return;  // whole warps leave
  const int lane = threadIdx.x % warp_lanes;
  const Real* a = pairs.a[pair];
  const Real* b = pairs.b[pair];
  Real total = 0;
  for (Index j = lane; j < sum.width; j += warp_lanes) {
    Real weight = 0;
    if constexpr (term == PairTerm::weighted_by_first) weight = a[sum.width + j];
    if constexpr (term == PairTerm::weighted_by_second) weight = b[sum.width + j];
    total = plus_pair_term<term>(total, a[j], b[j], weight);
  }
  for (int offset = warp_lanes / 2; offset > 0; offset /= 2)
    total += __shfl_xor_sync(all_lanes, total, offset);
  if (lane == 0) out[pair] = finish_pair(sum, total, a, b);
}

template <class Real>
__global__ void __launch_bounds__(lift_threads, 1)
    lift_pairs(GaussianLift<Real> lift, double* memory, int threads) {
  const int thread = blockIdx.x * lift_threads + threadIdx.x;
  if (thread >= threads) return;
  for (Index pair = thread; pair < lift.pairs.count; pair += threads) lift(pair, memory + thread, threads);
}

template <class Real>
class CudaDistributionKernels final : public DistributionKernels<Real> {
 public:
  CudaDistributionKernels(Device& device, cudaStream_t stream) : stream_(stream), solver_memory_(device) {}

  void sum_pairs(const Pairs<Real>& pairs, const PairSum<Real>& sum, Real* out) override {
    if (pairs.count == 0) return;
    switch (sum.term) {
      case PairTerm::squared_gap:
        return sum_terms<PairTerm::squared_gap>(pairs, sum, out);
      case PairTerm::absolute_gap:
        return sum_terms<PairTerm::absolute_gap>(pairs, sum, out);
      case PairTerm::weighted_by_first:
        return sum_terms<PairTerm::weighted_by_first>(pairs, sum, out);
      case PairTerm::weighted_by_second:
        return sum_terms<PairTerm::weighted_by_second>(pairs, sum, out);
      case PairTerm::jensen_shannon:
        return sum_terms<PairTerm::jensen_shannon>(pairs, sum, out);
      case PairTerm::product:
        return sum_terms<PairTerm::product>(pairs, sum, out);
    }
  }

  void sparse_gaps(Index candidates, const SparseGaps& gaps) override {
    launch_cells(stream_, candidates, gaps);
  }

  void lift(const GaussianLift<Real>& lift) override {
    if (lift.pairs.count == 0) return;
    constexpr Index most_doubles = Index{1} << 27;
    const Index room = LiftSolver<int>::room(lift.parts.d);
    const Index threads = std::min(lift.pairs.count, std::clamp<Index>(most_doubles / room, 1, 1 << 16));
    launch("find geodesics", lift_pairs<Real>,
           {static_cast<unsigned>(ceil_div(threads, lift_threads)), lift_threads, 0, stream_}, lift,
           solver_memory_.resize_exactly(threads * room).data, threads);
  }

  void for_each_cell(Index items, const DistributionCells<Real>& operation) override {
    std::visit([&](const auto& cell) { launch_cells(stream_, items, cell); }, operation);
  }

 private:
  template <PairTerm term>
  void sum_terms(const Pairs<Real>& pairs, const PairSum<Real>& sum, Real* out) {
    const bool by_rows = pairs.columns == 0;
    const Index blocks =
        by_rows ? ceil_div(pairs.count, pair_threads / warp_lanes)
                : ceil_div(pairs.count / pairs.columns, pair_tile) * ceil_div(pairs.columns, pair_tile);
    launch("sum over pairs", by_rows ? sum_rows<Real, term> : sum_tiles<Real, term>,
           {static_cast<unsigned>(blocks), pair_threads, 0, stream_}, pairs, sum, out);
  }

  cudaStream_t stream_;
  Buffer<double> solver_memory_;
};

}  // namespace

template <class Real>
std::unique_ptr<DistributionKernels<Real>> make_distribution_kernels(Device& device, cudaStream_t stream) {
  return std::make_unique<CudaDistributionKernels<Real>>(device, stream);
}

template std::unique_ptr<DistributionKernels<float>> make_distribution_kernels(Device&, cudaStream_t);
template std::unique_ptr<DistributionKernels<double>> make_distribution_kernels(Device&, cudaStream_t);

}  // namespace infogeo::cuda
