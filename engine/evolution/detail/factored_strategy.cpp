#include "engine/evolution/detail/factored_strategy.hpp"

#include <cmath>

namespace infogeo::evolution {
namespace {

double geometric_mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value / values[0]);
  return values[0] * std::exp(sum / static_cast<double>(values.size()));
}

std::vector<double> diagonal_matrix(const std::vector<double>& diagonal, double divisor) {
  std::vector<double> matrix(diagonal.size() * diagonal.size());
  for (std::size_t i = 0; i < diagonal.size(); ++i) matrix[i * (diagonal.size() + 1)] = diagonal[i] / divisor;
  return matrix;
}

}  // namespace

FactoredStrategy::FactoredStrategy(const Marginals& start, Population& samples, Runtime& where)
    : population(samples),
      runtime(where),
      device(where.device()),
      kernels(device.evolution()),
      d(samples.dimension()),
      sigma(geometric_mean(start.sigmas)),
      mean(device, start.mean),
      factor(device, diagonal_matrix(start.sigmas, sigma)),
      offsets(device, (samples.drawn().size() + 1) * d),
      weighted(device),
      sums_(device),
      norms_(device, d) {}

void FactoredStrategy::multiply(Factor a, Factor b, double* out, Index rows, Index width, Index depth,
                                double alpha, double beta) const {
  kernels.multiply(1,
                   {{a.values},
                    a.transposed,
                    {b.values},
                    b.transposed,
                    {out},
                    static_cast<int>(rows),
                    static_cast<int>(width),
                    static_cast<int>(depth)},
                   alpha, beta);
}

PlaceCandidates FactoredStrategy::draw(Index generation) {
  population.draw(generation, freedom());
  const auto block = static_cast<int>(population.block());
  const auto n = static_cast<int>(d);
  kernels.multiply(population.drawn().size() / block,
                   {{population.noise().data, block * d},
                    false,
                    {factor.view().data},
                    true,
                    {offsets.view().data, block * d},
                    block,
                    n,
                    n},
                   1, 0);
  return {offsets.view().data, mean.view().data, sigma * gain};
}

const double* FactoredStrategy::dense_gradient(View<const double, 2> weights) {
  const Range rows = population.summed();
  const auto block = static_cast<int>(population.block());
  const auto n = static_cast<int>(d);
  const double* noise = population.noise()[rows.first];
  double* left = weighted.resize_exactly(rows.size() * (d + 1)).data;
  kernels.for_each_cell(rows.size(),
                        WeighRows{noise,
                                  d,
                                  {weights[WeighSamples::shape_weight] + rows.first, {rows.size()}},
                                  1,
                                  0,
                                  weights[WeighSamples::mean_weight] + rows.first,
                                  left});
  const View<double, 2> sums{sums_.resize_exactly(rows.size() / block * (d + 1) * d).data,
                             {rows.size() / block, (d + 1) * d}};
  kernels.multiply(
      sums.extents[0],
      {{left, block * (d + 1)}, true, {noise, block * d}, false, {sums.data, (d + 1) * d}, n + 1, n, block},
      1, 0);
  return population.total(sums);
}

Marginals FactoredStrategy::marginals() {
  kernels.for_each_cell(d, SquaredNorm<double>{{factor.view().data, d}, d, {norms_.view().data, 1}});
  Marginals found{mean.to_host(), norms_.to_host()};
  for (double& value : found.sigmas) value = sigma * gain * std::sqrt(value);
  return found;
}

void FactoredStrategy::exchange(const StateExchange& state) {
  state.keep("mean", device, mean);
  state.keep("factor", device, factor);
  state.keep("sigma", sigma);
  state.keep("gain", gain);
}

}  // namespace infogeo::evolution
