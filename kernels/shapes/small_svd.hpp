#pragma once

// Singular values and best rotations of small matrices, by one thread of any device.

#include <cmath>

#include "kernels/core/view.hpp"

#ifdef __CUDACC__
#define INFOGEO_IN_LINE __host__ __device__ __forceinline__  // a call would need local memory
#else
#define INFOGEO_IN_LINE inline
#endif

namespace infogeo {

/// An n x n matrix by rows, whose numbers lie a `step` apart so that a GPU's threads can interleave theirs.
struct SmallSquare {
  double* data = nullptr;
  int n = 0;
  int step = 1;

  INFOGEO_IN_LINE double& operator()(int i, int j) const { return data[(Index{i} * n + j) * step]; }
  /// The matrix that lies after this one.
  INFOGEO_IN_LINE SmallSquare next() const { return {data + Index{n} * n * step, n, step}; }

  INFOGEO_IN_LINE void set_diagonal(double value) const {
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) (*this)(i, j) = i == j ? value : 0;
    }
  }
};

/// Turns (x, y) backwards by the angle with this cosine and sine.
INFOGEO_IN_LINE void turn_back(double& x, double& y, double cosine, double sine) {
  const double old = x;
  x = cosine * old + sine * y;
  y = cosine * y - sine * old;
}

/// Makes `a` diagonal by rotations on both sides (Kogbetliantz, 1955), so its diagonal has the singular
/// values but for their signs. `left` and `right` may be null; their columns are turned too, so that left a
/// right^T stays the same. Rank does not matter.
INFOGEO_IN_LINE void diagonalise(SmallSquare a, SmallSquare left, SmallSquare right) {
  double negligible = 0;
  for (int i = 0; i < a.n; ++i) {
    for (int j = 0; j < a.n; ++j) negligible = std::fmax(negligible, 2e-16 * std::abs(a(i, j)));
  }
  bool turned = true;
  for (int sweep = 0; turned && sweep < 60; ++sweep) {
    turned = false;
    for (int q = 1; q < a.n; ++q) {
      for (int p = 0; p < q; ++p) {
        if (!(std::abs(a(p, q)) + std::abs(a(q, p)) > negligible)) continue;
        turned = true;
        // One turn of the rows makes the block symmetric, and Jacobi's does the rest.
        const double trace = a(p, p) + a(q, q);
        const double skew = a(q, p) - a(p, q);
        const double size = std::sqrt(trace * trace + skew * skew);
        double row_cosine = size > 0 ? trace / size : 1;
        double row_sine = size > 0 ? skew / size : 0;
        const double off = row_cosine * a(p, q) + row_sine * a(q, q);
        const double gap = (row_cosine * (a(p, p) - a(q, q)) + row_sine * (a(q, p) + a(p, q))) / 2;
        const double below = gap + std::copysign(std::sqrt(gap * gap + off * off), gap);
        const double tangent = below != 0 ? off / below : 0;
        const double cosine = 1 / std::sqrt(1 + tangent * tangent);
        const double sine = tangent * cosine;
        turn_back(row_cosine, row_sine, cosine, -sine);
        for (int j = 0; j < a.n; ++j) turn_back(a(p, j), a(q, j), row_cosine, row_sine);
        for (int i = 0; i < a.n; ++i) turn_back(a(i, p), a(i, q), cosine, sine);
        a(p, q) = a(q, p) = 0;
        for (int i = 0; i < left.n; ++i) turn_back(left(i, p), left(i, q), row_cosine, row_sine);
        for (int i = 0; i < right.n; ++i) turn_back(right(i, p), right(i, q), cosine, sine);
      }
    }
  }
}

/// What best_rotation gives for 3 x 3 is the largest root of a quartic, which Newton's method nears from
/// above (Theobald, 2005). -1 if another root is so near that it would cost digits.
INFOGEO_IN_LINE double largest_quartic_root(SmallSquare a) {
  double squares = 0;
  double fourths = 0;
  double determinant = 0;
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    const int k = (i + 2) % 3;
    const double own = a(i, 0) * a(i, 0) + a(i, 1) * a(i, 1) + a(i, 2) * a(i, 2);
    const double cross = a(i, 0) * a(j, 0) + a(i, 1) * a(j, 1) + a(i, 2) * a(j, 2);
    squares += own;
    fourths += own * own + 2 * cross * cross;
    determinant += a(0, i) * (a(1, j) * a(2, k) - a(1, k) * a(2, j));
  }
  const double constant = 2 * fourths - squares * squares;
  double root = std::sqrt(squares + std::sqrt(std::fmax(6 * (squares * squares - fourths), 0.0)));
  for (int iteration = 0; iteration < 20; ++iteration) {
    const double slope = 4 * root * (root * root - squares) - 8 * determinant;
    if (!(slope > 0.5 * root * squares)) break;
    const double step = (((root * root - 2 * squares) * root - 8 * determinant) * root + constant) / slope;
    root -= step;
    if (std::abs(step) < 2e-9 * root) return root;
  }
  return -1;
}

/// The largest sum of Q(i, j) a(i, j) over rotations Q. It uses `a` up. With `gives_rotation`, Q takes its
/// place, and the two matrices after it are scratch.
INFOGEO_IN_LINE double best_rotation(SmallSquare a, bool gives_rotation) {
  if (a.n == 2) {
    const double cosine = a(0, 0) + a(1, 1);
    const double sine = a(1, 0) - a(0, 1);
    const double size = std::sqrt(cosine * cosine + sine * sine);
    if (!gives_rotation) return size;
    a(0, 0) = a(1, 1) = size == 0 ? 1 : cosine / size;
    a(1, 0) = size == 0 ? 0 : sine / size;
    a(0, 1) = -a(1, 0);
    return size;
  }
  if (a.n == 3 && !gives_rotation) {
    if (const double root = largest_quartic_root(a); root >= 0) return root;
  }
  const SmallSquare left = gives_rotation ? a.next() : SmallSquare{};
  const SmallSquare right = gives_rotation ? left.next() : SmallSquare{};
  left.set_diagonal(1);
  right.set_diagonal(1);
  diagonalise(a, left, right);

  // Signs can only be changed in pairs, so the least value may stay negative.
  int least = 0;
  bool is_odd = false;
  for (int j = 0; j < a.n; ++j) {
    least = std::abs(a(j, j)) < std::abs(a(least, least)) ? j : least;
    is_odd = is_odd != (a(j, j) < 0);
  }
  double sum = 0;
  for (int j = 0; j < a.n; ++j) {
    const double sign = (a(j, j) < 0) != (is_odd && j == least) ? -1 : 1;
    sum += sign * a(j, j);
    for (int i = 0; i < left.n; ++i) left(i, j) *= sign;
  }
  for (int i = 0; i < left.n; ++i) {
    for (int j = 0; j < a.n; ++j) {
      a(i, j) = 0;
      for (int k = 0; k < a.n; ++k) a(i, j) += left(i, k) * right(j, k);
    }
  }
  return sum;
}

}  // namespace infogeo
