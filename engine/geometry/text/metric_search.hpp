#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "engine/maths/linear_algebra.hpp"

namespace infogeo::geometry {

/// The penalised loss at some logarithms of lambda.
struct MetricTrial {
  Vector logarithms;
  double loss = 0;
  Vector gradient;
  Vector curvature;  // roughly the Hessian's diagonal
  double log_likelihood = 0;
  double log_normaliser = 0;
};

/// L-BFGS (Nocedal, 1980).
class MetricSearch {
 public:
  using Loss = std::function<MetricTrial(const Vector& logarithms)>;

  MetricSearch(Loss loss, MetricTrial start) : loss_(std::move(loss)), now_(std::move(start)) {}

  const MetricTrial& now() const { return now_; }
  /// The largest change of a logarithm that the curvature suggests.
  double remaining() const { return now_.gradient.cwiseQuotient(now_.curvature).cwiseAbs().maxCoeff(); }

  /// False if no step lowers the loss.
  bool step() {
    const Vector downhill = direction();
    const double slope = downhill.dot(now_.gradient);
    double length = std::min(1.0, 2 / downhill.cwiseAbs().maxCoeff());
    for (int cuts = 0; cuts < 20; ++cuts, length /= 3) {
      MetricTrial trial = loss_(now_.logarithms + length * downhill);
      if (!(trial.loss <= now_.loss + 1e-4 * length * slope + 1e-14 * std::abs(now_.log_normaliser)))
        continue;
      const Vector change = trial.gradient - now_.gradient;
      if (change.dot(downhill) > 0) history_.emplace_back(length * downhill, change);
      if (history_.size() > 10) history_.pop_front();
      now_ = std::move(trial);
      return true;
    }
    return false;
  }

 private:
  Vector direction() const {
    Vector q = -now_.gradient;
    std::vector<double> coefficients(history_.size());
    for (std::size_t k = history_.size(); k-- > 0;) {
      const auto& [move, change] = history_[k];
      coefficients[k] = move.dot(q) / move.dot(change);
      q -= coefficients[k] * change;
    }
    q = q.cwiseQuotient(now_.curvature);
    if (!history_.empty()) {
      const auto& [move, change] = history_.back();
      q *= move.dot(change) / change.dot(change.cwiseQuotient(now_.curvature));
    }
    for (std::size_t k = 0; const auto& [move, change] : history_)
      q += (coefficients[k++] - change.dot(q) / move.dot(change)) * move;
    return q;
  }

  Loss loss_;
  MetricTrial now_;
  std::deque<std::pair<Vector, Vector>> history_;
};

}  // namespace infogeo::geometry
