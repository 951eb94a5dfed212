#include "engine/geometry/simplex/point.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "kernels/core/error.hpp"
#include "kernels/distributions/simplex_operations.hpp"

namespace infogeo::geometry {

Vector checked_probabilities(const Operand& row, RowRules rules) {
  const Vector& p = row.finite();
  const auto refuse = [&](Status status) {
    row.refuse(status, explain_probabilities(std::span(p.data(), p.size()), status));
  };
  const double sum = p.sum();
  if (!rules.is_signed && p.minCoeff() < 0) refuse(Status::not_positive);
  if (!std::isfinite(sum)) refuse(Status::not_finite);
  if (!(sum > 0) || (!rules.normalise && std::abs(sum - 1) > unit_sum_tolerance))
    refuse(Status::unnormalised);
  return p / sum;
}

Status judge_velocity(const Vector& row, double epsilon) {
  if (!row.allFinite()) return Status::not_finite;
  return std::abs(row.sum()) > unit_sum_tolerance * row.cwiseAbs().sum() + 8 * epsilon ? Status::not_tangent
                                                                                       : Status::fine;
}

Vector checked_velocity(const Operand& row) {
  const Vector& v = row.values;
  if (const Status status = judge_velocity(v, row.epsilon); status != Status::fine)
    row.refuse(status, explain_probabilities(std::span(v.data(), v.size()), status));
  return v;
}

std::string explain_probabilities(std::span<const double> row, Status status) {
  const double sum = std::accumulate(row.begin(), row.end(), 0.0);
  if (status == Status::not_tangent)
    return fmt::format("sums to {:.6g}, but a velocity on the simplex sums to 0", sum);
  if (status == Status::out_of_range)
    return fmt::format(
        "has a probability so small that this divergence's power of it is out of range\nUse {}, or {}.",
        key("shrinkage"), key("precision", "f64"));
  if (status == Status::unnormalised) {
    return sum > 0
               ? fmt::format("sums to {:.6g}, not 1\nFor counts or weights, use {}.", sum, key("normalise"))
               : fmt::format("sums to {:.6g}, so it is no distribution", sum);
  }
  const auto entry = status == Status::not_positive
                         ? std::ranges::min_element(row)
                         : std::ranges::find_if(row, [](double x) { return !std::isfinite(x); });
  if (entry == row.end())
    return fmt::format("is too large to sum\nRescale the data, or use {}.", key("precision", "f64"));
  return fmt::format("is {}: its entry {} is {}",
                     status == Status::not_positive ? "no distribution" : "not finite", entry - row.begin(),
                     *entry);
}

double expectation_of(const Vector& x, const Vector& p) {
  return (p.array() == 0).select(0, p.cwiseProduct(x)).sum();
}

Vector exponential_geodesic(const Vector& p, const Vector& q, double time) {
  if (time == 0 || time == 1) return time == 0 ? p : q;
  const Vector logarithms = p.binaryExpr(q, [time](double a, double b) {
    return a == 0 && b == 0 ? -HUGE_VAL : (1 - time) * std::log(a) + time * std::log(b);
  });
  Vector point = softmax(logarithms);
  if (!point.allFinite())
    no_result(
        "has no limit: the exponential geodesic needs states that both points allow, and beyond its ends the "
        "same ones");
  return point;
}

double simplex_distance(const Vector& p, const Vector& q) {
  return 4 * std::asin((p.cwiseSqrt() - q.cwiseSqrt()).norm() / 2);
}

}  // namespace infogeo::geometry
