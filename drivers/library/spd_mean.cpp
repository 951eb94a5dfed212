#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "drivers/library/callers_place.hpp"
#include "engine/geometry/detail/karcher_descent.hpp"
#include "engine/geometry/spd/affine.hpp"
#include "infogeo/spd.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::spd {
namespace {

template <class Real>
void check_mean(View<const Real, 3> a, View<Real, 2> out, const MeanOptions& options) {
  const auto require = [](bool holds, const std::string& reason) {
    if (!holds) throw InputError("spd::mean: " + reason);
  };
  const auto [count, n, columns] = a.extents;
  require(count >= 0 && n == columns && n >= 1 && n <= largest_matrix && out.extents[0] == n &&
              out.extents[1] == n,
          fmt::format("a has the shape [{}], and out [{}]", fmt::join(a.extents, ", "),
                      fmt::join(out.extents, ", ")));
  require(out.data != nullptr && (count == 0 || a.data != nullptr), "a or out has no memory");
  require(options.weights.empty() || std::ssize(options.weights) == count,
          fmt::format("there are {} weights for {} matrices", options.weights.size(), count));
  require(
      std::ranges::all_of(options.weights,
                          [](double weight) { return weight == 0 || (weight > 1e-100 && weight < 1e100); }),
      "each weight must be 0, or from 1e-100 to 1e100");
  const double tolerance = options.tolerance.value_or(0);
  require(tolerance >= 0 && tolerance <= 1 && options.max_iterations >= 1,
          "the tolerance must be from 0 to 1, and max_iterations at least 1");
}

}  // namespace

template <class Real>
MeanResult mean(Device& device, Matrices<Real> a, View<Real, 2> out, const MeanOptions& options) {
  library::CallersPlace place(device, options.communicator,
                              fmt::format("mean {} {} {} {}", a.extents[1], sizeof(Real),
                                          options.tolerance.value_or(-1), options.max_iterations));
  const Ranks& ranks = place.runtime().ranks();
  ranks.on_each([&] { check_mean(a, out, options); });
  return place.run([&] {
    const Index count = a.extents[0];
    const Index size = out.size();
    geometry::AffineMetric<Real> metric(device, static_cast<int>(a.extents[1]), {}, 1);
    geometry::HeldPoints<Real> points(metric, device);
    const Index batch = geometry::batch_size(place.runtime(), size * sizeof(Real));
    const auto for_batches = [&](const auto& visit, Index tile) {
      const Index step = round_up(batch, tile);
      for (Index first = 0; first < count; first += step)
        points.for_batches({first, std::min(first + step, count)}, visit);
    };
    geometry::KarcherDescent<Real> descent(for_batches, metric, place.runtime());
    const geometry::Membership membership{.weights = options.weights};

    std::vector<Real> start;
    ranks.on_each([&] {
      points.resize({0, count});
      if (count > 0) points.put(0, {{a.data, size}, count, epsilon_of<Real>});
      for (Index i = 0; i < count; ++i) {
        if (const Status status = points.all().statuses[i]; status != Status::fine) {
          std::vector<Real> bad(size);
          device.read(bad.data(), a.data + i * size, size * sizeof(Real));
          throw InputError(fmt::format(
              "spd::mean: a[{}] {}", i,
              metric.explain(std::vector<double>(bad.begin(), bad.end()), status, epsilon_of<Real>, false)));
        }
        if (start.empty() && membership.weight(i) > 0)
          start = descent.moved(points.all().part({i, i + 1}), std::vector<Real>(size));
      }
    });
    start = ranks.join(start);
    if (start.empty()) throw InputError("spd::mean: there is no matrix with a weight above 0");
    start.resize(size);

    const geometry::Means<Real> found =
        descent.descend(membership, start, {options.tolerance, options.max_iterations}, false);
    const geometry::MeanReport& report = found.reports[0];
    if (!report.converged)
      throw Error(fmt::format("spd::mean did not converge: its gradient norm is {:.2g} after {} iterations",
                              report.gradient_norm, report.iterations));
    device.write(out.data, found.points.data(), out.bytes());
    return MeanResult{report.variance, report.gradient_norm, report.iterations};
  });
}

template MeanResult mean(Device&, Matrices<float>, View<float, 2>, const MeanOptions&);
template MeanResult mean(Device&, Matrices<double>, View<double, 2>, const MeanOptions&);

}  // namespace infogeo::spd
