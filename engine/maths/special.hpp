#pragma once

// Special functions, from Boost. Outside their domains they give NaN.

namespace infogeo {

double log_gamma(double x);
/// Digamma, and its first two derivatives.
double polygamma(int order, double x);

}  // namespace infogeo
