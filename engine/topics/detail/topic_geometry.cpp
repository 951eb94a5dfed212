#include "engine/topics/detail/topic_geometry.hpp"

#include <cmath>

#include "kernels/core/buffer.hpp"
#include "kernels/core/error.hpp"
#include "kernels/networks.hpp"

namespace infogeo::topics {
namespace {

Block<double> upload_square_roots(const UsedTopics& topics, Range words, Buffer<double>& memory,
                                  Device& device) {
  std::vector<double> rows = topics.probabilities(words);
  for (double& value : rows) value = std::sqrt(value);
  const View<double> roots = memory.resize_exactly(std::ssize(rows));
  device.write(roots.data, rows.data(), roots.bytes());
  return {roots.data, words.size(), topics.size()};
}

/// The inner products that points at these distances have about their centre.
std::vector<double> centred_products(const std::vector<double>& distances, Index count) {
  std::vector<double> products(distances.size());
  std::vector<double> means(count);
  double mean = 0;
  for (Index i = 0; i < count * count; ++i) {
    products[i] = -distances[i] * distances[i] / 2;
    means[i / count] += products[i] / static_cast<double>(count);
  }
  for (const double row_mean : means) mean += row_mean / static_cast<double>(count);
  for (Index i = 0; i < count * count; ++i) products[i] += mean - means[i / count] - means[i % count];
  return products;
}

}  // namespace

std::vector<double> topic_similarities(const UsedTopics& a, const UsedTopics& b, Device& device) {
  if (a.size() == 0 || b.size() == 0) return {};
  NetworkKernels<double>& kernels = device.networks<double>();
  const Buffer<double> sums(device, std::vector<double>(a.size() * b.size()));
  const Block<double> out{sums.view().data, a.size(), b.size()};
  Buffer<double> left(device);
  Buffer<double> right(device);
  for (const Range words : b.blocks()) {
    const Block<double> roots = upload_square_roots(a, words, left, device);
    if (&a == &b) {
      kernels.add_gram(roots, out);
    } else {
      kernels.multiply(roots.transposed(), upload_square_roots(b, words, right, device), out, 1, 1);
    }
  }
  if (&a == &b) kernels.for_each_cell(cells::Mirror<double>{{out}});
  return sums.to_host();
}

PlaneMap map_to_plane(const std::vector<double>& distances, Index count, Device& device) {
  PlaneMap map{std::vector<std::array<double, 2>>(count)};
  if (count < 2) return map;
  const Buffer<double> matrix(device, centred_products(distances, count));
  const Buffer<double> spectrum(device, count);
  const Buffer<int> status(device, 1);
  device.networks<double>().eigen({matrix.view().data, count, count}, true, spectrum.view().data,
                                  status.view().data);
  if (status.to_host()[0] != 0) throw Error("the eigenvalues for the map of topics did not converge");

  std::vector<double> values = spectrum.to_host();
  double all = 0;
  for (double& value : values) {
    if (value < 1e-10) value = 0;  // rounding, or curvature that no plane can show
    all += value;
  }
  std::vector<double> vector(count);
  for (Index axis = 0; axis < 2; ++axis) {
    const Index row = count - 1 - axis;
    device.read(vector.data(), matrix.matrix(count)[row], count * sizeof(double));
    // An eigenvector's sign is arbitrary, so the first point fixes it.
    const double length = std::copysign(std::sqrt(values[row]), vector[0]);
    for (Index i = 0; i < count; ++i) map.points[i][axis] = length * vector[i];
  }
  if (all > 0) map.share_shown = (values[count - 1] + values[count - 2]) / all;
  return map;
}

}  // namespace infogeo::topics
