// The speed of distances between subspaces and between curves, with the points on the device.

#include <random>

#include "bench/pair_timing.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/matrices.hpp"
#include "kernels/shapes.hpp"

namespace infogeo {
namespace {

/// Items of orthonormal columns, by Gram and Schmidt.
std::vector<double> random_frames(Index count, Index n, Index k) {
  std::mt19937 random;
  std::vector<double> values(count * k * n);
  for (double& value : values) value = std::normal_distribution()(random);
  for (Index column = 0; column < count * k; ++column) {
    double* x = &values[column * n];
    for (Index before = column / k * k; before <= column; ++before) {
      const double product = std::inner_product(x, x + n, &values[before * n], 0.0);
      for (Index i = 0; i < n; ++i)
        x[i] = before == column ? x[i] / std::sqrt(product) : x[i] - product * values[before * n + i];
    }
  }
  return values;
}

void time_subspaces(benchmark::State& state, Device* device) {
  constexpr int n = 60;
  const int k = static_cast<int>(state.range(0));
  const Index count = device->is_host() ? 64 : 1024;
  const Buffer<double> frames(*device, random_frames(2 * count, n, k));
  const Buffer<double> out(*device, count * count);
  const Rows<const double> rows{frames.view().data, Index{n} * k};
  time_pairs(state, *device, count * count, [&] {
    device->matrices<double>().shapes().for_each_pair(
        SubspaceDistance<double>{{{rows, rows.from(count), count * count, count}, n, k, n}, out.view().data});
  });
}

void time_open_curves(benchmark::State& state, Device* device) {
  const Index n = state.range(0);
  const Index count = device->is_host() ? 4 : 64;
  const WarpLists lists(static_cast<int>(n));
  const Buffer<WarpStep> steps(*device, lists.steps);
  const Buffer<WarpPiece> pieces(*device, lists.pieces);
  const Buffer<double> curves(*device, random_frames(2 * count, 2 * n, 1));
  const Buffer<double> out(*device, count * count);
  const Rows<const double> rows{curves.view().data, 2 * n};
  ElasticPairs<double> work{
      {rows, rows.from(count), count * count, count}, lists.grid, 2, false, 1, 1, out.view().data};
  work.grid.steps = steps.view().data;
  work.grid.pieces = pieces.view().data;
  time_pairs(state, *device, count * count, [&] { device->matrices<double>().shapes().match(work); });
}

}  // namespace

void register_shape_kernels(Device& device) {
  register_sizes(device, "subspace_distances", {2, 8}, time_subspaces);
  register_sizes(device, "open_curves", {100}, time_open_curves);
}

}  // namespace infogeo
