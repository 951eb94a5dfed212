#pragma once

#include <deque>
#include <span>
#include <vector>

#include "engine/geometry/settings.hpp"

namespace infogeo::geometry {

/// Chooses the steps towards one Karcher mean. A full step overshoots where the points are far apart and the
/// curvature is negative, so the length is Barzilai and Borwein's (1988), and a step that raises the variance
/// above its recent values is taken back (Grippo, Lampariello and Lucidi, 1986).
class Descent {
 public:
  /// Where the curvature is positive a full step falls short, and one `may_lengthen`.
  Descent(double tolerance, double epsilon, bool may_lengthen)
      : tolerance_(tolerance), epsilon_(epsilon), may_lengthen_(may_lengthen) {}

  /// What to make of a trial point.
  enum class Outcome { rejected, accepted, best };

  /// `pull` is the mean logarithm of the points at the trial, and `back` that of the last accepted point.
  Outcome observe(std::vector<double> pull, double variance, std::span<const double> back);
  /// For a mean of nothing.
  void skip() { report_.converged = finished_ = true; }

  bool finished() const { return finished_; }
  /// From the last accepted point to the next trial.
  double step(std::size_t coordinate) const { return finished_ ? 0 : length_ * pull_[coordinate]; }
  /// Of the best point.
  const MeanReport& report() const { return report_; }

 private:
  double tolerance_;
  double epsilon_;
  bool may_lengthen_;
  std::vector<double> pull_;
  double pull_norm_ = 0;
  double length_ = 1;
  std::deque<double> recent_variances_;
  Index best_iteration_ = 0;
  bool finished_ = false;
  MeanReport report_;
};

}  // namespace infogeo::geometry
