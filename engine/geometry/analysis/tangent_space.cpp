// Principal components and ridge regression in the tangent space at the mean.

#include <Eigen/Cholesky>

#include "engine/geometry/analysis/analysis.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/io/errors.hpp"
#include "engine/maths/decompositions.hpp"

namespace infogeo::geometry {
namespace {

template <class Real>
Matrix rows_at(const std::vector<Real>& all, Index items, const std::vector<Index>& places) {
  if (all.empty()) return {};
  const Index width = std::ssize(all) / items;
  Matrix rows(places.size(), width);
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index j = 0; j < width; ++j) rows(i, j) = all[places[i] * width + j];
  }
  return rows;
}

/// (I - own own^T)^-1 residuals, for a group whose block of the hat matrix is own own^T. NaN if that is
/// singular.
Eigen::MatrixXd left_out_residuals(const Eigen::MatrixXd& own, const Eigen::MatrixXd& residuals) {
  const auto solve = [](const Eigen::MatrixXd& factor, const Eigen::MatrixXd& right) -> Eigen::MatrixXd {
    const Eigen::LDLT<Eigen::MatrixXd> rest(Eigen::MatrixXd::Identity(factor.rows(), factor.rows()) -
                                            factor * factor.transpose());
    return rest.solve(right) * (rest.vectorD().minCoeff() > 1e-10 ? 1 : NAN);
  };
  if (own.rows() <= own.cols()) return solve(own, residuals);
  return residuals + own * solve(own.transpose(), own.transpose() * residuals);  // Woodbury's identity
}

/// Ridge regression with an intercept that has no penalty. One decomposition serves every penalty.
class Ridge {
 public:
  /// The rows of each of the `groups` are left out together, and any other row alone.
  Ridge(const Matrix& x, const Matrix& y, std::vector<std::vector<Index>> groups, double epsilon)
      : groups_(std::move(groups)),
        y_(y),
        x_mean_(x.colwise().mean()),
        y_mean_(y.colwise().mean()),
        axes_(principal_axes(centred(x), epsilon)),
        along_(times(axes_.left.transpose(), centred(y))) {}

  Matrix predict(const Matrix& x, double penalty) const {
    const Vector gains = kept_shares(penalty).cwiseQuotient(axes_.values);
    const Matrix slopes = times(axes_.right, gains.asDiagonal() * along_);
    return times(x.rowwise() - x_mean_, slopes).rowwise() + y_mean_;
  }

  /// Each training point's prediction from the others. NaN where they do not determine it.
  Matrix left_out(double penalty) const {
    const Vector shares = kept_shares(penalty);
    const Matrix residuals = centred(y_) - times(axes_.left, shares.asDiagonal() * along_);
    const Vector freedom =
        1 - 1 / static_cast<double>(y_.rows()) - times(axes_.left.cwiseAbs2(), shares).col(0).array();
    const Vector factors = (freedom.array() > 1e-10).select(freedom.cwiseInverse(), NAN);
    Matrix predictions = y_ - factors.asDiagonal() * residuals;
    for (const std::vector<Index>& rows : groups_) {
      Eigen::MatrixXd own(rows.size(), shares.size() + 1);
      own << axes_.left(rows, Eigen::all) * shares.cwiseSqrt().asDiagonal(),
          Vector::Constant(own.rows(), 1 / std::sqrt(y_.rows()));
      predictions(rows, Eigen::all) =
          y_(rows, Eigen::all) - left_out_residuals(own, residuals(rows, Eigen::all));
    }
    return predictions;
  }

  double best_penalty() const {
    const double scale = axes_.values.size() == 0 ? 1 : axes_.values[0] * axes_.values[0];
    double best = scale;
    double least = INFINITY;
    for (int quarter = 8; quarter >= -36; --quarter) {
      const double penalty = scale * std::pow(10.0, quarter / 4.0);
      const double error = (left_out(penalty) - y_).squaredNorm();
      if (error < least) std::tie(least, best) = std::pair(error, penalty);
    }
    return best;
  }

 private:
  Vector kept_shares(double penalty) const {
    return axes_.values.array().square() / (axes_.values.array().square() + penalty);
  }

