// sum_pieces reads each of a point's d coordinates once, 8 d bytes in coalesced runs, for 2 (sphere) to about
// 200 (BBOB) operations each. On sm_90 it has 32 to 72 registers and no shared memory: 28 to 64 warps.
// apply_map does 2 d^2 operations a point, reads 8 d bytes for each 64 outputs and writes 8 d. A thread keeps
// 4 x 4 sums, for 16 multiply-adds to 8 loads from 17 KiB of shared memory. Its 78 registers allow 24 warps.

#include "kernels/cuda/cells.cuh"
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/formulas.cuh"

namespace infogeo::cuda {
namespace formulas {
namespace {

constexpr int map_side = 16;  // threads along each side of a tile, and inputs in a step
constexpr int map_share = 4;
constexpr int map_tile = map_side * map_share;
constexpr int map_threads = map_side * map_side;

/// out = map (in - origin) for each of `rows`. Each output is summed in the order of the inputs.
__global__ void __launch_bounds__(map_threads)
    apply_map(MapTable map, const double* in, const double* origin, int rows, double* out) {
  __shared__ double inputs[map_tile][map_side + 1];
  __shared__ double cells[map_side][map_tile];
  const int across = static_cast<int>(threadIdx.x) % map_side;
  const int down = static_cast<int>(threadIdx.x) / map_side;
  const int first_row = static_cast<int>(blockIdx.y) * map_tile + down;
  const int first_output = static_cast<int>(blockIdx.x) * map_tile + across;
  double sums[map_share][map_share] = {};
  for (int k = 0; k < map.inputs; k += map_side) {
    const bool is_input = k + across < map.inputs;
    const double centre = is_input && origin != nullptr ? origin[k + across] : 0;
#pragma unroll
    for (int s = 0; s < map_share; ++s) {
      const int row = first_row + s * map_side;
      const int output = first_output + s * map_side;
      inputs[down + s * map_side][across] =
          is_input && row < rows ? in[row * map.inputs + k + across] - centre : 0;
      cells[down][across + s * map_side] =
          k + down < map.inputs && output < map.outputs ? map.cells[(k + down) * map.stride + output] : 0;
    }
    __syncthreads();
#pragma unroll 4
    for (int step = 0; step < map_side; ++step) {
#pragma unroll
      for (int r = 0; r < map_share; ++r) {
#pragma unroll
        for (int c = 0; c < map_share; ++c)
          sums[r][c] += inputs[down + r * map_side][step] * cells[step][across + c * map_side];
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int r = 0; r < map_share; ++r) {
#pragma unroll
    for (int c = 0; c < map_share; ++c) {
      const int row = first_row + r * map_side;
      const int output = first_output + c * map_side;
      if (row < rows && output < map.outputs) out[row * map.outputs + output] = sums[r][c];
    }
  }
}

struct WarpCells {
  TestTables tables;
  double* rows;

  Index columns() const { return tables.first.outputs; }
  __device__ void operator()(Index row, Index column) const {
    double& cell = rows[row * tables.first.outputs + column];
    cell = warped(tables, cell, static_cast<double>(column));
  }
};

constexpr int sum_threads = 128;
constexpr int piece_length = 1024;

/// A team of lanes sums each piece of each row. Both depend on the dimension alone.
struct Slab {
  const double* x;
  const double* z;
  int rows;
  int pieces;
  int team;
  Sums* piece_sums;
  double* values;
};

template <class F>
__device__ Sums across_team(Sums sums, int team) {
  for (int offset = team / 2; offset > 0; offset /= 2) {
    sums = merged<F::merge>(sums, {__shfl_xor_sync(all_lanes, sums.first, offset),
                                   F::sums > 1 ? __shfl_xor_sync(all_lanes, sums.second, offset) : 0,
                                   F::sums > 2 ? __shfl_xor_sync(all_lanes, sums.third, offset) : 0});
  }
  return sums;
}

/// Also finishes rows of one piece. Without a count of blocks, ptxas spills to gain occupancy.
template <class F>
__global__ void __launch_bounds__(sum_threads, 1) sum_pieces(TestTables tables, Slab slab) {
  const int thread = static_cast<int>(blockIdx.x * sum_threads + threadIdx.x);
  const int task = thread / slab.team;
  const int lane = thread % slab.team;
  const int row = task / slab.pieces;
  const int first = task % slab.pieces * piece_length;
  Sums sums = no_terms<F::merge>();
  if (row < slab.rows) {
    Cell z{slab.z + row * tables.width, first + lane, static_cast<int>(tables.width)};
    for (const int last = min(first + piece_length, z.length); z.place < last; z.place += slab.team)
      sums = merged<F::merge>(sums, F::terms(tables, z));
    if constexpr (F::reads_point) {
      Cell x{slab.x + row * tables.dimension, first + lane, static_cast<int>(tables.dimension)};
      for (const int last = min(first + piece_length, x.length); x.place < last; x.place += slab.team)
        sums = merged<F::merge>(sums, F::point_terms(tables, x));
    }
  }
  sums = across_team<F>(sums, slab.team);
  if (row >= slab.rows || lane != 0) return;
  if (slab.pieces == 1) {
    slab.values[row] = F::value(tables, sums) + tables.optimum;
  } else {
    slab.piece_sums[task] = sums;
  }
}

/// A warp for each row.
template <class F>
__global__ void __launch_bounds__(warp_lanes) finish_pieces(TestTables tables, Slab slab) {
  const auto row = static_cast<int>(blockIdx.x);
  Sums sums = no_terms<F::merge>();
  for (auto piece = static_cast<int>(threadIdx.x); piece < slab.pieces; piece += warp_lanes)
    sums = merged<F::merge>(sums, slab.piece_sums[row * slab.pieces + piece]);
  sums = across_team<F>(sums, warp_lanes);
  if (threadIdx.x == 0) slab.values[row] = F::value(tables, sums) + tables.optimum;
}

struct SumKernels {
  void (*sum)(TestTables, Slab);
  void (*finish)(TestTables, Slab);

  template <class F>
  static SumKernels of() {
    return {sum_pieces<F>, finish_pieces<F>};
  }
};

class CudaTestFunction final : public TestFunction {
 public:
  CudaTestFunction(Device& device, const TestRecipe& recipe, cudaStream_t stream)
      : recipe_(device, recipe),
        kernels_(kernels_for<SumKernels>(recipe.formula)),
        stream_(stream),
        once_mapped_(device),
        twice_mapped_(device),
        piece_sums_(device) {}

  void evaluate(View<const double, 2> points, double* values) override {
    // Slabs bound the scratch and the grids, and let a kernel count in 32 bits.
    const Index most_cells = tables_.first.cells != nullptr ? 1 << 23 : 1 << 28;
    const Index most_rows =
        std::clamp<Index>(most_cells / std::max(longest_, tables_.first.outputs), 1, 1 << 21);
    for (Index first = 0; first < points.extents[0]; first += most_rows) {
      const Index rows = std::min(most_rows, points.extents[0] - first);
      evaluate_slab(points[first], {values + first, {rows}});
    }
  }

 private:
  static constexpr const char* action = "evaluate a test function";

  void evaluate_slab(const double* x, View<double> values) {
    const Index rows = values.size();
    const auto pieces = static_cast<int>(ceil_div(longest_, piece_length));
    const int team = longest_ <= 64 ? 8 : warp_lanes;
    Sums* piece_sums = pieces > 1 ? piece_sums_.resize(rows * pieces).data : nullptr;
    const Slab slab{x, rotate(x, rows), static_cast<int>(rows), pieces, team, piece_sums, values.data};
    const auto blocks = static_cast<unsigned>(ceil_div(rows * pieces * team, sum_threads));
    launch(action, kernels_.sum, {blocks, sum_threads, 0, stream_}, tables_, slab);
    if (pieces > 1)
      launch(action, kernels_.finish, {static_cast<unsigned>(rows), warp_lanes, 0, stream_}, tables_, slab);
  }

  const double* rotate(const double* x, Index rows) {
    if (tables_.first.cells == nullptr) return x;
    double* once = apply(tables_.first, x, tables_.origin, rows, once_mapped_);
    if (tables_.second.cells == nullptr) return once;
    launch_cells(stream_, rows, WarpCells{tables_, once});
    return apply(tables_.second, once, nullptr, rows, twice_mapped_);
  }

  double* apply(const MapTable& map, const double* in, const double* origin, Index rows,
                Buffer<double>& scratch) const {
    double* out = scratch.resize(rows * map.outputs).data;
    const dim3 blocks(ceil_div(map.outputs, map_tile), ceil_div(rows, map_tile));
    launch(action, apply_map, {blocks, map_threads, 0, stream_}, map, in, origin, rows, out);
    return out;
  }

  UploadedRecipe recipe_;
  const TestTables& tables_ = recipe_.tables();
  Index longest_ = std::max(tables_.dimension, tables_.width);
  SumKernels kernels_;
  cudaStream_t stream_;
  Buffer<double> once_mapped_;
  Buffer<double> twice_mapped_;
  Buffer<Sums> piece_sums_;
};

}  // namespace
}  // namespace formulas

std::unique_ptr<TestFunction> make_test_function(Device& device, const TestRecipe& recipe,
                                                 cudaStream_t stream) {
  return std::make_unique<formulas::CudaTestFunction>(device, recipe, stream);
}

}  // namespace infogeo::cuda
