#pragma once

// Distances between unit vectors, rotations, subspaces and Kendall's shapes. Cosines serve where angles are
// large; they lose half the digits of a small angle, which is measured again from differences.

#include <numbers>

#include "kernels/matrices/rows.hpp"
#include "kernels/shapes/small_svd.hpp"

namespace infogeo {

/// Turns what PairFinish::arc gave into `scale` times the angle between unit vectors.
template <class Real>
struct SphereAngle {
  Pairs<Real> pairs;
  Index width;
  Real scale;
  Real* out;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index pair, Index /*cell*/) const {
    double angle = out[pair] / 2;
    if (!(angle < 2.5)) {  // the chord hardly changes near the antipode
      const Real* x = pairs.first(pair);
      const Real* y = pairs.second(pair);
      double sum = 0;
      for (Index j = 0; j < width; ++j) sum += (double{x[j]} + y[j]) * (double{x[j]} + y[j]);
      angle = std::numbers::pi - 2 * std::asin(std::sqrt(sum) / 2);
    }
    out[pair] = static_cast<Real>(scale * angle);
  }
};

/// Pairs of items that each hold k columns of n numbers, a `pitch` apart.
template <class Real>
struct FramePairs {
  Pairs<Real> pairs;
  int n;
  int k;
  Index pitch;
  /// All columns with all, as sum_pairs gives them; or null, to have them worked out.
  const Real* products = nullptr;

  /// The scratch of a pair, in doubles.
  constexpr Index room() const { return Index{3} * k * k; }

  /// X^T Y, where Y's columns start `shift` rows later.
  INFOGEO_IN_LINE void multiply(Index pair, int shift, SmallSquare out) const {
    if (products != nullptr) {
      const Index width = pairs.columns * k;
      const Real* block = products + (pair / pairs.columns * width + pair % pairs.columns) * k;
      for (int i = 0; i < k; ++i) {
        for (int j = 0; j < k; ++j) out(i, j) = block[i * width + j];
      }
      return;
    }
    const Real* x = pairs.first(pair);
    const Real* y = pairs.second(pair) + shift;
    for (int i = 0; i < k; ++i) {
      for (int j = 0; j < k; ++j) {
        double sum = 0;
        for (int r = 0; r < n; ++r) sum += double{x[i * pitch + r]} * y[j * pitch + r];
        out(i, j) = sum;
      }
    }
  }
};

/// Below this, a squared distance from cosines has lost two digits in f64, or one in f32.
template <class Real>
constexpr double close_by = sizeof(Real) == 4 ? 0.1 : 0.01;

/// The norm of the principal angles between orthonormal frames.
template <class Real>
struct SubspaceDistance {
  FramePairs<Real> frames;
  Real* out;

  INFOGEO_IN_LINE void operator()(Index pair, SmallSquare a) const {
    frames.multiply(pair, 0, a);
    diagonalise(a, {}, {});
    double sum = 0;
    for (int j = 0; j < a.n; ++j) {
      const double angle = std::abs(a(j, j)) > 1 ? 0 : std::acos(std::abs(a(j, j)));
      sum += angle * angle;
    }
    out[pair] = static_cast<Real>(std::sqrt(sum < close_by<Real> ? from_sines(pair, a) : sum));
  }

  /// The sines are the singular values of the part of Y - X that lies outside X.
  INFOGEO_IN_LINE double from_sines(Index pair, SmallSquare inside) const {
    const Real* x = frames.pairs.first(pair);
    const Real* y = frames.pairs.second(pair);
    const Index pitch = frames.pitch;
    const int k = frames.k;
    const SmallSquare gram = inside.next();
    const SmallSquare outside = gram.next();  // one row at a time
    for (int i = 0; i < k; ++i) {
      for (int j = 0; j < k; ++j) {
        double sum = 0;
        for (int r = 0; r < frames.n; ++r)
          sum += x[i * pitch + r] * (double{y[j * pitch + r]} - x[j * pitch + r]);
        inside(i, j) = sum;
      }
    }
    gram.set_diagonal(0);
    for (int r = 0; r < frames.n; ++r) {
      for (int j = 0; j < k; ++j) {
        double rest = double{y[j * pitch + r]} - x[j * pitch + r];
        for (int i = 0; i < k; ++i) rest -= x[i * pitch + r] * inside(i, j);
        outside(0, j) = rest;
        for (int i = 0; i <= j; ++i) gram(i, j) = gram(j, i) += rest * outside(0, i);
      }
    }
    diagonalise(gram, {}, {});
    double sum = 0;
    for (int j = 0; j < k; ++j) {
      const double angle = std::asin(std::sqrt(std::abs(gram(j, j))));
      sum += angle * angle;
    }
    return sum;
  }
};

