#include "kernels/cpu/dense.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/cpu/lapack.hpp"
#include "kernels/cpu/spd_worker.hpp"
#include "kernels/cpu/subnormals.hpp"
#include "kernels/cpu/thin_product.hpp"

namespace infogeo::cpu {
namespace {

/// BLAS rounds differently as shapes change, so an extent is cut the same way for any number of threads.
/// Larger tiles spend less on packing, and smaller ones feed more threads.
class Tiling {
 public:
  explicit Tiling(Index extent)
      : extent_(extent), side_(round_up(ceil_div(extent, ceil_div(extent, extent > 1024 ? 576 : 288)), 16)) {}

  Index count() const { return ceil_div(extent_, side_); }
  Range operator[](Index tile) const { return {tile * side_, std::min(extent_, (tile + 1) * side_)}; }

 private:
  Index extent_;
  Index side_;
};

/// The rows `i` and the columns `j` of out = alpha a b + beta out.
template <class Real>
void gemm_tile(Block<const Real> a, Block<const Real> b, Block<Real> out, Range i, Range j, Real alpha,
               Real beta) {
  Lapack<Real>::gemm(
      a.is_transposed ? a.some_columns(i.first, i.size()).transposed() : a.some_rows(i.first, i.size()),
      b.is_transposed ? b.some_rows(j.first, j.size()).transposed() : b.some_columns(j.first, j.size()),
      out.some_rows(i.first, i.size()).some_columns(j.first, j.size()), alpha, beta);
}

template <class Real>
class CpuDenseKernels final : public DenseKernels<Real> {
 public:
  using In = Block<const Real>;
  using Out = Block<Real>;

  explicit CpuDenseKernels(int threads) : threads_(threads) {}

  void potrf(Out matrix, int* status) override {
    bool is_fine = Lapack<Real>::potrf(matrix.data, matrix.rows, matrix.stride);
    for (Index j = 0; j < matrix.rows; ++j)
      is_fine = is_fine && matrix[j][j] < INFINITY;  // LAPACK lets NaN pass
    *status = is_fine ? 0 : 1;
  }

  void trsm(Out rows, In lower) override {
    if (rows.size() == 0) return;
    const Tiling down(rows.rows);
    each_tile(down.count(), rows.size() * rows.columns, [&](Index tile) {
      Lapack<Real>::trsm(rows.some_rows(down[tile].first, down[tile].size()), lower);
    });
  }

  void eigh(Out matrix, bool with_vectors, Real* values, int* status) override {
    const bool is_finite =
        std::all_of(matrix.data, matrix.data + matrix.size(), [](Real x) { return std::isfinite(x); });
    *status = is_finite && lapack_.syevd(matrix.data, values, matrix.rows, with_vectors) ? 0 : 1;
  }

 private:
  void multiply_blocks(In a, In b, Index depth, Out out, Real alpha, Real beta) override {
    const Tiling down(out.rows);
    const Tiling across(out.columns);
    each_tile(down.count() * across.count(), out.size() * depth, [&](Index tile) {
      gemm_tile(a, b, out, down[tile / across.count()], across[tile % across.count()], alpha, beta);
    });
  }

  void add_gram(In a, Out out, Real alpha, Real beta) override {
    const Tiling side(out.rows);
    each_tile(side.count() * side.count(), out.size() * a.rows / 2, [&](Index tile) {
      const Range i = side[tile / side.count()];
      const Range j = side[tile % side.count()];
      if (j.first < i.first) gemm_tile(a.transposed(), a, out, i, j, alpha, beta);
      if (j != i) return;
      Lapack<Real>::syrk(a.some_columns(i.first, i.size()),
                         out.some_rows(i.first, i.size()).some_columns(i.first, i.size()), alpha, beta);
    });
  }

  void scale(Out out, Real beta) override {
    parallel_for_flushed(threads_, out.rows, ceil_div(1 << 15, out.columns), [&](Range rows) {
      for (Index i = rows.first; i < rows.last; ++i) {
        for (Index j = 0; j < out.columns; ++j) out[i][j] = beta == 0 ? 0 : beta * out[i][j];
      }
    });
  }

