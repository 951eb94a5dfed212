
#include "engine/geometry/analysis/analysis.hpp"
#include "engine/geometry/detail/neighbours.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/io/errors.hpp"
#include "engine/maths/decompositions.hpp"
#include "engine/neighbours/vote.hpp"

namespace infogeo::geometry {
namespace {

/// A feature that is constant becomes 0.
void standardise(Matrix& rows) {
  for (auto column : rows.colwise()) {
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
    throw input_error(
        "the geodesic between the domains is not unique: their subspaces have a right angle\nTry another {}.",
        key("dimension"));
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

Matrix stacked(const Matrix& top, const Matrix& bottom) {
  Matrix both(top.rows() + bottom.rows(), top.cols());
  both.topRows(top.rows()) = top;
  if (bottom.size() > 0) both.bottomRows(bottom.rows()) = bottom;
  return both;
}

/// Ranks share out the queries. Collective.
Neighbours<double> nearest_rows(const Matrix& queries, const Matrix& voters, Index kept, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const auto space = euclidean_space(voters.cols(), "the features", runtime);
  Neighbours<double> mine;
  ranks.on_each([&] {
    const auto hold = [](HeldPoints<double>& held, const Matrix& rows) {
      const Vector values = flat(rows);
      held.assign({values.data(), static_cast<std::size_t>(values.size())});
    };
    HeldPoints<double> candidates(*space, runtime.device());
    HeldPoints<double> batch(*space, runtime.device());
    hold(candidates, voters);
    TiledDistances<double> tiles(*space, runtime);
    const Range share = Range{0, queries.rows()}.piece(ranks.rank(), ranks.size());
    const Index step = tiles.queries_for(voters.rows(), kept);
    for (Index first = share.first; first < share.last; first += step) {
      hold(batch, queries.middleRows(first, std::min(step, share.last - first)));
      const Neighbours<double> found = tiles.nearest(batch.all(), candidates, kept);
      mine.distances.insert(mine.distances.end(), found.distances.begin(), found.distances.end());
      mine.indices.insert(mine.indices.end(), found.indices.begin(), found.indices.end());
    }
  });
  return {ranks.join(mine.distances), ranks.join(mine.indices)};
}

}  // namespace

Domain::Domain(Items opened, DomainScaling scaling, const ArraySettings& arrays, const Ranks& ranks)
    : items(std::move(opened)), good(items, arrays, ranks) {
  for (Index i = 0; scaling == DomainScaling::histogram && i < good.rows.rows(); ++i) {
    if (good.rows.row(i).minCoeff() < 0)
      throw InputError(items.name_of(good.places[i]) + " has a negative value, so it is no histogram");
    if (const double sum = good.rows.row(i).sum(); sum > 0) good.rows.row(i) /= sum;
  }
}

Matrix adapt_domains(Domain& source, Domain& target, const AdaptationOptions& options) {
  const Index features = source.good.rows.cols();
  for (Domain* domain : {&source, &target}) {
    if (options.scaling == DomainScaling::none) break;
    if (domain->good.rows.rows() < 2)
      throw InputError(domain->items.array().name() + " has one usable item, too few to scale by");
    standardise(domain->good.rows);
  }
  if (options.method == AdaptationMethod::none) return {};

  const SingularSystem from = principal_axes(centred(source.good.rows), source.items.epsilon<double>());
  const SingularSystem to = principal_axes(centred(target.good.rows), target.items.epsilon<double>());
  const Index most = std::min(from.values.size(), to.values.size());
  const auto usual = std::min({Index{20}, features / 2, most});
  const Index d = options.dimension.value_or(std::max<Index>(usual, 1));
  if (d > most)
    throw input_error("the items of {} vary in {} directions, too few for {} {}",
                      (most == to.values.size() ? target : source).items.array().name(), most,
                      key("dimension"), d);
  const SubspacePath path =
      path_between(from.right.leftCols(d), to.right.leftCols(d), std::numeric_limits<double>::epsilon());
  Matrix map =
      options.method == AdaptationMethod::kernel ? kernel_map(path) : sampled_map(path, options.steps);
  for (Domain* domain : {&source, &target}) domain->good.rows = times(domain->good.rows, map);
  return map;
}

Predictions classify_adapted(Domain source, Domain target, const Matrix& examples,
                             const std::vector<std::int32_t>& voter_classes, Index neighbours,
                             const AdaptationOptions& options, Runtime& runtime) {
  Matrix& rows = target.good.rows;
  const Index asked = rows.rows();
  if (examples.size() > 0) rows = stacked(rows, examples);
  runtime.ranks().on_each([&] { adapt_domains(source, target, options); });
  const Neighbours<double> nearest =
      nearest_rows(rows.topRows(asked), stacked(source.good.rows, rows.bottomRows(rows.rows() - asked)),
                   neighbours, runtime);
  Predictions predictions{std::vector<std::int32_t>(target.items.size(), -1),
                          std::vector<double>(target.items.size(), NAN), target.good.bad};
  std::vector<std::int32_t> votes;
  for (Index i = 0; const Index place : target.good.places) {
    if (!std::isfinite(nearest.distances[i * neighbours]))
      throw input_error("the distances from {} overflow", target.items.name_of(place));
    predictions.classes[place] =
        count_votes(std::span(nearest.indices).subspan(i * neighbours, neighbours), voter_classes, votes);
    predictions.distances[place] = nearest.distances[i++ * neighbours];
  }
  return predictions;
}

}  // namespace infogeo::geometry
