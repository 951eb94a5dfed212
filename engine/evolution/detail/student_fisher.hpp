#pragma once

#include <cmath>

#include "engine/maths/special.hpp"

namespace infogeo::evolution {

/// The Fisher information of a Student t in d dimensions, over the logarithm of its scale and its degrees of
/// freedom (Lange, Little and Taylor, 1989).
struct StudentFisher {
  StudentFisher(double freedom, double dimension)
      : nu(freedom),
        d(dimension),
        scale(2 * d * nu / (nu + d + 2)),
        mixed(-2 * d / ((nu + d) * (nu + d + 2))),
        tail((polygamma(1, nu / 2) - polygamma(1, (nu + d) / 2)) / 4 -
             d * (nu + d + 4) / (2 * nu * (nu + d) * (nu + d + 2))) {}

  /// The derivative of the log density by the freedom, but for a constant.
  double tail_score(double squared_norm) const {
    return ((nu + d) * squared_norm / (nu * (nu + squared_norm)) - std::log1p(squared_norm / nu)) / 2;
  }
  double natural_tail_step(double scale_gradient, double tail_gradient) const {
    return (tail_gradient - mixed / scale * scale_gradient) / (tail - mixed * mixed / scale);
  }

  double nu;
  double d;
  double scale;
  double mixed;
  double tail;
};

}  // namespace infogeo::evolution
