#pragma once

#include <functional>
#include <vector>

namespace infogeo::geometry {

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
