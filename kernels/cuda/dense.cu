// Products of blocks go to cuBLAS, and decompositions to cuSOLVER.
//
// Untuned, `gemm_tiles` has 64 x 64 results a block and 4 x 4 a thread, so 16 multiply-adds cost 8 reads of
// shared memory; its 16 KiB and 256 threads let 2 or more blocks share a multiprocessor. Each result is one
// chain over the depth, so its bits do not depend on the shape, as they would in cuBLAS.

#include <limits>
#include <optional>

#include "kernels/cuda/cells.cuh"
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/libraries.hpp"
#include "kernels/cuda/spd.cuh"
#include "kernels/cuda/tuning.hpp"

namespace infogeo::cuda {
namespace {

constexpr int threads_across = 16;
constexpr int tile_threads = threads_across * threads_across;

/// slab[k][i] = entry (first + i, start + k) of a matrix of `extent` x `depth`, which is stored so or
/// `transposed`; 0 outside it.
template <int tile_depth, int tile_side, class Real>
__device__ __forceinline__ void load_slab(Real (&slab)[tile_depth][tile_side + 1], const Real* matrix,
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

template <class Real, int thread_side, int tile_depth>
__global__ void __launch_bounds__(tile_threads, thread_side > 4 ? 1 : 2)
    gemm_tiles(Product<Real> product, Real alpha, Real beta, int across, int tiles) {
  constexpr int tile_side = threads_across * thread_side;
  __shared__ Real left[tile_depth][tile_side + 1];  // padded, for the stores of a transposing load
  __shared__ Real right[tile_depth][tile_side + 1];
  const int item = static_cast<int>(blockIdx.x) / tiles;
  const int top = static_cast<int>(blockIdx.x) % tiles / across * tile_side;
  const int side = static_cast<int>(blockIdx.x) % across * tile_side;
  const int row = static_cast<int>(threadIdx.x) / threads_across;
  const int column = static_cast<int>(threadIdx.x) % threads_across;
  Real sums[thread_side][thread_side] = {};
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
    Real& out = product.out[item][Index{i} * product.width + j];
    out = alpha * sums[cell / thread_side][cell % thread_side] + (beta == 0 ? 0 : beta * out);
  }
}

template <class Real>
struct ScaleBlock {
  Block<Real> out;
  Real beta;

  constexpr Index columns() const { return out.columns; }
  __device__ void operator()(Index i, Index j) const { out[i][j] = beta == 0 ? 0 : beta * out[i][j]; }
};

/// Sets `status` unless a Cholesky factor's diagonal is finite, which some solvers let pass.
template <class Real>
struct CheckPivots {
  Block<Real> lower;
  int* status;

  static constexpr Index columns() { return 1; }
  __device__ void operator()(Index j, Index /*cell*/) const {
    if (!(lower[j][j] < INFINITY)) atomicOr(status, 1);
  }
};

/// Given a NaN, cuSOLVER's eigensolver fails as a call, in the way that a broken GPU does.
template <class Real>
struct ClearNonFinite {
  Block<Real> matrix;
  int* found;

  constexpr Index columns() const { return matrix.columns; }
  __device__ void operator()(Index i, Index j) const {
    if (std::abs(matrix[i][j]) <= std::numeric_limits<Real>::max()) return;
    matrix[i][j] = 0;
    atomicOr(found, 1);
  }
};

struct AddStatus {
  const int* other;
  int* status;

  static constexpr Index columns() { return 1; }
  __device__ void operator()(Index /*item*/, Index /*cell*/) const { *status |= *other; }
};

template <class Real>
class CudaDenseKernels final : public DenseKernels<Real> {
 public:
  using In = Block<const Real>;
  using Out = Block<Real>;

  CudaDenseKernels(Device& device, cudaStream_t stream, LibraryKernels<Real>& batches)
      : device_(device), stream_(stream), batches_(batches), non_finite_(device) {}

  void potrf(Out matrix, int* status) override {
    solver().cholesky(matrix, status);
    launch_cells(stream_, matrix.rows, CheckPivots<Real>{matrix, status});
  }
  void trsm(Out rows, In lower) override {
    constexpr Index at_once = 1 << 16;  // far below any limit of the library's
    for (Index first = 0; first < rows.rows; first += at_once)
      blas().trsm(rows.some_rows(first, std::min(at_once, rows.rows - first)), lower);
  }
  void eigh(Out matrix, bool with_vectors, Real* values, int* status) override {
    int* found = non_finite_.resize_exactly(1).data;
    check(cudaMemsetAsync(found, 0, sizeof *found, stream_), "clear memory");
    launch_cells(stream_, matrix.rows, ClearNonFinite<Real>{matrix, found});
    solver().solve_one(matrix, with_vectors, values, status);
    launch_cells(stream_, 1, AddStatus{found, status});
  }

 private:
  void multiply_blocks(In a, In b, Index depth, Out out, Real alpha, Real beta) override {
    blas().gemm(a, b, depth, out, alpha, beta);
  }
  void add_gram(In a, Out out, Real alpha, Real beta) override { blas().syrk(a, out, alpha, beta); }
  void scale(Out out, Real beta) override { launch_cells(stream_, out.rows, ScaleBlock<Real>{out, beta}); }

  void multiply_items(Index items, const Product<Real>& product) override {
    if (std::max(product.rows, product.width) > largest_fused) return batches_.multiply(items, product);
    launch_cells(stream_, items, product);
  }

  void multiply_tiles(Index items, const Product<Real>& product, Real alpha, Real beta) override {
    void (*kernel)(Product<Real>, Real, Real, int, int) = nullptr;
    with_constant<knobs::product_side>(tuning_, [&]<class Side>(Side) {
      with_constant<knobs::product_depth>(
          tuning_, [&]<class Depth>(Depth) { kernel = gemm_tiles<Real, Side::value, Depth::value>; });
    });
    const int tile_side = threads_across * tuning_[knobs::product_side];
    const Index across = ceil_div(product.width, tile_side);
    const Index tiles = ceil_div(product.rows, tile_side) * across;
    launch("multiply matrices", kernel, {static_cast<unsigned>(items * tiles), tile_threads, 0, stream_},
           product, alpha, beta, across, tiles);
  }

  Cublas& blas() { return blas_ ? *blas_ : blas_.emplace(stream_); }
  Cusolver& solver() { return solver_ ? *solver_ : solver_.emplace(device_, stream_); }

  Device& device_;
  cudaStream_t stream_;
  LibraryKernels<Real>& batches_;
  Tuning tuning_;
  std::optional<Cublas> blas_;  // loaded at first use
  std::optional<Cusolver> solver_;
  Buffer<int> non_finite_;
};

}  // namespace

template <class Real>
std::unique_ptr<DenseKernels<Real>> make_dense_kernels(Device& device, cudaStream_t stream,
                                                       LibraryKernels<Real>& batches) {
  return std::make_unique<CudaDenseKernels<Real>>(device, stream, batches);
}

template std::unique_ptr<DenseKernels<float>> make_dense_kernels(Device&, cudaStream_t,
                                                                 LibraryKernels<float>&);
template std::unique_ptr<DenseKernels<double>> make_dense_kernels(Device&, cudaStream_t,
                                                                  LibraryKernels<double>&);

}  // namespace infogeo::cuda