  std::vector<std::vector<Index>> groups_;
  Matrix y_;
  Eigen::RowVectorXd x_mean_;
  Eigen::RowVectorXd y_mean_;
  SingularSystem axes_;
  Matrix along_;
};

}  // namespace

TangentSample::TangentSample(const Items& training, const std::optional<Items>& tested,
                             const ManifoldSettings& manifold, const MeanRequest& request,
                             bool with_logarithms, Runtime& runtime) {
  in_precision(request.arrays, {training, tested.value_or(training)}, [&]<class Real>(Real) {
    const auto opened = open_manifold<Real>(manifold, training.array(), runtime);
    if (tested) test = TangentRows{.bad = Points<Real>(*tested, *opened, runtime).check(request.arrays)};
    const Means<Real> means = mean_of<Real>(training, {}, *opened, request, train.bad, runtime);
    mean.resize(std::ssize(means.points));
    std::ranges::copy(means.points, mean.data());
    report = means.reports[0];
    epsilon = training.epsilon<Real>();

    BasePoint<Real> base(means.points, *opened, runtime.device());
    const auto fill = [&](TangentRows& into, const Items& items) {
      into.places = places_without(into.bad, items.size());
      into.rows = rows_at(base.gather(items, true, runtime), items.size(), into.places);
    };
    fill(train, training);
    if (tested) fill(*test, *tested);
    if (with_logarithms)
      logarithms = rows_at(base.gather(training, false, runtime), training.size(), train.places);
  });
}

PrincipalGeodesics principal_geodesics(const TangentSample& sample, std::optional<Index> components,
                                       const std::string& name) {
  SingularSystem axes;
  if (sample.train.rows.rows() > 1) axes = principal_axes(centred(sample.train.rows), sample.epsilon);
  const Index kept = components.value_or(std::clamp<Index>(axes.values.size(), 1, 10));
  if (kept > axes.values.size())
    throw input_error("the points of {} vary in {} directions, too few for {} {}", name, axes.values.size(),
                      key("components"), kept);

  PrincipalGeodesics found;
  const Vector values = axes.values.head(kept);
  const TangentRows& queries = sample.queries();
  found.scores = queries.rows.size() == 0 ? nan_vector(queries.items() * kept)
                                          : with_gaps(times(queries.rows, axes.right.leftCols(kept)),
                                                      queries.places, queries.items());
  // Charts and users' vectors differ by a linear map, so the same sums of either give the same directions.
  found.directions = flat(values.cwiseInverse().asDiagonal() *
                          times(axes.left.leftCols(kept).transpose(), sample.logarithms));
  found.variances = values.cwiseAbs2() / (sample.train.rows.rows() - 1);
  for (const double value : values) found.shares.push_back(value * value / axes.values.squaredNorm());
  return found;
}

PredictionErrors prediction_errors(const Matrix& predictions, const Matrix& truth) {
  const Matrix residuals = predictions - truth;
  return {residuals.cwiseAbs().mean(), std::sqrt(residuals.cwiseAbs2().mean())};
}

Regression regress(const TangentSample& sample, const Matrix& values, const std::optional<Labels>& groups,
                   std::optional<double> penalty) {
  const Matrix y = values(sample.train.places, Eigen::all);
  std::vector<std::vector<Index>> members(groups && groups->names.size() > 1 ? groups->names.size() : 0);
  for (Index row = 0; row < y.rows() && !members.empty(); ++row)
    members[groups->codes[sample.train.places[row]]].push_back(row);
  std::erase_if(members, [](const std::vector<Index>& rows) { return rows.size() < 2; });
  const Ridge ridge(sample.train.rows, y, std::move(members), sample.epsilon);
  Regression fit{penalty ? *penalty : ridge.best_penalty()};
  fit.predictions = ridge.left_out(fit.penalty);
  fit.left_out = prediction_errors(fit.predictions, y);
  if (sample.test) fit.predictions = ridge.predict(sample.test->rows, fit.penalty);
  if (!fit.predictions.allFinite())
    throw input_error(
        "with {} {}, the other points do not determine each prediction\nGive a larger one, or none to have "
        "it chosen.",
        key("penalty"), fit.penalty);
  return fit;
}

}  // namespace infogeo::geometry
