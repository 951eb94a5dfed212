#include "engine/geometry/analysis/flow.hpp"

#include <fmt/format.h>

#include "engine/data/whole_array.hpp"
#include "engine/maths/decompositions.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {
namespace {

/// A feature that is constant becomes 0.
void standardise(Domain& domain) {
  for (auto column : domain.rows.colwise()) {
    const bool varies = column.maxCoeff() > column.minCoeff();
    column.array() -= column.mean();
    column *= varies ? std::sqrt(column.size() - 1) / column.stableNorm() : 0;
  }
}

/// At time t the basis is start cos(t angles) + away sin(t angles).
struct SubspacePath {
  Matrix start;
  Matrix away;
  Vector angles;
};

SubspacePath path_between(const Matrix& from, const Matrix& to, double epsilon) {
  const SingularSystem cosines = singular_system(times(from.transpose(), to));
  if (cosines.values.minCoeff() <= 16 * epsilon)
    throw InputError(fmt::format(
        "the geodesic between the domains is not unique: their subspaces have a right angle\nTry another {}.",
        key("dimension")));
  SubspacePath path{times(from, cosines.left), times(to, cosines.right), cosines.values};
  for (Index j = 0; j < from.cols(); ++j) {
    path.away.col(j) -= cosines.values[j] * path.start.col(j);
    path.angles[j] = std::atan2(path.away.col(j).norm(), cosines.values[j]);
    path.away.col(j).normalize();
  }
  return path;
}

/// M M^T is the integral of the projections along the path. For each angle that is a 2 x 2 matrix, whose
/// Cholesky factor this takes.
Matrix kernel_map(const SubspacePath& path) {
  const Index d = path.angles.size();
  Matrix map(path.start.rows(), 2 * d);
  for (Index j = 0; j < d; ++j) {
    const double angle = path.angles[j];
    const double stay = (1 + sinc(2 * angle)) / 2;
    const double cross = std::sin(angle) * sinc(angle) / 2;
    map.col(j) = (stay * path.start.col(j) + cross * path.away.col(j)) / std::sqrt(stay);
    map.col(d + j) = std::sqrt(std::max(1 - stay - cross * cross / stay, 0.0)) * path.away.col(j);
  }
  return map;
}

Matrix sampled_map(const SubspacePath& path, Index steps) {
  const Index d = path.angles.size();
  Matrix map(path.start.rows(), (steps + 1) * d);
  for (Index step = 0; step <= steps; ++step) {
    const Vector angles = path.angles * step / steps;
    map.middleCols(step * d, d) = path.start * angles.array().cos().matrix().asDiagonal() +
                                  path.away * angles.array().sin().matrix().asDiagonal();
  }
  return map / std::sqrt(steps + 1);
}

}  // namespace

void AdaptationSettings::declare(SettingList& list) {
  list.choice("method", method, {"kernel", "sampled", "none"},
              "Project on all subspaces along the geodesic, on some, or not at all");
  list.integer("dimension", dimension, {1}, "Of each domain's principal subspace")
      .by_default("20, or half the features");
  list.integer("steps", steps, {1, 1000}, "Between the sampled subspaces, from the source's to the target's");
  list.choice("scaling", scaling, {"standard", "histogram", "none"},
              "Each domain's features get mean 0 and variance 1; histograms are first divided by their sums");
}

Matrix adapt_domains(Domain& source, Domain& target, const AdaptationSettings& settings) {
  const Index features = source.rows.cols();
  for (Domain* domain : {&source, &target}) {
    if (settings.scaling == "none") break;
    if (domain->rows.rows() < 2) throw InputError(domain->name + " has one usable item, too few to scale by");
    standardise(*domain);
  }
  if (settings.method == "none") return {};

  const SingularSystem from = principal_axes(centred(source.rows), source.epsilon);
  const SingularSystem to = principal_axes(centred(target.rows), target.epsilon);
  const Index most = std::min(from.values.size(), to.values.size());
  const auto usual = std::min({Index{20}, features / 2, most});
  const Index d = settings.dimension.value_or(std::max<Index>(usual, 1));
  if (d > most)
    throw InputError(fmt::format("the items of {} vary in {} directions, too few for {} {}",
                                 (most == to.values.size() ? target : source).name, most, key("dimension"),
                                 d));
  const SubspacePath path =
      path_between(from.right.leftCols(d), to.right.leftCols(d), std::numeric_limits<double>::epsilon());
  Matrix map = settings.method == "kernel" ? kernel_map(path) : sampled_map(path, settings.steps);
  for (Domain* domain : {&source, &target}) domain->rows = times(domain->rows, map);
  return map;
}

}  // namespace infogeo::geometry
