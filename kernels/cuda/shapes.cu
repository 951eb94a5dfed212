// Distances between frames, shapes and curves.
//
// frame_pairs: a thread a pair, after sum_tiles has done the long products. The threads' scratch is
//   interleaved, so that a warp's accesses coalesce. Bound by f64 square roots and divisions.
// match_curves: a warp a pair, with its lanes along a row of the grid. A sweep reads only the last 7 rows of
//   two tables, about 10 KiB for 100 points, so it is bound by the first cache: one coalesced load for each
//   multiply-add. A warp needs no barrier of its block, and pairs that take longer hold nobody up.

#include "kernels/core/buffer.hpp"
#include "kernels/cuda/cells.cuh"
#include "kernels/cuda/shapes.cuh"
#include "kernels/cuda/teams.cuh"

namespace infogeo::cuda {
namespace {

constexpr int frame_threads = 128;

template <class Operation>
__global__ void __launch_bounds__(frame_threads, 1)
    frame_pairs(Operation operation, double* memory, int workers) {
  const int thread = blockIdx.x * frame_threads + threadIdx.x;
  if (thread >= workers) return;
  for (Index pair = thread; pair < operation.frames.pairs.count; pair += workers)
    operation(pair, {memory + thread, operation.frames.k, workers});
}

/// The rows are those of cpu::WarpRows.
struct WarpingLanes : LaneTeam {
  __device__ void fill_gains(const WarpGrid& grid, const float* x, const float* y, int dimensions,
                             float* gains) const {
    for (int j = rank; j < grid.n; j += warp_lanes) {
      float total = 0;
      for (int c = 0; c < dimensions; ++c) total += x[c * grid.pitch()] * y[c * grid.pitch() + j];
      gains[j] = total;
    }
  }

  /// A lane takes two nodes at a time, which share the reading of the steps.
  __device__ void sweep(const WarpGrid& grid, int steps, int first, int last, const float* gains,
                        float* scores) const {
    for (int j = rank; j <= grid.n; j += warp_lanes) {
      if (j < first || j >= last) scores[j] = WarpGrid::unreachable;
    }
    for (int j = first + rank; j < last; j += 2 * warp_lanes) {
      float near = WarpGrid::unreachable;
      float far = WarpGrid::unreachable;
      for (int step = 0; step < steps; ++step) {
        const WarpStep way = grid.steps[step];
        float to_near = scores[j + way.offset];
        float to_far = scores[j + way.offset + warp_lanes];
        for (int p = way.first_piece; p < way.last_piece; ++p) {
          const float* cell = gains + j + grid.pieces[p].offset;
          to_near += grid.pieces[p].weight * cell[0];
          to_far += grid.pieces[p].weight * cell[warp_lanes];
        }
        near = std::fmax(near, to_near);
        far = std::fmax(far, to_far);
      }
      scores[j] = near;
      if (j + warp_lanes < last) scores[j + warp_lanes] = far;
    }
  }
};

template <class Real>
__global__ void __launch_bounds__(warp_lanes, 1)
    match_curves(ElasticPairs<Real> curves, double* doubles, float* floats, int* integers) {
  const Index warp = blockIdx.x;
  ElasticMatcher<Real, WarpingLanes> matcher(
      curves, {LaneTeam::of(warp_lanes, warp_lanes)}, doubles + warp * curves.doubles(),
      floats + warp * curves.floats(), integers + warp * curves.integers());
  for (Index pair = warp; pair < curves.pairs.count; pair += gridDim.x) matcher.match(pair);
}

template <class Real>
class CudaShapeKernels final : public ShapeKernels<Real> {
 public:
  CudaShapeKernels(Device& device, cudaStream_t stream)
      : stream_(stream), doubles_(device), floats_(device), integers_(device) {}

  void finish_angles(const SphereAngle<Real>& angles) override {
    launch_cells(stream_, angles.pairs.count, angles);
  }

  void for_each_pair(const FrameOperation<Real>& operation) override {
    std::visit([this](const auto& chosen) { this->launch_pairs(chosen); }, operation);
  }

  void match(const ElasticPairs<Real>& curves) override {
    if (curves.pairs.count == 0) return;
    const Index teams = workers_for(curves.pairs.count, curves.floats() * sizeof(float), 1 << 12);
    launch("match curves", match_curves<Real>, {static_cast<unsigned>(teams), warp_lanes, 0, stream_}, curves,
           doubles_.resize_exactly(teams * curves.doubles()).data,
           floats_.resize_exactly(teams * curves.floats()).data,
           integers_.resize_exactly(teams * curves.integers()).data);
  }

 private:
  /// As many as there is work for, within 1 GiB of scratch.
  static Index workers_for(Index pairs, Index bytes_each, Index most) {
    return std::min(pairs, std::clamp<Index>((Index{1} << 30) / bytes_each, 1, most));
  }

  template <class Operation>
  void launch_pairs(const Operation& operation) {
    if (operation.frames.pairs.count == 0) return;
    const Index room = operation.frames.room();
    const Index workers = workers_for(operation.frames.pairs.count, room * sizeof(double), 1 << 17);
    launch("compare frames", frame_pairs<Operation>,
           {static_cast<unsigned>(ceil_div(workers, frame_threads)), frame_threads, 0, stream_}, operation,
           doubles_.resize_exactly(workers * room).data, workers);
  }

  cudaStream_t stream_;
  Buffer<double> doubles_;
  Buffer<float> floats_;
  Buffer<int> integers_;
};

}  // namespace

template <class Real>
std::unique_ptr<ShapeKernels<Real>> make_shape_kernels(Device& device, cudaStream_t stream) {
  return std::make_unique<CudaShapeKernels<Real>>(device, stream);
}

template std::unique_ptr<ShapeKernels<float>> make_shape_kernels(Device&, cudaStream_t);
template std::unique_ptr<ShapeKernels<double>> make_shape_kernels(Device&, cudaStream_t);

}  // namespace infogeo::cuda
