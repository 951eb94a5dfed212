// Orthonormal frames, with the canonical metric (Edelman, Arias and Smith, 1998). The velocity X A + N, with
// A skew and N at right angles to X, has the chart X A / sqrt(2) + N.

#include <atomic>
#include <numbers>

#include "engine/geometry/detail/ode.hpp"
#include "engine/geometry/shapes/catalogue.hpp"
#include "engine/geometry/shapes/frames.hpp"

namespace infogeo::geometry {
namespace {

/// The skew matrix that starts with these columns and is 0 in its last block.
Matrix generator_of(const Matrix& columns) {
  const Index k = columns.cols();
  Matrix generator = Matrix::Zero(columns.rows(), columns.rows());
  generator.topRows(k) = -columns.transpose();
  generator.leftCols(k) = columns;
  return skew_part(generator);
}

class StiefelRules final : public FrameRules {
 public:
  explicit StiefelRules(const RuleSettings& given) : FrameRules(given, false), extra_(std::min(k, n - k)) {}

  std::optional<double> residual() const override { return residual_.load(); }

  Vector log(const Vector& x, const Vector& y, bool strict) const override {
    return chart_from(frame(x), way_between(frame(x), frame(y - x), strict));
  }

  Vector exp(const Vector& x, const Vector& chart, bool /*strict*/) const override {
    const Matrix way = unflat(velocity_of(x, chart), n);
    const Matrix basis = basis_for(frame(x), way);
    return flat(times(basis, exp_of_skew(generator_of(inner_products(basis, way))).leftCols(k)));
  }

  /// Seen from the frame that turns with the geodesic, a parallel vector obeys w' = -[L, w] / 2.
  Vector transport(const Vector& x, const Vector& y, const Vector& chart) const override {
    const Matrix way = way_between(frame(x), frame(y - x), true);
    const Matrix basis = basis_for(frame(x), way);
    const Matrix generator = generator_of(inner_products(basis, way));
    const double size = chart.norm();
    if (size == 0) return chart;
    const Matrix v = unflat(velocity_of(x, chart), n) / size;
    const Field field = [&](const Vector& state) {
      const Matrix w = generator_of(unflat(state, k + extra_));
      return flat((times(w, generator) - times(generator, w)).leftCols(k) / 2);
    };
    const Matrix inside =
        unflat(integrate(field, flat(inner_products(basis, v)), 1, 1e-14, 1000), k + extra_);
    return size * chart_from(frame(y),
                             times(basis, times(exp_of_skew(generator), inside)) +
                                 times(outside_of(basis, v), exp_of_skew(generator.topLeftCorner(k, k) / 2)));
  }

  Vector velocity_of(const Vector& x, const Vector& chart) const override {
    return flat(with_turn_times(std::numbers::sqrt2, frame(x), unflat(chart, n)));
  }

  Vector chart_of(const Vector& x, const Vector& velocity) const override {
    const Matrix v = unflat(velocity, n);
    require_tangent(symmetrised(inner_products(frame(x), v)).norm(), velocity,
                    "X^T V must be skew-symmetric.");
    return chart_from(frame(x), v);
  }

 private:
  static Matrix with_turn_times(double factor, const Matrix& x, const Matrix& v) {
    return factor * times(x, skew_part(inner_products(x, v))) + outside_of(x, v);
  }
  static Vector chart_from(const Matrix& x, const Matrix& v) {
    return flat(with_turn_times(1 / std::numbers::sqrt2, x, v));
  }

  /// x, and then columns that span the rest of v.
  Matrix basis_for(const Matrix& x, const Matrix& v) const {
    Matrix both(n, 2 * k);
    both << x, v;
    Matrix basis = extended_basis(both, k + extra_);
    basis.leftCols(k) = x;
    return basis;
  }

  /// Zimmermann and Hüper (2022): the frame is completed to a rotation, whose last columns are turned until
  /// the last block of its logarithm is 0.
  Matrix way_between(const Matrix& x, const Matrix& gap, bool strict) const {
    if (gap.norm() < 1e-6)  // the series, in which tiny angles keep their digits
      return gap + times(gap, inner_products(gap, x)) / 2;
    const Matrix basis = basis_for(x, gap);
    Matrix rotation = completed(inner_products(basis, gap) + Matrix::Identity(k + extra_, k));
    const Matrix identity = Matrix::Identity(k + extra_, k + extra_);
    for (int iteration = 0; iteration < 1000; ++iteration) {
      const RotationLogarithm logarithm = log_of_rotation(rotation - identity);
      const Matrix left_over = logarithm.skew.bottomRightCorner(extra_, extra_);
      if (const double residual = left_over.norm(); residual <= 1e-14 * static_cast<double>(k)) {
        if (strict && settings.is_rounding(std::numbers::pi - logarithm.largest_angle))
          not_unique("the frames are a half turn apart");
        for (double largest = residual_; residual > largest;)
          residual_.compare_exchange_weak(largest, residual);
        return times(basis, logarithm.skew.leftCols(k));
      }
      const Matrix sideways = logarithm.skew.topRightCorner(k, extra_);
      Matrix slope = gram_of(sideways) / 12 - Matrix::Identity(extra_, extra_) / 2;
      if (eigensystem(slope, false).values[extra_ - 1] > -0.1) slope = -Matrix::Identity(extra_, extra_) / 2;
      rotation.rightCols(extra_) =
          times(rotation.rightCols(extra_), exp_of_skew(skew_part(solve_lyapunov(slope, left_over))));
    }
    no_result(
        "was not found: the frames are so far apart that the iteration for their logarithm does not "
        "converge");
  }

  /// The rotation that starts with these columns and is otherwise nearest to the identity.
  Matrix completed(const Matrix& columns) const {
    Matrix rotation = extended_basis(columns, k + extra_);
    rotation.leftCols(k) = columns;
    if (determinant_of(rotation) < 0) {
      if (extra_ == 0) no_result("does not exist: no path joins a rotation and a reflection");
      rotation.col(k) *= -1;
    }
    if (extra_ == 0) return rotation;
    const Matrix turn = nearest_rotation(rotation.bottomRightCorner(extra_, extra_).transpose()).rotation;
    rotation.rightCols(extra_) = times(rotation.rightCols(extra_), turn);
    return rotation;
  }

  Index extra_;  // dimensions beyond the frame's own that a geodesic can reach
  mutable std::atomic<double> residual_ = 0;
};

}  // namespace

AnyManifold open_stiefel(const ManifoldRequest& request) {
  const auto settings = RuleSettings::of(request);
  settings.require(settings.shape[1] >= 1 && settings.shape[0] >= std::max<Index>(settings.shape[1], 2),
                   "(n, k) with n >= k: a column for each of the k directions");
  return request.make<RuledManifold>(std::make_unique<StiefelRules>(settings), request.runtime);
}

}  // namespace infogeo::geometry
