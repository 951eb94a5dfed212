#pragma once

// From random bits to candidates, for EvolutionKernels.

#include <cmath>

#include "kernels/core/random.hpp"

namespace infogeo {

/// Box and Muller's transform makes two normal numbers of a radius and an angle.
INFOGEO_HOST_DEVICE inline float unit_from(std::uint32_t bits) {
  return (static_cast<float>(bits) + 0.5F) * 0x1p-32F;
}
INFOGEO_HOST_DEVICE inline float angle_from(std::uint32_t bits) {
  return static_cast<float>(static_cast<std::int32_t>(bits)) * static_cast<float>(M_PI * 0x1p-31);
}
/// No drawn number's square is larger.
constexpr double largest_squared_normal = 46;

/// Makes each row of normal numbers a Student t vector, by dividing it by the root of a chi-squared over its
/// degrees of freedom.
struct StretchTails {
  Random stream;
  Index first;
  double freedom;
  View<double, 2> noise;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index row, Index /*cell*/) const {
    // Marsaglia and Tsang (2000), for a shape greater by 1, which the last factor takes back.
    const double shape = freedom / 2;
    const double d = shape + 2.0 / 3;
    double gamma = 0;
    for (std::uint32_t attempt = 0; gamma == 0; ++attempt) {
      const auto bits = stream.block_of(first + row, attempt);
      const double x = std::sqrt(-2 * std::log(unit_from(bits[0]))) * fast_cosine(angle_from(bits[1]));
      const double root = 1 + x / std::sqrt(9 * d);
      const double v = root * root * root;
      if (v > 0 && std::log(unit_from(bits[2])) < x * x / 2 + d - d * v + d * std::log(v))
        gamma = d * v * std::exp(std::log(unit_from(bits[3])) / shape);
    }
    const double factor = std::sqrt(shape / gamma);
    for (Index j = 0; j < noise.extents[1]; ++j) noise[row][j] *= factor;
  }

  /// A GPU's exact cosine keeps a table in local memory, for angles far larger than these.
  INFOGEO_HOST_DEVICE static float fast_cosine(float angle) {
#ifdef __CUDA_ARCH__
    return __cosf(angle);
#else
    return std::cos(angle);
#endif
  }
};

/// The way from a coordinate of the search, which has no bounds, to a parameter. It is the identity inside
/// the box, a parabola within `margin` of a bound, and mirrored beyond (Hansen's transformation), so an
/// optimum on a bound is a smooth minimum.
struct ParameterMap {
  double lower;  // as coordinates
  double upper;
  double margin;
  double least;  // as parameters
  double most;
  bool is_log;

  INFOGEO_HOST_DEVICE double parameter(double x) const {
    const double left = lower - margin;
    const double right = upper + margin;
    if (x < left || x > right) {
      const double period = 2 * (right - left);
      const double beyond = x < left ? left - x : x - right;
      const double turn = period < INFINITY ? beyond - period * std::floor(beyond / period) : beyond;
      const double inside = std::fmin(turn, period - turn);
      x = x < left ? left + inside : right - inside;
    }
    if (x < lower + margin) {
      x = lower + (x - left) * ((x - left) / (4 * margin));
    } else if (x > upper - margin) {
      x = upper - (right - x) * ((right - x) / (4 * margin));
    }
    return std::fmin(std::fmax(is_log ? std::exp(x) : x, least), most);
  }

  double coordinate(double parameter) const {
    const double x = is_log ? std::log(parameter) : parameter;
    if (x < lower + margin)
      return lower - margin + 2 * std::sqrt(margin) * std::sqrt(std::fmax(x - lower, 0));
    if (x > upper - margin)
      return upper + margin - 2 * std::sqrt(margin) * std::sqrt(std::fmax(upper - x, 0));
    return x;
  }
};

/// out = the parameters at mean + sigma scales offsets
struct PlaceCandidates {
  const double* offsets;
  const double* mean;
  double sigma;
  const double* scales;      // null for 1
  const ParameterMap* maps;  // null for none
  Index dimension;
  double* out;

  constexpr Index columns() const { return dimension; }
  INFOGEO_HOST_DEVICE void operator()(Index row, Index j) const {
    const double x = mean[j] + (scales != nullptr ? scales[j] : sigma) * offsets[row * dimension + j];
    out[row * dimension + j] = maps != nullptr ? maps[j].parameter(x) : x;
  }
};

}  // namespace infogeo
