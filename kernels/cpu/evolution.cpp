#include "kernels/cpu/evolution.hpp"

#include <cblas.h>

#include <algorithm>
#include <vector>

#include "kernels/core/parallel.hpp"
#include "kernels/cpu/scratch.hpp"
#include "kernels/cpu/thin_product.hpp"
#include "kernels/evolution.hpp"

namespace infogeo::cpu {
namespace {

class CpuEvolutionKernels final : public EvolutionKernels {
 public:
  explicit CpuEvolutionKernels(int threads) : threads_(threads) {}

  void draw(const Random& stream, Index first, View<double, 2> noise) override {
    in_pieces(noise.extents[0] * ceil_div(noise.extents[1], 4), 2048,
              [&](Index start, Index end) { draw_quads(stream, first, noise, {start, end}); });
  }

  void multiply(Index items, const Product<double>& product, double alpha, double beta) override {
    const auto is_thin = [&](int few, int many) { return few <= 64 && std::min(many, product.width) >= 200; };
    if (!product.transpose_b && is_thin(product.depth, product.rows)) {
      for (Index item = 0; item < items; ++item) multiply_in_low_rank(product, item, alpha, beta);
    } else if (!product.transpose_a && product.transpose_b && beta == 0 &&
               is_thin(product.rows, product.depth)) {
      for (Index item = 0; item < items; ++item) multiply_few_rows(product, item, alpha);
    } else {
      multiply_by_blas(items, product, alpha, beta);
    }
  }

  void sort(View<const double> keys, double* sorted, std::int32_t* order) override {
    pairs_.clear();
    for (std::int32_t k = 0; k < keys.size(); ++k) pairs_.emplace_back(keys[k], k);
    std::ranges::sort(pairs_);
    for (Index k = 0; k < keys.size(); ++k) std::tie(sorted[k], order[k]) = pairs_[k];
  }

  void for_each_cell(Index items, const EvolutionOperation& operation) override {
    const auto run = [&](const auto& cell) {
      const Index columns = cell.columns();
      in_pieces(items * columns, columns == 1 ? 1 << 10 : 1 << 14, [&](Index start, Index end) {
        const auto mine = cell;  // a copy, which the results cannot alias
        for (Index item = start / columns; item * columns < end; ++item) {
          const Index last = std::min(columns, end - item * columns);
          for (Index column = std::max<Index>(start - item * columns, 0); column < last; ++column)
            mine(item, column);
        }
      });
    };
    std::visit(run, operation);
  }

 private:
  /// BLAS rounds differently as shapes change, so the tiles do not depend on the threads.
  void multiply_by_blas(Index items, const Product<double>& product, double alpha, double beta) const {
    constexpr int side = 256;
    const Index across = ceil_div(product.width, side);
    const Index tiles = ceil_div(product.rows, side) * across;
    const Index tile_work =
        Index{std::min(product.rows, side)} * std::min(product.width, side) * product.depth;
    in_pieces(items * tiles, ceil_div(Index{1} << 19, tile_work), [&](Index start, Index end) {
      const auto& [a, flip_a, b, flip_b, out, rows, width, depth] = product;
      for (Index tile = start; tile < end; ++tile) {
        const Index item = tile / tiles;
        const Index i = tile % tiles / across * side;
        const Index j = tile % across * side;
        cblas_dgemm(CblasRowMajor, flip_a ? CblasTrans : CblasNoTrans, flip_b ? CblasTrans : CblasNoTrans,
                    std::min(side, static_cast<int>(rows - i)), std::min(side, static_cast<int>(width - j)),
                    depth, alpha, a[item] + (flip_a ? i : i * depth), flip_a ? rows : depth,
                    b[item] + (flip_b ? j * depth : j), flip_b ? depth : width, beta,
                    out[item] + i * width + j, width);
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

  /// A small generation takes microseconds, so it is not handed to threads.
  template <class Body>
  void in_pieces(Index count, Index grain, const Body& body) const {
    if (threads_ == 1 || count <= grain) return body(0, count);
    parallel_for(threads_, count, grain, [&](Index start, Index end, int /*thread*/) { body(start, end); });
  }

  int threads_;
  Scratch<double> transposes_;
  std::vector<std::pair<double, std::int32_t>> pairs_;
};

}  // namespace

std::unique_ptr<EvolutionKernels> make_evolution_kernels(int threads) {
  return std::make_unique<CpuEvolutionKernels>(threads);
}

}  // namespace infogeo::cpu
