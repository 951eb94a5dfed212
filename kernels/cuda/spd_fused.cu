// SPD kernels for small matrices. Each reads and writes a matrix once: 2 n^2 values, for about 4 sweeps of
// 7 n^3 flops at n = 3 and 8 sweeps at n = 32.
//
// Up to n = 5 a thread has a matrix in registers, and a block passes its 128 through shared memory so that
// reads and writes coalesce. Registers bound the occupancy. Beyond, n / 2 lanes share a matrix in shared
// memory, each rotating a pair of columns with no shuffles; a warp holds 2 to 8 matrices. Shared memory then
// bounds both the occupancy (24 warps of an H100's multiprocessor at n = 16 in f64, 12 at n = 32) and the
// speed: 6 n accesses a rotation.

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/cuda/spd.cuh"
#include "kernels/cuda/spd_items.cuh"
#include "kernels/cuda/tuning.hpp"

namespace infogeo::cuda {
namespace {

constexpr int fused_threads = 128;

template <class Real, int n, int block_threads>
__global__ void __launch_bounds__(block_threads)
    decompose_in_registers(SymmetricInput<Real> input, SpectralFunction function, Spectrum<Real> out) {
  constexpr int size = n * n;
  __shared__ Real tile[block_threads][size | 1];  // an odd stride has no bank conflicts
  const int thread = static_cast<int>(threadIdx.x);
  const Index first = Index{blockIdx.x} * block_threads;
  const int items = static_cast<int>(min(input.count - first, Index{block_threads}));
  const auto for_tile = [&](auto rows, const auto& move) {
    auto* const start = rows[first];
    const int between = static_cast<int>(rows.stride) - size;
    INFOGEO_UNROLL
    for (int step = 0; step < size; ++step) {
      const int k = step * block_threads + thread;
      if (k < items * size) move(start[k + k / size * between], tile[k / size][k % size]);
    }
  };

  for_tile(input.matrices, [](const Real& global, Real& shared) { shared = global; });
  __syncthreads();
  if (thread < items) {
    Real g[size];
    Real values[n];
    const Workspace<Real> work{{g, n}, {}, values};
    const Index item = first + thread;
    input.statuses[item] = decompose_item(ThreadTeam<n>(), tile[thread], input.epsilon, function, work);
    store_spectrum(ThreadTeam<n>(), work, {{tile[thread], 0}, out.vectors, out.values}, item);
  }
  __syncthreads();
  if (out.matrix) for_tile(out.matrix, [](Real& global, const Real& shared) { global = shared; });
}

template <class Real, int n>
__global__ void __launch_bounds__(fused_threads)
    relate_in_registers(Pairs<Real> pairs, Spectrum<Real> out, Real* distances) {
  const Index pair = Index{blockIdx.x} * fused_threads + threadIdx.x;
  if (pair >= pairs.count) return;
  Real g[n * n];
  Real spare[n * n];
  Real values[n];
  const Workspace<Real> work{{g, n}, {spare, n}, values};
  relate_item(ThreadTeam<n>(), pairs.first(pair), pairs.second(pair), work);
  store_spectrum(ThreadTeam<n>(), work, out, pair);
  store_norm(ThreadTeam<n>(), values, distances, pair);
}

/// How LaneTeams divide a block and its shared memory.
struct TeamLayout {
  int n;
  int lanes;
  int squares;
  int banks;  // in values

  constexpr int stride() const { return n | 1; }
  /// Padded so that each team of a warp starts in the banks after the last team's.
  constexpr int values_each() const {
    return static_cast<int>(round_up((squares * stride() + 1) * n - lanes, banks)) + lanes;
  }
};

/// Calls `body(team, workspace, item)` if this thread's team has an item.
template <class Real, class Body>
__device__ __forceinline__ void with_team(TeamLayout layout, Index count, const Body& body) {
  const int place = static_cast<int>(threadIdx.x) / layout.lanes;
  const Index item = Index{blockIdx.x} * (blockDim.x / layout.lanes) + place;
  if (item >= count) return;
  Real* values = dynamic_shared<Real>() + place * layout.values_each();
  Real* g = values + layout.n;
  const int stride = layout.stride();
  body(LaneTeam::of(layout.n, layout.lanes),
       Workspace<Real>{{g, stride}, {g + layout.n * stride, stride}, values}, item);
}

template <class Real>
__global__ void __launch_bounds__(fused_threads, 5)
    decompose_in_shared(TeamLayout layout, SymmetricInput<Real> input, SpectralFunction function,
                        Spectrum<Real> out) {
  with_team<Real>(layout, input.count, [&](const LaneTeam& team, const Workspace<Real>& work, Index item) {
    const Status status = decompose_item(team, input.matrices[item], input.epsilon, function, work);
    if (team.rank == 0) input.statuses[item] = status;
    store_spectrum(team, work, out, item);
  });
}

template <class Real>
__global__ void __launch_bounds__(fused_threads, 5)
    factor_in_shared(TeamLayout layout, SymmetricInput<Real> input, Rows<Real> factored) {
  with_team<Real>(layout, input.count, [&](const LaneTeam& team, const Workspace<Real>& work, Index item) {
    const Status status = factor_item(team, input.matrices[item], input.epsilon, work, factored[item]);
    if (team.rank == 0) input.statuses[item] = status;
  });
}

template <class Real>
__global__ void __launch_bounds__(fused_threads, 5)
    relate_in_shared(TeamLayout layout, Pairs<Real> pairs, Spectrum<Real> out, Real* distances) {
  with_team<Real>(layout, pairs.count, [&](const LaneTeam& team, const Workspace<Real>& work, Index pair) {
    relate_item(team, pairs.first(pair), pairs.second(pair), work);
    store_spectrum(team, work, out, pair);
    store_norm(team, work.values, distances, pair);
  });
}

template <class Real>
__global__ void __launch_bounds__(fused_threads, 5)
    align_in_shared(TeamLayout layout, Pairs<Real> pairs, Rows<Real> rotations, Real* distances) {
  with_team<Real>(layout, pairs.count, [&](const LaneTeam& team, const Workspace<Real>& work, Index pair) {
    align_item(team, pairs, pair, work, rotations, distances);
  });
}

template <class Real>
class FusedKernels final : public SpdKernels<Real> {
 public:
  explicit FusedKernels(cudaStream_t stream) : stream_(stream) {}