  void multiply_items(Index items, const Product<Real>& product) override {
    // BLAS is ahead as soon as its call costs little beside the product.
    const bool in_lanes = product.rows <= 8 && product.width == product.rows && product.depth == product.rows;
    workers_.spread(items, in_lanes ? product.rows : largest_in_lanes + 1,
                    [&](SpdWorker<Real>& worker, Range some) { worker.multiply(product, some); });
  }

  void multiply_tiles(Index items, const Product<Real>& product, Real alpha, Real beta) override {
    if constexpr (std::is_same_v<Real, double>) {
      const auto is_thin = [&](int few, int many) {
        return few <= 64 && std::min(many, product.width) >= 200;
      };
      if (!product.transpose_b && is_thin(product.depth, product.rows)) {
        for (Index item = 0; item < items; ++item) multiply_in_low_rank(product, item, alpha, beta);
        return;
      }
      if (!product.transpose_a && product.transpose_b && beta == 0 && is_thin(product.rows, product.depth)) {
        for (Index item = 0; item < items; ++item) multiply_few_rows(product, item, alpha);
        return;
      }
    }
    constexpr Index side = 256;
    const Index rows = product.rows;
    const Index width = product.width;
    const Index across = ceil_div(width, side);
    const Index tiles = ceil_div(rows, side) * across;
    const Index tile_work = std::min(rows, side) * std::min(width, side) * product.depth;
    in_pieces(items * tiles, ceil_div(Index{1} << 19, tile_work), [&](Index start, Index end) {
      for (Index tile = start; tile < end; ++tile) {
        const Index item = tile / tiles;
        const Index i = tile % tiles / across * side;
        const Index j = tile % across * side;
        gemm_tile<Real>(gemm_operand(product.a[item], product.transpose_a, rows, product.depth),
                        gemm_operand(product.b[item], product.transpose_b, product.depth, width),
                        {product.out[item], rows, width}, {i, std::min(i + side, rows)},
                        {j, std::min(j + side, width)}, alpha, beta);
      }
    });
  }

  void multiply_thin(const ThinProduct& product, Index rows) const {
    in_pieces(rows, 128, [&](Index first, Index last) { multiply_rows(product, {first, last}); });
  }

  void multiply_in_low_rank(const Product<double>& product, Index item, double alpha, double beta) const {
    const auto& [a, flip_a, b, flip_b, out, rows, width, depth] = product;
    multiply_thin(
        {a[item], flip_a ? 1 : depth, flip_a ? rows : 1, b[item], out[item], width, depth, alpha, beta},
        rows);
  }

  /// a b^T is (b a^T)^T, where only the thin matrices need transposing.
  void multiply_few_rows(const Product<double>& product, Index item, double alpha) {
    const auto& [a, flip_a, b, flip_b, out, rows, width, depth] = product;
    const Index padded = round_up(rows, thin_product_lanes);
    double* factor = transposes_.reserve(padded * (depth + width));
    double* result = factor + padded * depth;
    for (Index k = 0; k < depth; ++k) {
      for (Index i = 0; i < padded; ++i) factor[k * padded + i] = i < rows ? a[item][i * depth + k] : 0;
    }
    multiply_thin({b[item], depth, 1, factor, result, padded, depth, alpha, 0}, width);
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < width; ++j) out[item][i * width + j] = result[j * padded + i];
    }
  }

  template <class Body>
  void each_tile(Index tiles, Index multiplications, const Body& body) const {
    parallel_for_flushed(threads_, tiles, multiplications < (1 << 20) ? tiles : 1, [&](Range some) {
      for (Index tile = some.first; tile < some.last; ++tile) body(tile);
    });
  }

  /// A small product takes microseconds, so it is not handed to threads.
  template <class Body>
  void in_pieces(Index count, Index grain, const Body& body) const {
    if (threads_ == 1 || count <= grain) return body(0, count);
    parallel_for(threads_, count, grain, [&](Index start, Index end, int /*thread*/) { body(start, end); });
  }

  int threads_;
  Lapack<Real> lapack_;
  SpdWorkers<Real> workers_{threads_};
  Scratch<double> transposes_;
};

}  // namespace

template <class Real>
std::unique_ptr<DenseKernels<Real>> make_dense_kernels(int threads) {
  return std::make_unique<CpuDenseKernels<Real>>(threads);
}

template std::unique_ptr<DenseKernels<float>> make_dense_kernels(int);
template std::unique_ptr<DenseKernels<double>> make_dense_kernels(int);

}  // namespace infogeo::cpu
