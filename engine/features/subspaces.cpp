// Images, time series, sets and landmarks as points on the Grassmannian (Turaga, Veeraraghavan, Srivastava
// and Chellappa, 2011), and outlines as landmarks.

#include <fmt/format.h>

#include "engine/data/whole_array.hpp"
#include "engine/features/extraction.hpp"
#include "engine/features/features.hpp"
#include "engine/maths/decompositions.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::features {
namespace {

/// The first left singular vectors. Refuses the item if there are too few; `what` names the columns.
Matrix leading_subspace(const Matrix& columns, Index dimension, double epsilon, const char* what) {
  const SingularSystem system = columns.size() == 0 ? SingularSystem{} : singular_system(columns);
  const Index rank = columns.size() == 0 ? 0 : system.rank(std::max(1e-12, 8 * epsilon));
  if (rank < dimension)
    refuse_input(Status::not_positive,
                 fmt::format("is of too low a rank: its {} {} span {} dimensions, and {} are needed",
                             columns.cols(), what, rank, dimension));
  return system.left.leftCols(dimension);
}

/// The rounding of the samples relative to their spread, which may be far smaller than the samples are.
double rounding_after_centring(const Matrix& samples, double epsilon) {
  const double spread = centred(samples).cwiseAbs().maxCoeff();
  return spread == 0 ? 1 : epsilon * samples.cwiseAbs().maxCoeff() / spread;
}

Matrix subspace_of(const Matrix& samples, bool centre, Index dimension, double epsilon, const char* what) {
  if (!centre) return leading_subspace(samples.transpose(), dimension, epsilon, what);
  return leading_subspace(centred(samples).transpose(), dimension, rounding_after_centring(samples, epsilon),
                          what);
}

}  // namespace

// Away from the edges, every blurred image is a sum of the shifted ones.
Matrix blur_subspace(const Matrix& grey, Index side) {
  const Index height = grey.rows() - side + 1;
  const Index width = grey.cols() - side + 1;
  Matrix shifted(height * width, side * side);
  for (Index j = 0; j < side * side; ++j)
    shifted.col(j) = flat(grey.block(j / side, j % side, height, width));
  return leading_subspace(shifted, side * side, std::numeric_limits<float>::epsilon() / 8, "shifts");
}

Matrix set_subspace(const Matrix& samples, Index dimension, bool centre, double epsilon) {
  return subspace_of(samples, centre, dimension, epsilon, "samples");
}

Matrix landmark_subspace(const Matrix& points, double epsilon) {
  return leading_subspace(centred(points), points.cols(), rounding_after_centring(points, epsilon),
                          "coordinates");
}

LinearSystem fit_linear_system(const Matrix& samples, const DynamicsOptions& options, double epsilon) {
  const Index delays = options.delays;
  const Index d = options.order;
  const Index count = samples.rows() - delays + 1;
  if (count <= d)
    refuse_input(Status::not_positive, fmt::format("has {} samples, and {} {} needs {}", samples.rows(),
                                                   key("order"), d, d + delays));
  Matrix frames(count, delays * samples.cols());
  for (Index lag = 0; lag < delays; ++lag)
    frames.middleCols(lag * samples.cols(), samples.cols()) = samples.middleRows(lag, count);
  const Matrix observation = subspace_of(frames, options.centre, d, epsilon, "frames");
  const Matrix states = times(options.centre ? centred(frames) : frames, observation);

  const SingularSystem before = singular_system(states.topRows(count - 1));
  const Index rank = before.rank(1e-14);
  const Matrix transition =
      times(times(states.bottomRows(count - 1).transpose(), before.left.leftCols(rank)),
            before.values.head(rank).cwiseInverse().asDiagonal() * before.right.leftCols(rank).transpose());
  const Index p = observation.rows();
  Matrix observability(options.blocks * p, d);
  observability.topRows(p) = observation;
  for (Index block = 1; block < options.blocks; ++block)
    observability.middleRows(block * p, p) = times(observability.middleRows((block - 1) * p, p), transition);
  return {extended_basis(observability, d), transition, observation};
}

Matrix resample_curve(const Matrix& given, Index count, bool is_closed) {
  if (given.cols() > std::max<Index>(given.rows(), 3))
    refuse_input(
        Status::not_positive,
        fmt::format("has {} points in {} dimensions\nIf its axes are the other way round, give {} or {}.",
                    given.rows(), given.cols(), key("sample-axis"), key("batch-axis")));
  const Matrix corners = given.replicate(2, 1).topRows(given.rows() + (is_closed ? 1 : 0));
  std::vector<double> reach = {0};
  for (Index i = 1; i < corners.rows(); ++i)
    reach.push_back(reach.back() + (corners.row(i) - corners.row(i - 1)).stableNorm());
  if (reach.back() == 0) refuse_input(Status::not_positive, "has no length: all its points are in one place");

  Matrix points(count, corners.cols());
  for (Index j = 0, side = 0; j < count; ++j) {
    const double at =
        static_cast<double>(j) / static_cast<double>(is_closed ? count : count - 1) * reach.back();
    while (side + 2 < corners.rows() && reach[side + 1] <= at) ++side;
    const double share = at == reach[side] ? 0 : (at - reach[side]) / (reach[side + 1] - reach[side]);
    points.row(j) = (1 - share) * corners.row(side) + share * corners.row(side + 1);
  }
  return points;
}

}  // namespace infogeo::features