/// The norm of log(X^T Y), for rotations.
template <class Real>
struct RotationDistance {
  FramePairs<Real> frames;
  Real* out;

  INFOGEO_IN_LINE void operator()(Index pair, SmallSquare gap) const {
    const Real* x = frames.pairs.first(pair);
    const Real* y = frames.pairs.second(pair);
    out[pair] = static_cast<Real>(frames.n <= 3 ? in_one_plane(x, y) : in_many_planes(x, y, gap));
  }

  INFOGEO_IN_LINE double in_one_plane(const Real* x, const Real* y) const {
    const int n = frames.n;
    double chord = 0;
    double sine = 0;
    for (int j = 0; j < n * n; ++j) chord += (double{y[j]} - x[j]) * (double{y[j]} - x[j]);
    for (int j = 1; j < n; ++j) {
      for (int i = 0; i < j; ++i) {
        double skew = 0;
        for (int r = 0; r < n; ++r) {
          skew += x[i * n + r] * (double{y[j * n + r]} - x[j * n + r]) -
                  x[j * n + r] * (double{y[i * n + r]} - x[i * n + r]);
        }
        sine += skew * skew / 4;
      }
    }
    return std::numbers::sqrt2 * std::atan2(std::sqrt(sine), 1 - chord / 4);
  }

  /// Y - X and Y + X share their singular vectors, and have twice the sines and cosines of the half angles.
  INFOGEO_IN_LINE double in_many_planes(const Real* x, const Real* y, SmallSquare gap) const {
    const int n = frames.n;
    const SmallSquare both = gap.next();
    for (int j = 0; j < n; ++j) {
      for (int i = 0; i < n; ++i) {
        gap(i, j) = double{y[j * n + i]} - x[j * n + i];
        both(i, j) = double{y[j * n + i]} + x[j * n + i];
      }
    }
    diagonalise(gap, {}, both);
    double sum = 0;
    for (int j = 0; j < n; ++j) {
      double square = 0;
      for (int i = 0; i < n; ++i) square += both(i, j) * both(i, j);
      const double angle = 2 * std::atan2(std::abs(gap(j, j)), std::sqrt(square));
      sum += angle * angle;
    }
    return std::sqrt(sum);
  }
};

/// Keeps for each pair the shift of Y's landmarks that fits best. Each column holds its numbers twice over.
template <class Real>
struct TryShift {
  FramePairs<Real> frames;
  int shift;  // 0 starts afresh
  double* cosines;
  std::int32_t* shifts;

  INFOGEO_IN_LINE void operator()(Index pair, SmallSquare a) const {
    frames.multiply(pair, shift, a);
    const double cosine = best_rotation(a, false);
    if (shift > 0 && !(cosine > cosines[pair])) return;
    cosines[pair] = cosine;
    shifts[pair] = shift;
  }
};

/// The least angle between X and a rotation of Y, both centred and of norm 1.
template <class Real>
struct ShapeDistance {
  FramePairs<Real> frames;
  const std::int32_t* shifts;  // from TryShift, or null
  Real* out;

  INFOGEO_IN_LINE void operator()(Index pair, SmallSquare a) const {
    const int shift = shifts != nullptr ? shifts[pair] : 0;
    frames.multiply(pair, shift, a);
    const double cosine = best_rotation(a, false);
    if (!(2 - 2 * cosine < close_by<Real>)) {
      out[pair] = static_cast<Real>(std::acos(cosine));
      return;
    }
    frames.multiply(pair, shift, a);
    best_rotation(a, true);
    const Real* x = frames.pairs.first(pair);
    const Real* y = frames.pairs.second(pair) + shift;
    double turned = 0;
    double unturned = 0;  // exactly 0 for equal shapes
    for (int i = 0; i < a.n; ++i) {
      for (int r = 0; r < frames.n; ++r) {
        double gap = x[i * frames.pitch + r];
        unturned += (gap - y[i * frames.pitch + r]) * (gap - y[i * frames.pitch + r]);
        for (int j = 0; j < a.n; ++j) gap -= a(i, j) * y[j * frames.pitch + r];
        turned += gap * gap;
      }
    }
    out[pair] = static_cast<Real>(2 * std::asin(std::sqrt(std::fmin(turned, unturned)) / 2));
  }
};

}  // namespace infogeo
