// Ridge regression in the tangent space at the mean (Turaga, Biswas and Chellappa, 2010).

#include <fmt/format.h>

#include <Eigen/Cholesky>

#include "engine/data/formula.hpp"
#include "engine/data/table_columns.hpp"
#include "engine/geometry/analysis/commands.hpp"
#include "engine/geometry/analysis/tangent_sample.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/maths/decompositions.hpp"
#include "engine/runtime/held_out.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {
namespace {

/// (I - own own^T)^-1 misses, for a group whose block of the hat matrix is own own^T. NaN if that is
/// singular.
Eigen::MatrixXd misses_without(const Eigen::MatrixXd& own, const Eigen::MatrixXd& misses) {
  const auto solve = [](const Eigen::MatrixXd& factor, const Eigen::MatrixXd& right) -> Eigen::MatrixXd {
    const Eigen::LDLT<Eigen::MatrixXd> rest(Eigen::MatrixXd::Identity(factor.rows(), factor.rows()) -
                                            factor * factor.transpose());
    return rest.solve(right) * (rest.vectorD().minCoeff() > 1e-10 ? 1 : NAN);
  };
  if (own.rows() <= own.cols()) return solve(own, misses);
  return misses + own * solve(own.transpose(), own.transpose() * misses);  // Woodbury's identity
}

/// With an intercept that has no penalty. One decomposition serves every penalty.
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
    const Matrix misses = centred(y_) - times(axes_.left, shares.asDiagonal() * along_);
    const Vector freedom =
        1 - 1 / static_cast<double>(y_.rows()) - times(axes_.left.cwiseAbs2(), shares).col(0).array();
    const Vector factors = (freedom.array() > 1e-10).select(freedom.cwiseInverse(), NAN);
    Matrix predictions = y_ - factors.asDiagonal() * misses;
    for (const std::vector<Index>& rows : groups_) {
      Eigen::MatrixXd own(rows.size(), shares.size() + 1);
      own << axes_.left(rows, Eigen::all) * shares.cwiseSqrt().asDiagonal(),
          Vector::Constant(own.rows(), 1 / std::sqrt(y_.rows()));
      predictions(rows, Eigen::all) = y_(rows, Eigen::all) - misses_without(own, misses(rows, Eigen::all));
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

PredictionErrors errors_of(const Matrix& misses) {
  return {misses.cwiseAbs().mean(), std::sqrt(misses.cwiseAbs2().mean())};
}

/// A value or a vector for each point. Collective.
Items values_for(const Items& points, const std::string& specification, const Ranks& ranks) {
  Items values(specification, {.item_rank = ArrayForm::rest, .items = points.size()}, {}, ranks);
  if (values.size() == 1 && points.size() > 1 &&
      values.array().item_size() == points.size())  // as MATLAB's rows
    values = Items(specification, {.items = points.size()}, {}, ranks);
  values.pair_with(points, true);
  if (values.size() != points.size())
    throw InputError(fmt::format("{} has {} values, but {} has {} points\nGive a number, or a row, for each.",
                                 values.array().name(), values.size(), points.array().name(), points.size()));
  return values;
}

Matrix finite_values(const Items& values) {
  Matrix rows = read_rows(values, {0, values.size()});
  for (Index i = 0; i < rows.rows(); ++i) {
    if (!rows.row(i).allFinite()) throw InputError(values.name_of(i) + " is not finite");
  }
  return rows;
}

}  // namespace

void RegressSettings::declare(SettingList& list) {
  list.argument("train", train, "Points");
  list.argument("values", values, "A number, or a row of them, for each");
  list.argument("test", test, "Points to predict for; without them, each training point from the others")
      .optional();
  list.output(output, "The predictions: .h5, .npy, .csv or .csv.gz").by_default("none");
  list.text("test-values", test_values, "ARRAY", "The test points' true values, for the errors")
      .by_default("none");
  list.include(manifold);
  list.real("penalty", penalty, {0}, "The weight of the squared slopes")
      .by_default("the best, leaving one out");
  list.include(mean);
  list.include(arrays);
  list.include(cache);
}

RegressResult regress(const RegressSettings& settings, Runtime& runtime) {
  if (settings.test.empty() && !settings.test_values.empty())
    throw InputError(fmt::format("{} needs test points", key("test-values")));
  if (!settings.test.empty() && settings.test_values.empty() && settings.output.label.empty())
    throw InputError(fmt::format("{} is needed for the predictions, or {} for their errors", key("output"),
                                 key("test-values")));
  const Ranks& ranks = runtime.ranks();
  const Items train(settings.train,
                    form_without(settings.train, {settings.values}, point_form(settings.manifold)),
                    settings.arrays, ranks);
  const std::optional<Items> test =
      points_like(train, settings.test,
                  form_without(settings.test, {settings.test_values}, point_form(settings.manifold)),
                  settings.arrays, ranks);
  const Items predicted = test.value_or(train);
  const Items values = values_for(train, settings.values, ranks);
  const Items truth =
      settings.test_values.empty() ? values : values_for(predicted, settings.test_values, ranks);
  if (truth.array().item_size() != values.array().item_size()) values.require_like(truth);
  require_same_columns(values.array().name(), values.array().headings(), false, truth);
  Matrix known;
  Matrix true_values;
  ranks.on_root(
      [&] { std::tie(known, true_values) = std::pair(finite_values(values), finite_values(truth)); });

  const Shape each = known.cols() == 1 ? Shape{} : values.array().item_shape();
  const ResultLayout layout = layout_for(predicted, {{"result", Element::float64, each}}, settings.arrays,
                                         provenance(settings, "regress", {train, values}));
  ResultStream stream(runtime, settings.output, paths_of({train, values, predicted, truth}), layout);
  const TangentSample sample(train, test, settings.manifold, {settings.mean, settings.arrays, settings.cache},
                             false, runtime);
  if (sample.train.places.size() < 3)
    throw InputError(fmt::format("{} has {} usable points, and a regression needs 3", train.array().name(),
                                 sample.train.places.size()));
  if (sample.last().places.empty()) throw InputError(predicted.array().name() + " has no usable point");

  RegressResult result{{predicted.size(), std::ssize(sample.last().bad), result_shape(layout)},
                       sample.report};
  Vector all;
  const std::optional<Labels> groups = groups_to_keep_whole(settings.train, train.array(), runtime);
  ranks.on_root([&] {
    const Matrix y = known(sample.train.places, Eigen::all);
    std::vector<std::vector<Index>> members(groups && groups->names.size() > 1 ? groups->names.size() : 0);
    for (Index row = 0; row < y.rows() && !members.empty(); ++row)
      members[groups->codes[sample.train.places[row]]].push_back(row);
    std::erase_if(members, [](const std::vector<Index>& rows) { return rows.size() < 2; });
    const Ridge ridge(sample.train.rows, y, std::move(members), sample.epsilon);
    result.penalty = settings.penalty ? *settings.penalty : ridge.best_penalty();
    Matrix predictions = ridge.left_out(result.penalty);
    result.left_out = errors_of(predictions - y);
    if (test) predictions = ridge.predict(sample.last().rows, result.penalty);
    if (!predictions.allFinite())
      throw InputError(
          fmt::format("with {} {}, the other points do not determine each prediction\nGive a larger one, or "
                      "none to have it chosen.",
                      key("penalty"), result.penalty));
    if (!settings.test_values.empty())
      result.test = errors_of(predictions - true_values(sample.last().places, Eigen::all));
    all = with_gaps(predictions, sample.last().places, predicted.size());
  });
  write_as(Element::float64, stream, "result", all);
  if (settings.arrays.skips_bad_items()) stream.write_status("status", predicted.size(), sample.last().bad);
  stream.finish({{"penalty", result.penalty}});
  return result;
}

}  // namespace infogeo::geometry
