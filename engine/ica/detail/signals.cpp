#include "engine/ica/detail/signals.hpp"

#include <fmt/format.h>

#include "engine/io/checksum.hpp"
#include "engine/runtime/reproducible_sum.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::ica {

Matrix read_matrix(const Dataset& dataset, const Shape& shape) {
  dataset.require_shape(shape);
  const std::vector<double> values = dataset.read_all<double>();
  const Eigen::Map<const Matrix> matrix(values.data(), dataset.shape()[0],
                                        shape.size() > 1 ? dataset.shape()[1] : 1);
  if (values.empty() || !matrix.allFinite())
    throw InputError(fmt::format("{} is empty or not finite\nThe file is damaged.", dataset.name()));
  return matrix;
}

Matrix read_samples(const ArrayReader& array, Range rows) {
  Matrix samples(rows.size(), array.item_size());
  array.read(rows.first, rows.size(), samples.data());
  for (Index k = 0; k < samples.size(); ++k) {
    if (const double value = samples.data()[k]; std::isnan(value) || std::abs(value) > 1e140)
      throw InputError(fmt::format("{} has {} in channel {}\nA value must be finite, and 1e140 at most.",
                                   array.item_name(rows.first + k / samples.cols()), value,
                                   k % samples.cols()));
  }
  return samples;
}

Signals::Signals(const ArrayReader& array, Runtime& runtime)
    : runtime_(runtime),
      kernels_(runtime.device().networks<double>()),
      samples_(array.items()),
      width_(array.item_size() + 1),
      tile_rows_(round_up(std::max((1 << 16) / width_, 8 * width_), 32)),
      rows_(runtime.device()),
      weights_(runtime.device()),
      scratch_(runtime.device()),
      sums_(runtime.device()) {
  const Ranks& ranks = runtime.ranks();
  const Range tiles = Range{0, ceil_div(samples_, tile_rows_)}.piece(ranks.rank(), ranks.size());
  mine_ = {std::min(tiles.first * tile_rows_, samples_), std::min(tiles.last * tile_rows_, samples_)};
  ranks.on_each([&] { load(array); });
  fingerprint_ = ranks.sum(fingerprint_);

  const Vector sums = mean_over_tiles(width_ * width_, [&](Block<const double> tile, double* out) {
    kernels_.dense().gemm(tile.transposed(), tile, {out, width_, width_});
  });
  const Eigen::Map<const Matrix> moments(sums.data(), width_, width_);
  const Index n = width_ - 1;
  shift_ = moments.col(n).head(n);
  mean_ = origin_ + shift_;
  covariance_ = moments.topLeftCorner(n, n) - shift_ * shift_.transpose();
  for (Index j = 0; j < n; ++j) {
    if (!array.is_within_rounding(4 * std::sqrt(std::abs(covariance_(j, j))), std::abs(mean_[j]))) continue;
    covariance_.row(j).setZero();
    covariance_.col(j).setZero();
  }
  rounding_ = array.rounding();
  if (array.precision() == Element::float32) rounding_ = {.relative = FLT_EPSILON / 2};
}

Vector Signals::noise_variances() const {
  Vector noise(mean_.size());
  for (Index j = 0; j < noise.size(); ++j)
    noise[j] = std::pow(rounding_.at(std::abs(mean_[j]) + std::sqrt(std::abs(covariance_(j, j)))), 2) / 3;
  return noise;
}

void Signals::load(const ArrayReader& array) {
  origin_ = read_samples(array, {0, 1}).transpose();
  double* rows = rows_.resize_exactly(mine_.size() * width_).data;
  for (Index first = mine_.first; first < mine_.last; first += tile_rows_) {
    const Matrix samples = read_samples(array, {first, std::min(first + tile_rows_, mine_.last)});
    fingerprint_ += crc_of({reinterpret_cast<const char*>(samples.data()), samples.size() * sizeof(double)},
                           static_cast<std::uint32_t>(first));
    Matrix tile = Matrix::Ones(samples.rows(), width_);
    tile.leftCols(width_ - 1) = samples.rowwise() - origin_.transpose();
    runtime_.device().write(rows + (first - mine_.first) * width_, tile.data(), tile.size() * sizeof(double));
  }
}

Vector Signals::mean_over_tiles(Index count, const std::function<void(Block<const double>, double*)>& sum) {
  const Index tiles = ceil_div(mine_.size(), tile_rows_);
  const Index pitch = round_up(count, 32);  // alike in alignment, which a library's choice of kernel may heed
  double* out = sums_.resize_exactly(tiles * pitch).data;
  const Block<const double> all{rows_.view().data, mine_.size(), width_};
  runtime_.phases().enter(Phase::compute);
  for (Index tile = 0; tile < tiles; ++tile)
    sum(all.some_rows(tile * tile_rows_, std::min(tile_rows_, all.rows - tile * tile_rows_)),
        out + tile * pitch);
  const std::vector<double> of_tiles = sums_.to_host();
  ReproducibleSums totals(count);
  for (Index tile = 0; tile < tiles; ++tile) {
    for (Index k = 0; k < count; ++k) totals.add(k, of_tiles[tile * pitch + k]);
  }
  runtime_.phases().enter(Phase::all_reduce);
  const std::vector<double> sums = totals.totals(runtime_.ranks());
  runtime_.phases().enter(Phase::update);
  return Eigen::Map<const Vector>(sums.data(), count) / static_cast<double>(samples_);
}

SourceMeans Signals::measure(const Matrix& unmixing) {
  const Index k = unmixing.rows();
  Matrix affine(k, width_);
  affine << unmixing, -unmixing.lazyProduct(shift_);
  const Block<double> weights{weights_.resize(affine.size()).data, k, width_};
  runtime_.device().write(weights.data, affine.data(), weights_.view().bytes());
  double* scratch = scratch_.resize_exactly(3 * tile_rows_ * k).data;

  const Vector means = mean_over_tiles((k + 2) * k, [&](Block<const double> tile, double* out) {
    const Block<double> sources{scratch, tile.rows, k};
    const Block<double> bent{scratch + tile_rows_ * k, tile.rows, k};
    const Block<double> terms{scratch + 2 * tile_rows_ * k, tile.rows, k};
    const Block<const double> ones = tile.some_columns(width_ - 1, 1).transposed();
    kernels_.dense().gemm(tile, weights.transposed(), sources);
    kernels_.for_each_cell(cells::Scale<double>{{bent}, 1, sources});
    kernels_.for_each_cell(cells::Activate<double>{{bent}, Activation::tanh});
    kernels_.dense().gemm(bent.transposed(), sources, {out, k, k});
    kernels_.for_each_cell(cells::Fill<double>{{terms}});
    kernels_.for_each_cell(cells::AddSquare<double>{{terms}, bent});
    kernels_.dense().gemm(ones, terms, {out + k * k, 1, k});
    kernels_.for_each_cell(cells::LogCosh<double>{{terms}, sources});
    kernels_.dense().gemm(ones, terms, {out + (k + 1) * k, 1, k});
  });
  return {Eigen::Map<const Matrix>(means.data(), k, k), means.segment(k * k, k), means.tail(k)};
}

}  // namespace infogeo::ica