  void decompose(const SymmetricInput<Real>& input, SpectralFunction function,
                 const Spectrum<Real>& out) override {
    if (!in_registers(input.n))
      return launch_teams(decompose_in_shared<Real>, input.n, 1, input.count, input, function, out);
    with_constant<knobs::spd_threads>(tuning_, [&]<class Threads>(Threads) {
      constexpr int size = Threads::value;
      const std::array kernels{decompose_in_registers<Real, 2, size>, decompose_in_registers<Real, 3, size>,
                               decompose_in_registers<Real, 4, size>, decompose_in_registers<Real, 5, size>};
      launch(action, kernels[input.n - 2], thread_shape(input.count, size), input, function, out);
    });
  }

  void factor(const SymmetricInput<Real>& input, Rows<Real> factored) override {
    launch_teams(factor_in_shared<Real>, input.n, 1, input.count, input, factored);
  }

  void relate(const Pairs<Real>& pairs, int n, const Spectrum<Real>& out, Real* distances) override {
    if (!in_registers(n))
      return launch_teams(relate_in_shared<Real>, n, 2, pairs.count, pairs, out, distances);
    const std::array kernels{relate_in_registers<Real, 2>, relate_in_registers<Real, 3>,
                             relate_in_registers<Real, 4>, relate_in_registers<Real, 5>};
    launch(action, kernels[n - 2], thread_shape(pairs.count, fused_threads), pairs, out, distances);
  }

  void align(const Pairs<Real>& pairs, int n, Rows<Real> rotations, Real* distances) override {
    launch_teams(align_in_shared<Real>, n, 2, pairs.count, pairs, rotations, distances);
  }

 private:
  static constexpr const char* action = "start an SPD kernel";

  static bool in_registers(int n) { return n >= 2 && n <= largest_in_registers; }

  LaunchShape thread_shape(Index count, unsigned block_threads) const {
    return {static_cast<unsigned>(ceil_div(count, block_threads)), block_threads, 0, stream_};
  }

  template <class Kernel, class... Arguments>
  void launch_teams(Kernel kernel, int n, int squares, Index count, const Arguments&... arguments) const {
    const TeamLayout layout{n, static_cast<int>(std::bit_ceil((n + 1U) / 2)), squares, 128 / sizeof(Real)};
    const std::size_t warp_bytes = sizeof(Real) * layout.values_each() * (warp_lanes / layout.lanes);
    // Small blocks leave little of a multiprocessor's shared memory unused.
    const auto in_block = static_cast<unsigned>(
        std::clamp<std::size_t>(tuning_[knobs::spd_block_bytes] / warp_bytes, 1, fused_threads / warp_lanes));
    const auto blocks = static_cast<unsigned>(ceil_div(count, in_block * warp_lanes / layout.lanes));
    launch(action, kernel, {blocks, in_block * warp_lanes, in_block * warp_bytes, stream_}, layout,
           arguments...);
  }

  cudaStream_t stream_;
  Tuning tuning_;
};

}  // namespace

template <class Real>
std::unique_ptr<SpdKernels<Real>> make_fused_spd_kernels(cudaStream_t stream) {
  return std::make_unique<FusedKernels<Real>>(stream);
}

template std::unique_ptr<SpdKernels<float>> make_fused_spd_kernels(cudaStream_t);
template std::unique_ptr<SpdKernels<double>> make_fused_spd_kernels(cudaStream_t);

}  // namespace infogeo::cuda
