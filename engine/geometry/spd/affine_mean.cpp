#include "engine/geometry/spd/affine_mean.hpp"

#include "engine/geometry/detail/karcher_descent.hpp"
#include "engine/geometry/spd/affine.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::geometry {

template <class Real>
MeanReport affine_mean(View<const Real, 3> a, std::span<const double> weights, const MeanSettings& settings,
                       View<Real, 2> out, Runtime& runtime) {
  Device& device = runtime.device();
  const Ranks& ranks = runtime.ranks();
  const Index count = a.extents[0];
  const Index size = out.size();
  AffineMetric<Real> metric(device, static_cast<int>(a.extents[1]), {}, 1);
  HeldPoints<Real> points(metric, device);
  const Index batch = batch_size(runtime, size * sizeof(Real));
  const auto for_batches = [&](const auto& visit, Index tile) {
    const Index step = round_up(batch, tile);
    for (Index first = 0; first < count; first += step)
      points.for_batches({first, std::min(first + step, count)}, visit);
  };
  KarcherDescent<Real> descent(for_batches, metric, runtime);
  const Membership membership{.weights = weights};

  std::vector<Real> start;
  ranks.on_each([&] {
    points.resize({0, count});
    if (count > 0) points.put(0, {{a.data, size}, count, epsilon_of<Real>});
    for (Index i = 0; i < count; ++i) {
      if (const Status status = points.all().statuses[i]; status != Status::fine) {
        std::vector<Real> bad(size);
        device.read(bad.data(), a.data + i * size, size * sizeof(Real));
        throw input_error(
            "a[{}] {}", i,
            metric.explain(std::vector<double>(bad.begin(), bad.end()), status, epsilon_of<Real>, false));
      }
      if (start.empty() && membership.weight(i) > 0)
        start = descent.moved(points.all().part({i, i + 1}), std::vector<Real>(size));
    }
  });
  start = ranks.join(start);
  if (start.empty()) throw InputError("there is no matrix with a weight above 0");
  start.resize(size);

  const Means<Real> found = descent.descend(membership, start, settings, false);
  const MeanReport& report = found.reports[0];
  if (!report.converged)
    throw Error(fmt::format("the mean did not converge: its gradient norm is {:.2g} after {} iterations",
                            report.gradient_norm, report.iterations));
  device.write(out.data, found.points.data(), out.bytes());
  return report;
}

template MeanReport affine_mean(View<const float, 3>, std::span<const double>, const MeanSettings&,
                                View<float, 2>, Runtime&);
template MeanReport affine_mean(View<const double, 3>, std::span<const double>, const MeanSettings&,
                                View<double, 2>, Runtime&);

}  // namespace infogeo::geometry
