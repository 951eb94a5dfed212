// SPD kernels for large matrices. cuSOLVER finds the eigenvalues and cuBLAS the products, which are nearly
// all of the 10 n^3 flops; our own kernels, a block a matrix, make a few passes of n^2 values before and
// after. An item whose eigenvalues cannot be trusted is redone by its block with Jacobi's method, in global
// memory, so the host never waits to learn which. Cholesky factors and alignments are always a block's work.
//
// The libraries pick their method by the size of the batch, so they always get a whole tile, padded with
// zeros.

#include <optional>

#include "kernels/cuda/cells.cuh"
#include "kernels/cuda/libraries.hpp"
#include "kernels/cuda/spd.cuh"
#include "kernels/cuda/spd_tiles.cuh"

namespace infogeo::cuda {
namespace {

template <class Real>
class TiledKernels final : public LibraryKernels<Real> {
 public:
  TiledKernels(Device& device, cudaStream_t stream)
      : device_(device), stream_(stream), scratch_(device), info_(device) {}

  void decompose(const SymmetricInput<Real>& input, SpectralFunction function,
                 const Spectrum<Real>& out) override {
    for_tiles(input.count, input.n, Index{input.n} * input.n, [&](const Tile<Real>& tile) {
      pad(tile, tile.u);
      launch_blocks(pose_matrices<Real>, tile, input, function.needs_positive());
      solve(tile, true);
      launch_blocks(finish_functions<Real>, tile, input, function, out);
      compose(tile, out);
    });
  }

  void factor(const SymmetricInput<Real>& input, Rows<Real> factored) override {
    for_tiles(input.count, input.n, Index{input.n} * input.n,
              [&](const Tile<Real>& tile) { launch_blocks(factor_in_blocks<Real>, tile, input, factored); });
  }

  void relate(const Pairs<Real>& pairs, int n, const Spectrum<Real>& out, Real* distances) override {
    for_tiles(pairs.count, n, Index{n} * n, [&](const Tile<Real>& tile) {
      pad(tile, tile.u);
      pad(tile, tile.w);
      launch_blocks(gather_pairs<Real>, tile, pairs);
      blas().gemm_batched(tile.size, Product<Real>{tile.w, false, tile.u, false, tile.t, n, n, n});
      blas().gemm_batched(tile.size, Product<Real>{tile.t, false, tile.w, true, tile.u, n, n, n});
      launch_blocks(pose_pairs<Real>, tile);
      solve(tile, out.matrix || out.vectors);
      launch_blocks(finish_pairs<Real>, tile, pairs, out, distances);
      compose(tile, out);
    });
  }

  void align(const Pairs<Real>& pairs, int n, Rows<Real> rotations, Real* distances) override {
    for_tiles(pairs.count, n, Index{n} * n, [&](const Tile<Real>& tile) {
      launch_blocks(align_in_blocks<Real>, tile, pairs, rotations, distances);
    });
  }

  void multiply(Index items, const Product<Real>& product) override {
    const Index a_size = Index{product.rows} * product.depth;
    const Index b_size = Index{product.width} * product.depth;
    for_tiles(items, 0, std::max({a_size, b_size, product.columns()}), [&](const Tile<Real>& tile) {
      const auto copy = [&](Rows<const Real> from, Rows<Real> to, Index size) {
        launch_cells(stream_, tile.used, Gather<Real>{from, nullptr, to, size});
      };
      pad(tile, tile.u);
      pad(tile, tile.w);
      copy(product.a.from(tile.first), tile.u, a_size);
      copy(product.b.from(tile.first), tile.w, b_size);
      blas().gemm_batched(tile.size, Product<Real>{tile.u, product.transpose_a, tile.w, product.transpose_b,
                                                   tile.t, product.rows, product.width, product.depth});
      copy(tile.t, product.out.from(tile.first), product.columns());
    });
  }

 private:
  /// A tile is about 2^23 values a matrix, far below the libraries' 32-bit limits. It has at most
  /// eight items for each of an H100's multiprocessors, since a lone item pays for all.
  template <class Body>
  void for_tiles(Index count, int n, Index matrix_size, const Body& body) {
    const Index size = std::clamp<Index>((Index{1} << 23) / matrix_size, 1, 1024);
    const Index part = round_up(size * matrix_size, 64);
    Real* memory = scratch_.resize(3 * part + size * (n + 2)).data;
    Real* values = memory + 3 * part;
    Tile<Real> tile{n,
                    static_cast<int>(size),
                    0,
                    0,
                    {memory, matrix_size},
                    {memory + part, matrix_size},
                    {memory + 2 * part, matrix_size},
                    {values, n},
                    values + size * n,
                    values + size * (n + 1),
                    info_.resize(size).data};
    for (; tile.first < count; tile.first += size) {
      tile.used = static_cast<int>(std::min(size, count - tile.first));
      body(tile);
    }
  }

  void pad(const Tile<Real>& tile, Rows<Real> matrices) const {
    if (tile.used == tile.size) return;
    check(cudaMemsetAsync(matrices[tile.used], 0, sizeof(Real) * (tile.size - tile.used) * matrices.stride,
                          stream_),
          "clear memory");
  }

  template <class Kernel, class... Arguments>
  void launch_blocks(Kernel kernel, const Tile<Real>& tile, const Arguments&... arguments) const {
    const auto team_size =
        static_cast<unsigned>(std::min<Index>(round_up(tile.n, warp_lanes), BlockTeam::most_threads));
    launch("start an SPD kernel", kernel, {static_cast<unsigned>(tile.used), team_size, 0, stream_}, tile,
           arguments...);
  }

  void solve(const Tile<Real>& tile, bool with_vectors) {
    if (!eigensolver_) eigensolver_.emplace(device_, stream_);
    eigensolver_->solve(eigensolver_->solves_batches() ? tile.size : tile.used, tile.n, tile.u.data,
                        with_vectors, tile.values.data, tile.info);
  }

  void compose(const Tile<Real>& tile, const Spectrum<Real>& out) {
    if (!out.matrix) return;
    pad(tile, tile.w);
    blas().gemm_batched(tile.size,
                        Product<Real>{tile.u, true, tile.w, false, tile.t, tile.n, tile.n, tile.n});
    launch_cells(stream_, tile.used, Symmetrise<Real>{tile.t, tile.n, 0.5, 1, out.matrix.from(tile.first)});
  }

  const Cublas& blas() { return blas_ ? *blas_ : blas_.emplace(stream_); }

  Device& device_;
  cudaStream_t stream_;
  std::optional<Cublas> blas_;
  std::optional<Cusolver> eigensolver_;
  Buffer<Real> scratch_;
  Buffer<int> info_;
};

}  // namespace

template <class Real>
std::unique_ptr<LibraryKernels<Real>> make_library_kernels(Device& device, cudaStream_t stream) {
  return std::make_unique<TiledKernels<Real>>(device, stream);
}

template std::unique_ptr<LibraryKernels<float>> make_library_kernels(Device&, cudaStream_t);
template std::unique_ptr<LibraryKernels<double>> make_library_kernels(Device&, cudaStream_t);

}  // namespace infogeo::cuda
