#include "engine/evolution/detail/population.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/runtime/reproducible_sum.hpp"

namespace infogeo::evolution {
namespace {

/// A block's sums take no more room than its noise, and a large population has enough blocks for a GPU.
Index block_size(Index dimension, Index population) {
  const Index wanted = std::max(dimension, std::clamp<Index>(population / 128, 64, 512));
  return ceil_div(population, ceil_div(population, wanted));
}

Range blocks_touching(Range share, Index block) {
  return share.size() == 0 ? Range{} : Range{share.first / block * block, round_up(share.last, block)};
}

}  // namespace

Utilities Utilities::shaped(Index population) {
  const auto n = static_cast<double>(population);
  std::vector<double> values(population);
  for (Index k = 0; k < population; ++k)
    values[k] = std::max(0.0, std::log((n / 2 + 1) / static_cast<double>(k + 1)));
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  for (double& value : values) value = value / sum - 1 / n;
  return {values, values};
}

Population::Population(Runtime& runtime, Index dimension, Index size)
    : runtime_(runtime),
      device_(runtime.device()),
      kernels_(device_.evolution()),
      dimension_(dimension),
      size_(size),
      block_(block_size(dimension, size)),
      share_(Range{0, size}.piece(runtime.ranks().rank(), runtime.ranks().size())),
      drawn_(block_ == size ? Range{0, size} : blocks_touching(share_, block_)),
      summed_{block_ == size || drawn_.size() == 0 ? 0 : round_up(share_.first, block_) - drawn_.first,
              drawn_.size()},
      sum_(runtime.collective().open_sum()),
      noise_(device_, (drawn_.size() + 1) * dimension),
      keys_(device_, size),
      sorted_(device_, size),
      order_(device_, size),
      ranking_(device_, 1),
      running_sums_(device_, 2 * (size + 1)),
      weights_(device_, WeighSamples::rows * drawn_.size()),
      total_(device_) {}

void Population::draw(Index generation, double freedom) {
  const auto round = static_cast<std::uint32_t>(generation);
  freedom_ = freedom;
  kernels_.draw(Random(runtime_.seed(), RandomUse::search_noise, 0, round), drawn_.first, noise());
  if (freedom > 0)
    kernels_.for_each_cell(
        drawn_.size(), StretchTails{Random(runtime_.seed(), RandomUse::search_tails, 0, round), drawn_.first,
                                    freedom, noise()});
  // The start itself is tried, so that the result is never worse than it.
  if (generation == 0 && drawn_.first == 0 && drawn_.size() > 0)
    device_.write(noise().data, std::vector<double>(dimension_).data(), dimension_ * sizeof(double));
}

void Population::spread(const double* mine, Range places, double sign, View<double> out) {
  kernels_.for_each_cell(out.size(), PackBits{mine, places, sign, sum_->terms(out.size()).data});
  device_.copy(out.data, sum_->total().data, out.bytes());
  reduced_bytes_ += static_cast<Index>(out.bytes());
}

Ranking Population::rank(const double* values, double sign) {
  runtime_.phases().enter(Phase::all_reduce);
  spread(values, share_, sign, keys_.view());
  runtime_.phases().enter(Phase::update);
  kernels_.sort(keys_.view(), sorted_.view().data, order_.view().data);
  kernels_.for_each_cell(1, Summarise{sorted_.view(), order_.view().data, ranking_.view().data});
  Ranking ranking{};
  device_.read(&ranking, ranking_.view().data, sizeof ranking);
  return ranking;
}

void Population::spread_row(const double* candidates, Index sample, double* out) {
  const double* row = share_.contains(sample) ? candidates + (sample - share_.first) * dimension_ : nullptr;
  if (runtime_.ranks().size() == 1) return device_.copy(out, row, dimension_ * sizeof(double));
  spread(row, {0, row != nullptr ? dimension_ : 0}, 0, {out, {dimension_}});
}

void Population::set_utilities(const Utilities& utilities) {
  std::vector<double> sums;
  total_utility_ = 0;
  for (const std::vector<double>* values : {&utilities.for_mean, &utilities.for_shape}) {
    sums.push_back(0);
    for (const double value : *values) {
      sums.push_back(sums.back() + value);
      total_utility_ += std::abs(value);
    }
  }
  device_.write(running_sums_.view().data, sums.data(), running_sums_.view().bytes());
  evens_negatives_ = utilities.evens_negatives;
}

View<const double, 2> Population::weigh(bool with_norms) {
  const View<double, 2> out{weights_.view().data, {WeighSamples::rows, drawn_.size()}};
  if (with_norms || evens_negatives_ || freedom_ > 0)
    kernels_.for_each_cell(
        drawn_.size(),
        SquaredNorm<double>{{noise().data, dimension_}, dimension_, {out[WeighSamples::squared_norm], 1}});
  kernels_.for_each_cell(drawn_.size(),
                         WeighSamples{keys_.view().data, sorted_.view(), running_sums_.matrix(size_ + 1),
                                      drawn_.first, dimension_, freedom_, evens_negatives_, out});
  return out;
}

const double* Population::total(View<const double, 2> sums) {
  if (block_ == size_) return sums.data;
  // A weight times a squared length is at most the utility times the freedom plus d, or times d if it is
  // evened.
  const double bound = total_utility_ * (largest_squared_normal + freedom_ + static_cast<double>(dimension_));
  const double scale = std::ldexp(1.0, 61 - std::ilogb(bound));
  const Index width = sums.extents[1];
  kernels_.for_each_cell(1, SumBlocks{sums, scale, sum_->terms(width).data});
  runtime_.phases().enter(Phase::all_reduce);
  const View<const std::int64_t> totals = sum_->total();
  reduced_bytes_ += static_cast<Index>(totals.bytes());
  runtime_.phases().enter(Phase::update);
  kernels_.for_each_cell(1, FromFixedPoint{totals, scale, total_.resize(width).data});
  return total_.view().data;
}

std::array<double, 2> Population::sum_over_samples(
    const std::function<std::array<double, 2>(double, double, double)>& terms) const {
  const std::vector<double> weights = weights_.to_host();
  const View<const double, 2> rows{weights.data(), {WeighSamples::rows, drawn_.size()}};
  ReproducibleSums sums(2);
  for (Index k = share_.first - drawn_.first; k < share_.last - drawn_.first; ++k) {
    const std::array<double, 2> two = terms(rows[WeighSamples::utility][k], rows[WeighSamples::place][k],
                                            rows[WeighSamples::squared_norm][k]);
    for (const int which : {0, 1}) sums.add(which, two[which]);
  }
  const std::vector<double> totals = sums.totals(runtime_.ranks());
  return {totals[0], totals[1]};
}

}  // namespace infogeo::evolution
