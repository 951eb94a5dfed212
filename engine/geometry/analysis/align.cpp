// Elastic alignment of functions by their square-root slopes. Functions are linear between their samples, and
// a warp gives a place among them for each.

#include <algorithm>
#include <numeric>

#include "engine/geometry/analysis/analysis.hpp"
#include "engine/geometry/shapes/curves.hpp"
#include "engine/runtime/progress.hpp"

namespace infogeo::geometry {
namespace {

Vector rises(const Vector& f) { return f.tail(f.size() - 1) - f.head(f.size() - 1); }
Vector root_slopes(const Vector& f) { return rises(f).array().sign() * rises(f).array().abs().sqrt(); }
Vector no_warp(Index sides) { return Vector::LinSpaced(sides + 1, 0, static_cast<double>(sides)); }

Vector function_of(const Vector& q, double start) {
  Vector f = Vector::Constant(q.size() + 1, start);
  for (Index i = 0; i < q.size(); ++i) f[i + 1] = f[i] + q[i] * std::abs(q[i]);
  return f;
}

Vector at_places(const Vector& f, const Vector& places) {
  return places.unaryExpr([&](double place) {
    const Index i = std::min(static_cast<Index>(place), f.size() - 2);
    return std::lerp(f[i], f[i + 1], place - static_cast<double>(i));
  });
}

/// The warped q, projected on the functions that are constant between samples.
Vector warped_slopes(const Vector& q, const Vector& places) {
  Vector sums = Vector::Zero(q.size() + 1);
  for (Index i = 0; i < q.size(); ++i) sums[i + 1] = sums[i] + q[i];
  return rises(at_places(sums, places)).cwiseQuotient(rises(places).cwiseSqrt());
}

Vector inverse_warp(const Vector& places) {
  Vector inverse = no_warp(places.size() - 1);
  for (Index i = 0, j = 1; j < places.size() - 1; ++j) {
    const auto place = static_cast<double>(j);
    while (places[i + 1] < place) ++i;
    inverse[j] = static_cast<double>(i) + (place - places[i]) / (places[i + 1] - places[i]);
  }
  return inverse;
}

/// The Fisher-Rao angle to no warp at all.
double phase_of(const Vector& places) {
  const Vector gaps = rises(places).array().sqrt() - 1;
  return 2 * std::asin(std::sqrt(gaps.cwiseAbs2().mean()) / 2);
}

struct Template {
  Vector slopes;
  double squares = 0;  // of the functions' distances
  Index iterations = 0;
  bool converged = false;
};

/// The best warps of many functions to a template. Ranks share them out. All calls are collective.
class Aligner {
 public:
  Aligner(const Matrix& functions, Runtime& runtime)
      : runtime_(runtime),
        sides_(functions.cols() - 1),
        slopes_(slopes_of(functions)),
        share_(Range{0, functions.rows()}.piece(runtime.ranks().rank(), runtime.ranks().size())),
        search_(runtime.device(), sides_, {.dimensions = 1, .is_closed = false, .bend = 1, .scale = 1}),
        units_(runtime.device(), units_of_share()),
        angles_(runtime.device()) {}

  /// A column for each function.
  const Matrix& slopes() const { return slopes_; }
  const Matrix& warps() const { return warps_; }
  const Vector& distances() const { return distances_; }

  void match(const Vector& pattern) {
    std::vector<double> mine;
    runtime_.ranks().on_each([&] { mine = match_share(pattern); });
    const std::vector<double> joint = runtime_.ranks().join(mine);
    const auto all = Matrix::Map(joint.data(), sides_ + 2, slopes_.cols());
    warps_ = all.topRows(sides_ + 1);
    distances_ = all.row(sides_ + 1);
  }

  /// The template of the least squared distances. Each way of matching the peaks has its own minimum, so
  /// several functions serve as starts: from the nearest to the plain mean outwards.
  Template match_mean(Index starts, Index most_iterations) {
    const Vector gaps = (slopes_.colwise() - slopes_.rowwise().mean()).colwise().squaredNorm();
    std::vector<Index> order(slopes_.cols());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Index i) { return gaps[i]; });
    starts = std::min(starts, slopes_.cols());
    Progress progress(runtime_, "aligning", "starts", starts);
    Template best;
    for (Index k = 0; k < starts; progress.update(++k)) {
      Template found = descend(slopes_.col(order[k * slopes_.cols() / starts]), most_iterations);
      if (k == 0 || found.squares < best.squares) best = std::move(found);
    }
    if (starts > 1) match(best.slopes);
    return best;
  }

