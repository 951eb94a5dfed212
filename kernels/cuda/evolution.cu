// The kernels of evolution strategies.
//
// `DrawNormals` writes 32 bytes a thread for one Philox block, and is bound by memory. Untuned,
// `multiply_tiles` has 64 x 64 results a block and 4 x 4 a thread, so 16 multiply-adds cost 8 reads of shared
// memory; its 16 KiB and 256 threads let 2 or more blocks share a multiprocessor. Each result is one chain
// over the depth, so its bits do not depend on the shape, as they would in cuBLAS.

#include "kernels/cuda/cells.cuh"
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/sort.cuh"
#include "kernels/cuda/tuning.hpp"
#include "kernels/evolution.hpp"

namespace infogeo::cuda {
namespace {

struct DrawNormals {
  Random stream;
  Index first;
  View<double, 2> noise;

  constexpr Index columns() const { return ceil_div(noise.extents[1], 4); }
  __device__ void operator()(Index row, Index quad) const {
    const auto bits = stream.block_of(first + row, static_cast<std::uint32_t>(quad));
#pragma unroll
    for (int pair = 0; pair < 2; ++pair) {
      const Index j = 4 * quad + 2 * pair;
      const float radius = sqrtf(fabsf(2 * logf(unit_from(bits[2 * pair]))));
      const float angle = angle_from(bits[2 * pair + 1]);
      if (j < noise.extents[1]) noise[row][j] = radius * __cosf(angle);
      if (j + 1 < noise.extents[1]) noise[row][j + 1] = radius * __sinf(angle);
    }
  }
};

struct NumberKeys {
  const double* keys;
  double* copy;
  std::int32_t* order;

  static constexpr Index columns() { return 1; }
  __device__ void operator()(Index k, Index /*cell*/) const {
    copy[k] = keys[k];
    order[k] = static_cast<std::int32_t>(k);
  }
};

constexpr int threads_across = 16;
constexpr int tile_threads = threads_across * threads_across;

/// slab[k][i] = entry (first + i, start + k) of a matrix of `extent` x `depth`, which is stored so or
/// `transposed`; 0 outside it.
template <int tile_depth, int tile_side>
__device__ __forceinline__ void load_slab(double (&slab)[tile_depth][tile_side + 1], const double* matrix,
                                          bool transposed, int extent, int depth, int first, int start) {
  static_assert(tile_side * tile_depth % tile_threads == 0);
#pragma unroll
  for (int step = 0; step < tile_side * tile_depth / tile_threads; ++step) {
    const int cell = step * tile_threads + static_cast<int>(threadIdx.x);
    const int i = transposed ? cell % tile_side : cell / tile_depth;
    const int k = transposed ? cell / tile_side : cell % tile_depth;
    const Index place =
        transposed ? Index{start + k} * extent + first + i : Index{first + i} * depth + start + k;
    slab[k][i] = first + i < extent && start + k < depth ? matrix[place] : 0;
  }
}

template <int thread_side, int tile_depth>
__global__ void __launch_bounds__(tile_threads, thread_side > 4 ? 1 : 2)
    multiply_tiles(Product<double> product, double alpha, double beta, int across, int tiles) {
  constexpr int tile_side = threads_across * thread_side;
  __shared__ double left[tile_depth][tile_side + 1];  // padded, for the stores of a transposing load
  __shared__ double right[tile_depth][tile_side + 1];
  const int item = static_cast<int>(blockIdx.x) / tiles;
  const int top = static_cast<int>(blockIdx.x) % tiles / across * tile_side;
  const int side = static_cast<int>(blockIdx.x) % across * tile_side;
  const int row = static_cast<int>(threadIdx.x) / threads_across;
  const int column = static_cast<int>(threadIdx.x) % threads_across;
  double sums[thread_side][thread_side] = {};
  for (int start = 0; start < product.depth; start += tile_depth) {
    load_slab<tile_depth, tile_side>(left, product.a[item], product.transpose_a, product.rows, product.depth,
                                     top, start);
    load_slab<tile_depth, tile_side>(right, product.b[item], !product.transpose_b, product.width,
                                     product.depth, side, start);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < tile_depth; ++k) {
#pragma unroll
      for (int i = 0; i < thread_side; ++i) {
#pragma unroll
        for (int j = 0; j < thread_side; ++j)
          sums[i][j] += left[k][row + i * threads_across] * right[k][column + j * threads_across];
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int cell = 0; cell < thread_side * thread_side; ++cell) {
    const int i = top + row + cell / thread_side * threads_across;
    const int j = side + column + cell % thread_side * threads_across;
    if (i >= product.rows || j >= product.width) continue;
    double& out = product.out[item][Index{i} * product.width + j];
    out = alpha * sums[cell / thread_side][cell % thread_side] + (beta == 0 ? 0 : beta * out);
  }
}

class CudaEvolutionKernels final : public EvolutionKernels {
 public:
  CudaEvolutionKernels(Device& device, cudaStream_t stream) : stream_(stream), scratch_(device) {}

  void draw(const Random& stream, Index first, View<double, 2> noise) override {
    launch_cells(stream_, noise.extents[0], DrawNormals{stream, first, noise});
  }

  void multiply(Index items, const Product<double>& product, double alpha, double beta) override {
    if (items == 0) return;
    void (*kernel)(Product<double>, double, double, int, int) = nullptr;
    with_constant<knobs::product_side>(tuning_, [&]<class Side>(Side) {
      with_constant<knobs::product_depth>(
          tuning_, [&]<class Depth>(Depth) { kernel = multiply_tiles<Side::value, Depth::value>; });
    });
    const int tile_side = threads_across * tuning_[knobs::product_side];
    const Index across = ceil_div(product.width, tile_side);
    const Index tiles = ceil_div(product.rows, tile_side) * across;
    launch("multiply matrices", kernel, {static_cast<unsigned>(items * tiles), tile_threads, 0, stream_},
           product, alpha, beta, across, tiles);
  }

  void sort(View<const double> keys, double* sorted, std::int32_t* order) override {
    launch_cells(stream_, keys.size(), NumberKeys{keys.data, sorted, order});
    sort_by_key({sorted, {keys.size()}}, order, scratch_, stream_);
  }

  void for_each_cell(Index items, const EvolutionOperation& operation) override {
    std::visit([&](const auto& cell) { launch_cells(stream_, items, cell); }, operation);
  }

 private:
  cudaStream_t stream_;
  Tuning tuning_;
  Buffer<char> scratch_;
};

}  // namespace

std::unique_ptr<EvolutionKernels> make_evolution_kernels(Device& device, cudaStream_t stream) {
  return std::make_unique<CudaEvolutionKernels>(device, stream);
}

}  // namespace infogeo::cuda
