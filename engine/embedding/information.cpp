// A point's information is the length of the curve of its distributions, as tau goes from 0 to infinity.

#include <boost/math/quadrature/gauss_kronrod.hpp>

#include "engine/embedding/cloud.hpp"

namespace infogeo::embedding {
namespace {

constexpr Index usual_information_neighbours = 100;

double accumulated_information(const Vector& squared_distances) {
  Eigen::ArrayXd s = squared_distances.array() - squared_distances.minCoeff();
  // Distances that differ by rounding alone would add a stretch of the curve that is not there.
  s = (s > 1e-13 * squared_distances.minCoeff()).select(s, 0);
  if (s.maxCoeff() == 0) return 0;
  s /= s.maxCoeff();
  // With tau = sinh(u), each scale of the distances gets its share of the nodes.
  const auto speed = [&](double u) {
    const Eigen::ArrayXd x = std::sinh(u) * s;
    const Eigen::ArrayXd weights = (x < 100).select((-x.min(100)).exp(), 0);
    const double mean = (weights * s).sum() / weights.sum();
    return std::cosh(u) * std::sqrt((weights * (s - mean).square()).sum() / weights.sum());
  };
  const double end = std::asinh(70 / (s > 0).select(s, 1).minCoeff());
  return boost::math::quadrature::gauss_kronrod<double, 31>::integrate(speed, 0, end, 8, 1e-8);
}

}  // namespace

void InformationSettings::declare(SettingList& list) { cloud.declare(list, usual_information_neighbours); }

CloudResult measure_information(const InformationSettings& settings, Runtime& runtime) {
  const Cloud cloud(settings.cloud.points, settings.cloud.arrays, runtime);
  const Index k = cloud.neighbours_for(settings.cloud.neighbours, usual_information_neighbours);
  const ResultLayout layout = layout_for(cloud.items(), {{"result", cloud.precision()}}, {},
                                         provenance(settings, "embedding information", {cloud.items()}));
  ResultStream stream(runtime, settings.cloud.output, paths_of({cloud.items()}), layout);
  const std::vector<Index> neighbours = cloud.find_neighbours(k);
  std::vector<double> mine(cloud.share().size());
  cloud.for_share("integrating", [&](Index point, int /*thread*/) {
    const Index place = point - cloud.share().first;
    mine[place] =
        accumulated_information(cloud.squared_distances(point, std::span(neighbours).subspan(place * k, k)));
  });
  const Vector all = Vector::Map(runtime.ranks().join(mine).data(), cloud.size());
  write_as(cloud.precision(), stream, "result", all);
  stream.finish({{"information", all.mean()}});
  return {{cloud.size(), 0, result_shape(layout), cloud.precision()}, k, {all.mean()}};
}

}  // namespace infogeo::embedding
