// The speed of pairwise distances between distributions, with the points on the device.

#include <random>

#include "bench/pair_timing.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/distributions.hpp"
#include "kernels/matrices.hpp"

namespace infogeo {
namespace {

template <class Real>
std::vector<Real> uniform_values(Index count) {
  std::mt19937 random;
  std::vector<Real> values(count);
  for (Real& value : values) value = std::uniform_real_distribution<Real>(0.01, 1)(random);
  return values;
}

template <class Real>
void time_pair_sums(benchmark::State& state, Device* device, PairTerm term) {
  const Index width = state.range(0);
  const Index count = device->is_host() ? 256 : 4096;
  const Buffer<Real> points(*device, uniform_values<Real>(count * 2 * width));
  const Buffer<Real> out(*device, count * count);
  const Rows<const Real> rows{points.view().data, 2 * width};
  time_pairs(state, *device, count * count, [&] {
    device->matrices<Real>().distributions().sum_pairs({rows, rows, count * count, count}, {width, term},
                                                       out.view().data);
  });
}

/// From N(0, I) to Gaussians whose means and log variances lie between 0 and 1.
void time_lifts(benchmark::State& state, Device* device) {
  const GaussianParts parts{static_cast<int>(state.range(0))};
  const Index count = device->is_host() ? 256 : 65'536;
  std::vector<double> origin(parts.size());
  for (int i = 0; i < parts.d; ++i) origin[parts.factored(Factored::whitener) + i * (parts.d + 1)] = 1;
  const Buffer<double> start(*device, origin);
  const Buffer<double> ends(*device, uniform_values<double>(count * parts.size()));
  const Buffer<double> distances(*device, count);
  const Buffer<double> residuals(*device, std::vector<double>(count));
  const Rows<const double> from{start.view().data, 0};
  const Rows<const double> to{ends.view().data, parts.size()};
  time_pairs(state, *device, count, [&] {
    device->matrices<double>().distributions().lift({{from, to, count},
                                                     parts,
                                                     from.field(parts.factored(Factored::whitener)),
                                                     to,
                                                     distances.view().data,
                                                     {},
                                                     residuals.view().data});
  });
}

}  // namespace

void register_distribution_kernels(Device& device) {
  register_sizes(device, "squared_gaps_f32", {784}, time_pair_sums<float>, PairTerm::squared_gap);
  register_sizes(device, "squared_gaps_f64", {10, 784}, time_pair_sums<double>, PairTerm::squared_gap);
  register_sizes(device, "kl_f64", {100}, time_pair_sums<double>, PairTerm::weighted_by_first);
  register_sizes(device, "gaussian_lifts", {2, 10}, time_lifts);
}

}  // namespace infogeo
