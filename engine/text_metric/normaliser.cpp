// With k = V / 2 and independent y_i from Gamma(3/2), Z is Gamma(3/2)^V / Gamma(2 V) times the mean of
// (y . lambda)^k. That is Gamma(k + 1) / (2 pi i) times the integral of
//
//   z^-(k + 1) prod (1 - lambda_i z)^(-3/2)
//
// up a line between 0 and the first singularity, whether k is whole or not. The path here is a hyperbola
// through the saddle point, along which the integrand falls from its peak with little oscillation, so the
// trapezoidal rule converges geometrically (Trefethen and Weideman, 2014).

#include <complex>
#include <numbers>
#include <utility>

#include "engine/maths/special.hpp"
#include "engine/text_metric/fit.hpp"

namespace infogeo::text_metric {
namespace {

/// Where the integrand is least on the real axis, for lambda whose largest is 1. Newton's method falls
/// towards it from the right, since the equation is convex.
double saddle_point(const Vector& lambda, double power) {
  double z = power / (power + 1.5);
  for (int steps = 0; steps < 100; ++steps) {
    const Eigen::ArrayXd odds = lambda.array() * z / (1 - lambda.array() * z);
    const double step = (1.5 * odds.sum() - power) / (1.5 * (odds * (1 + odds)).sum());
    z -= z * step;
    if (step < 1e-10) break;
  }
  return z;
}

/// The sum of log(1 - odds_i w), for w above the real axis. Each factor turns the product clockwise by less
/// than half a turn, so counting its passes of the real axis gives the branch.
std::complex<double> sum_of_logarithms(const Vector& odds, std::complex<double> w) {
  double real = 1;
  double imaginary = 0;
  Index half_turns = 0;
  Index doublings = 0;
  for (const double a : odds) {
    const double x = 1 - a * w.real();
    const double y = -a * w.imag();
    imaginary = std::exchange(real, real * x - imaginary * y) * y + imaginary * x;
    if (imaginary > 0) {
      real = -real;
      imaginary = -imaginary;
      ++half_turns;
    }
    if (const double size = std::abs(real) - imaginary; size > 1e100 || size < 1e-100) {
      const int exponent = std::ilogb(size);
      real = std::ldexp(real, -exponent);
      imaginary = std::ldexp(imaginary, -exponent);
      doublings += exponent;
    }
  }
  return {std::log(std::hypot(real, imaginary)) + static_cast<double>(doublings) * std::numbers::ln2,
          -std::atan2(std::abs(imaginary), real) - static_cast<double>(half_turns) * std::numbers::pi};
}

}  // namespace

Normaliser lebanon_normaliser(const Vector& lambda) {
  const auto terms = static_cast<double>(lambda.size());
  const double k = terms / 2;
  const double largest = lambda.maxCoeff();
  const double saddle = saddle_point(lambda / largest, k + 1) / largest;
  const Eigen::ArrayXd scaled = lambda * saddle;
  const Vector odds = scaled / (1 - scaled);
  const double width = 1 / std::sqrt(1.5 * odds.squaredNorm() + k + 1);

  // z = saddle (1 + w). The two halves of the path are conjugate.
  constexpr double spacing = 0.07;
  constexpr double lean = 0.4;
  double integral = width / 2;
  Eigen::ArrayXd moments = odds * integral;
  for (int node = 1; node < 1000; ++node) {
    const double u = node * spacing;
    const std::complex<double> w(width * lean * (std::cosh(u) - 1), width * std::sinh(u));
    const std::complex<double> along(width * std::cosh(u), -width * lean * std::sinh(u));  // dw / (i du)
    const std::complex<double> term =
        along * std::exp(-1.5 * sum_of_logarithms(odds, w) - (k + 1) * std::log(1.0 + w));
    integral += term.real();
    const std::complex<double> weight = term * (1.0 + w);
    const auto x = 1 - odds.array() * w.real();
    const auto y = -odds.array() * w.imag();
    moments += odds.array() * (weight.real() * x + weight.imag() * y) / (x.square() + y.square());
    if (std::abs(weight) < 1e-17 * integral) break;
  }
  const double peak = -1.5 * (-scaled).log1p().sum() - k * std::log(saddle);
  const double constant = terms * log_gamma(1.5) - log_gamma(2 * terms) + log_gamma(k + 1);
  return {constant + peak + std::log(integral * spacing / std::numbers::pi), 1.5 * moments / integral};
}

}  // namespace infogeo::text_metric
