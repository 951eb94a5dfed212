#include "engine/ica/signals.hpp"

#include <cfloat>

#include "engine/io/checksum.hpp"
#include "engine/io/errors.hpp"
#include "kernels/networks.hpp"

namespace infogeo::ica {

Items checked_samples(const Items& samples) {
  const auto explain = [](const ArrayReader& /*array*/, Index channel, double /*value*/) {
    return fmt::format("channel {}\nA value must be finite, and 1e140 at most.", channel);
  };
  return samples.limited_to({1e140, explain});
}

Signals::Signals(const Items& samples, Runtime& runtime)
    : runtime_(runtime),
      dense_(runtime.device().dense<double>()),
      samples_(samples.size()),
      width_(samples.array().item_size() + 1),
      tile_rows_(round_up(std::max((1 << 16) / width_, 8 * width_), 32)),
      rows_(runtime.device()),
      weights_(runtime.device()),
      scratch_(runtime.device()),
      sums_(runtime.device()) {
  const Ranks& ranks = runtime.ranks();
  const ArrayReader& array = samples.array();
  const RowScan scan{checked_samples(samples), tile_rows_};
  mine_ = scan.my_rows(ranks);
  ranks.on_each([&] {
    origin_ = Eigen::Map<const Vector>(scan.items.read_one(0).data(), width_ - 1);
    rows_.resize_exactly(mine_.size() * width_);
  });
  fingerprint_ = static_cast<std::int64_t>(scan.run(ranks, [&](const RowBlock& block) {
    upload(block);
    return crc_of({reinterpret_cast<const char*>(block.values.data()), block.values.size() * sizeof(double)},
                  static_cast<std::uint32_t>(block.rows.first));
  }));

  const Vector sums = mean_over_tiles(width_ * width_, [&](Block<const double> tile, double* out) {
    dense_.gemm(tile.transposed(), tile, {out, width_, width_});
  });
  const Eigen::Map<const RowMatrix> moments(sums.data(), width_, width_);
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

void Signals::upload(const RowBlock& block) {
  const Eigen::Map<const RowMatrix> samples(block.values.data(), block.rows.size(), width_ - 1);
  RowMatrix tile = RowMatrix::Ones(samples.rows(), width_);
  tile.leftCols(width_ - 1) = samples.rowwise() - origin_.transpose();
  runtime_.device().write(rows_.view().data + (block.rows.first - mine_.first) * width_, tile.data(),
                          tile.size() * sizeof(double));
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

SourceMeans Signals::measure(const RowMatrix& unmixing) {
  const Index k = unmixing.rows();
  RowMatrix affine(k, width_);
  affine << unmixing, -unmixing.lazyProduct(shift_);
  const Block<double> weights{weights_.resize(affine.size()).data, k, width_};
  runtime_.device().write(weights.data, affine.data(), weights_.view().bytes());
  double* scratch = scratch_.resize_exactly(3 * tile_rows_ * k).data;

  NetworkKernels<double>& kernels = runtime_.device().networks<double>();
  const Vector means = mean_over_tiles((k + 2) * k, [&](Block<const double> tile, double* out) {
    const Block<double> sources{scratch, tile.rows, k};
    const Block<double> bent{scratch + tile_rows_ * k, tile.rows, k};
    const Block<double> terms{scratch + 2 * tile_rows_ * k, tile.rows, k};
    const Block<const double> ones = tile.some_columns(width_ - 1, 1).transposed();
    dense_.gemm(tile, weights.transposed(), sources);
    kernels.for_each_cell(cells::Scale<double>{{bent}, 1, sources});
    kernels.for_each_cell(cells::Activate<double>{{bent}, Activation::tanh});
    dense_.gemm(bent.transposed(), sources, {out, k, k});
    kernels.for_each_cell(cells::Fill<double>{{terms}});
    kernels.for_each_cell(cells::AddSquare<double>{{terms}, bent});
    dense_.gemm(ones, terms, {out + k * k, 1, k});
    kernels.for_each_cell(cells::LogCosh<double>{{terms}, sources});
    dense_.gemm(ones, terms, {out + (k + 1) * k, 1, k});
  });
  return {Eigen::Map<const RowMatrix>(means.data(), k, k), means.segment(k * k, k), means.tail(k)};
}

}  // namespace infogeo::ica
