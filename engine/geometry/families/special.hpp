#pragma once

// Special functions and integrals, from Boost. Outside their domains they give NaN.

#include <functional>
#include <vector>

namespace infogeo::geometry {

double log_gamma(double x);
/// Digamma, and its first two derivatives.
double polygamma(int order, double x);

/// A log-concave density on the line, and roughly where it lies.
struct LineDensity {
  std::function<double(double)> logarithm;
  double centre;
  double width;
};

/// The integral of f(log p, log q), which may have a kink where they are equal.
double integrate_pair(const LineDensity& p, const LineDensity& q,
                      const std::function<double(double, double)>& f);

}  // namespace infogeo::geometry