 private:
  /// Improves the template and the warps in turn.
  Template descend(const Vector& start, Index most_iterations) {
    Template now{start};
    match(now.slopes);
    while (!now.converged && now.iterations < most_iterations) {
      const double before = distances_.squaredNorm();
      // Any warp of the template is as good. This one has the identity for the mean of the warps.
      const Vector back = inverse_warp(warps_.rowwise().mean());
      now.slopes.setZero();
      for (Index i = 0; i < slopes_.cols(); ++i)
        now.slopes += warped_slopes(slopes_.col(i), at_places(warps_.col(i), back));
      now.slopes /= static_cast<double>(slopes_.cols());
      match(now.slopes);
      now.squares = distances_.squaredNorm();
      now.converged = !(now.squares < 0.995 * before);
      ++now.iterations;
    }
    return now;
  }

  static Matrix slopes_of(const Matrix& functions) {
    Matrix slopes(functions.cols() - 1, functions.rows());
    for (Index i = 0; i < functions.rows(); ++i) slopes.col(i) = root_slopes(functions.row(i));
    return slopes;
  }

  std::vector<double> units_of_share() const {
    std::vector<double> units;
    for (Index i = share_.first; i < share_.last; ++i)
      std::ranges::copy(unit(slopes_.col(i)), std::back_inserter(units));
    return units;
  }

  /// Any direction serves a constant function, which every warp fits alike.
  Vector unit(const Vector& q) const { return (q.isZero(0) ? Vector::Ones(sides_) : q).stableNormalized(); }

  /// For each function, its warp and then its distance.
  std::vector<double> match_share(const Vector& pattern) {
    std::vector<double> found;
    if (share_.size() == 0) return found;
    const Vector direction = unit(pattern);
    const Buffer<double> first(runtime_.device(), std::vector<double>(direction.begin(), direction.end()));
    const std::vector<double> matches =
        search_.match({{first.view().data, 0}, {units_.view().data, sides_}, share_.size()},
                      angles_.resize(share_.size()).data);
    for (Index i = 0; const double angle : angles_.to_host()) {
      const double size = slopes_.col(share_.first + i).norm();
      const double both = std::sqrt(size) * std::sqrt(pattern.norm());
      const Vector places =
          both == 0 ? no_warp(sides_) : Vector::Map(&matches[i * search_.match_size()], sides_ + 1);
      found.insert(found.end(), places.begin(), places.end());
      found.push_back(std::hypot(size - pattern.norm(), both * 2 * std::sin(angle / 2)));
      ++i;
    }
    return found;
  }

  Runtime& runtime_;
  Index sides_;
  Matrix slopes_;
  Range share_;
  WarpSearch<double> search_;
  Buffer<double> units_;
  Buffer<double> angles_;
  Matrix warps_;
  Vector distances_;
};

}  // namespace

Alignment align_functions(const Matrix& functions, const std::optional<Vector>& pattern,
                          const AlignmentOptions& options, Runtime& runtime) {
  Aligner aligner(functions, runtime);
  Template best{.converged = true};
  if (pattern) {
    best.slopes = root_slopes(*pattern);
    aligner.match(best.slopes);
  } else {
    best = aligner.match_mean(options.starts, options.iterations);
  }
  Alignment found{.aligned = Matrix(functions.rows(), functions.cols()),
                  .warps = aligner.warps().transpose() / (functions.cols() - 1),
                  .distances = aligner.distances(),
                  .distances_before = (aligner.slopes().colwise() - best.slopes).colwise().norm(),
                  .phases = Vector(functions.rows()),
                  .pattern = pattern.value_or(function_of(best.slopes, functions.col(0).mean())),
                  .iterations = best.iterations,
                  .converged = best.converged};
  for (Index i = 0; i < functions.rows(); ++i) {
    found.aligned.row(i) = at_places(functions.row(i), aligner.warps().col(i));
    found.phases[i] = phase_of(aligner.warps().col(i));
  }
  return found;
}

}  // namespace infogeo::geometry
