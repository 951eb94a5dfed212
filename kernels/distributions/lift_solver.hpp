#pragma once

// The Fisher-Rao logarithm from N(0, I) to N(m, diag(exp(l))), which has no closed form.
//
// The Gaussians are a quotient of the symmetric space O(d + 1, d) / (O(d + 1) x O(d)) (Kobayashi, 2023),
// whose fibres are the skew d x d matrices K. With D = diag(exp(-l / 2)) and T = K - m m^T / 2, the lift of
// the end point lies at the distance sqrt(2 f) from the start, where f is the sum of asinh(sigma)^2 over the
// singular values of
//
//   A = [T D / 2 - diag(sinh(l / 2)); m^T D / sqrt(2)].
//
// L-BFGS minimises f over K. Its first guess of the inverse Hessian takes Z to twice the mean of S Z S over
// the covariances S along the present path, which is exact for m = 0. A holds only half angles, so rounding
// errs by exp(distance / sqrt(2)) times epsilon.

#include <cmath>
#include <numbers>

#include "kernels/core/view.hpp"

#ifdef __CUDACC__
#define INFOGEO_LIFT_STEP __host__ __device__ __forceinline__  // a call would put the solver in local memory
#else
#define INFOGEO_LIFT_STEP
#endif

namespace infogeo {

/// A `Step` apart lie one solver's numbers: 1 on a CPU, while a GPU's threads interleave theirs.
template <class Step>
class LiftSolver {
 public:
  static constexpr Index room(int d) { return Index{matrices} * d * d + Index{vectors} * d + 2 * remembered; }

  INFOGEO_LIFT_STEP LiftSolver(int d, double* memory, Step step) : d_(d), memory_(memory), step_(step) {}

  /// The problem, to be filled in.
  INFOGEO_LIFT_STEP double& l(int i) const { return entry(logarithms, i); }
  INFOGEO_LIFT_STEP double& m(int i) const { return entry(offset, i); }

  /// The distance, or NaN. It stops when the part of the lift along the fibre is `tolerance` of the whole.
  INFOGEO_LIFT_STEP double solve(double tolerance) {
    begin();
    double value = INFINITY;
    double decrement = 0;
    double least = INFINITY;
    double length = 0;
    for (int evaluation = 0, stalls = 0; evaluation < most_evaluations; ++evaluation) {
      const double trial = decompose(length);
      const double noise = 1e-15 * (trial + std::sqrt(trial) * largest_);
      if (!(trial <= value - 1e-4 * length * decrement + noise) || !std::isfinite(trial)) {
        length /= 3;
        if (length < 1e-12) break;
        set_identity(right);
        continue;
      }
      value = trial;
      accept(length);
      if (dot(gradient, gradient) == 0) return verified(value);
      if (evaluation == 0 || largest_ > far) sample_path();
      decrement = choose_direction();
      stalls = decrement < least ? 0 : stalls + 1;
      least = std::fmin(least, decrement);
      if (decrement <= tolerance * tolerance * value || (stalls > 2 && decrement <= 1e-13 * value))
        return verified(value);
      length = 1;
    }
    return NAN;
  }

  /// The velocity of the geodesic: that of the mean, and of the covariance.
  INFOGEO_LIFT_STEP double mean_velocity(int i) const { return lifted(d_, i) / std::numbers::sqrt2; }
  INFOGEO_LIFT_STEP double covariance_velocity(int i, int j) const {
    return -(lifted(i, j) + lifted(j, i)) / 2;
  }
  /// The Frobenius norm of the lift's part along the fibre, which is 0 for a geodesic.
  INFOGEO_LIFT_STEP double residual() const { return residual_; }

 private:
  static constexpr int remembered = 6;
  static constexpr int most_nodes = 7;
  static constexpr int most_evaluations = 500;
  static constexpr double far = 30;  // a singular value beyond which the path moves enough to be sampled anew
  static constexpr double worst_residual = 1e-3;
  static constexpr double farthest = 1e11;  // beyond, rounding swamps the other singular values

  // `left`, `right` and `other_left` hold a singular vector a row: A's, and those of the lift's other block.
  enum Matrix { fibre, gradient, direction, left, right, other_left, product, scaled, path };
  static constexpr int moves = path + most_nodes;
  static constexpr int changes = moves + remembered;
  static constexpr int matrices = changes + remembered;
  enum Vector { logarithms, offset, shrink, half_sinh, last_of_left, angles, slopes, vectors };

  INFOGEO_LIFT_STEP double& at(Index place) const { return memory_[place * step_]; }
  INFOGEO_LIFT_STEP double& cell(int matrix, int i, int j) const {
    return at((Index{matrix} * d_ + i) * d_ + j);
  }
  INFOGEO_LIFT_STEP double& entry(int vector, int i) const {
    return at((Index{matrices} * d_ + vector) * d_ + i);
  }
  INFOGEO_LIFT_STEP double& curvature(int slot) const { return entry(vectors, slot); }
  INFOGEO_LIFT_STEP double& coefficient(int slot) const { return entry(vectors, remembered + slot); }
  INFOGEO_LIFT_STEP double& left_vector(int k, int i) const {
    return i < d_ ? cell(left, k, i) : entry(last_of_left, k);
  }

  INFOGEO_LIFT_STEP double dot(int a, int b) const {
    double sum = 0;
    for (int c = 0; c < d_ * d_; ++c) sum += cell(a, 0, c) * cell(b, 0, c);
    return sum;
  }
  INFOGEO_LIFT_STEP void add(int to, double factor, int from) const {
    for (int c = 0; c < d_ * d_; ++c) cell(to, 0, c) += factor * cell(from, 0, c);
  }
  INFOGEO_LIFT_STEP void assign(int to, double factor, int from) const {
    for (int c = 0; c < d_ * d_; ++c) cell(to, 0, c) = factor * cell(from, 0, c);
  }
  INFOGEO_LIFT_STEP void clear(int matrix) const {
    for (int c = 0; c < d_ * d_; ++c) cell(matrix, 0, c) = 0;
  }
  INFOGEO_LIFT_STEP void set_identity(int matrix) const {
    clear(matrix);
    for (int i = 0; i < d_; ++i) cell(matrix, i, i) = 1;
  }

  INFOGEO_LIFT_STEP void begin() {
    clear(fibre);
    clear(direction);
    set_identity(right);
    for (int i = 0; i < d_; ++i) {
      entry(shrink, i) = std::exp(-l(i) / 2);
      entry(half_sinh, i) = std::sinh(l(i) / 2);
    }
    stored_ = 0;
  }

  /// f at K - length direction, by one-sided Jacobi from the last right vectors.
  INFOGEO_LIFT_STEP double decompose(double length) {
    for (int k = 0; k < d_; ++k) {
      double along = 0;
      for (int j = 0; j < d_; ++j) along += m(j) * entry(shrink, j) * cell(right, k, j);
      entry(last_of_left, k) = along / std::numbers::sqrt2;
      for (int i = 0; i < d_; ++i) {
        double sum = -m(i) * along / 2;
        for (int j = 0; j < d_; ++j)
          sum += (cell(fibre, i, j) - length * cell(direction, i, j)) * entry(shrink, j) * cell(right, k, j);
        cell(left, k, i) = sum / 2 - entry(half_sinh, i) * cell(right, k, i);
      }
    }
    for (int sweep = 0, turned = 1; sweep < 40 && turned > 0; ++sweep) {
      turned = 0;
      for (int p = 0; p < d_; ++p) {
        for (int q = p + 1; q < d_; ++q) turned += rotate(p, q) ? 1 : 0;
      }
    }
    double value = 0;
    largest_ = 0;
    for (int k = 0; k < d_; ++k) {
      double square = 0;
      for (int i = 0; i <= d_; ++i) square += left_vector(k, i) * left_vector(k, i);
      const double sigma = std::sqrt(square);
      const double cosh = std::sqrt(1 + square);
      const double inverse = sigma > 0 ? 1 / sigma : 0;
      for (int i = 0; i <= d_; ++i) left_vector(k, i) *= inverse;
      entry(angles, k) = std::log1p(sigma + square / (1 + cosh));
      entry(slopes, k) = 1 / cosh;
      value += entry(angles, k) * entry(angles, k);
      largest_ = std::fmax(largest_, sigma);
    }
    return value;
  }

  INFOGEO_LIFT_STEP bool rotate(int p, int q) const {
    double pp = 0;
    double qq = 0;
    double pq = 0;
    for (int i = 0; i <= d_; ++i) {
      const double x = left_vector(p, i);
      const double y = left_vector(q, i);
      pp += x * x;
      qq += y * y;
      pq += x * y;
    }
    if (!(pq * pq > 1e-30 * pp * qq)) return false;
    const double zeta = (qq - pp) / (2 * pq);
    const double tangent = std::copysign(1.0, zeta) / (std::abs(zeta) + std::sqrt(1 + zeta * zeta));
    const double cosine = 1 / std::sqrt(1 + tangent * tangent);
    const auto turn = [&](double& x, double& y) {
      const double before = x;
      x = cosine * (before - tangent * y);
      y = cosine * (y + tangent * before);
    };
    for (int i = 0; i <= d_; ++i) turn(left_vector(p, i), left_vector(q, i));
    for (int i = 0; i < d_; ++i) turn(cell(right, p, i), cell(right, q, i));
    return tangent != 0;
  }

  /// Moves to the trial, and finds the gradient there.
  INFOGEO_LIFT_STEP void accept(double length) {
    add(fibre, -length, direction);
    clear(product);
    for (int k = 0; k < d_; ++k) {
      const double weight = entry(angles, k) * entry(slopes, k) / 2;
      double along = 0;
      for (int j = 0; j < d_; ++j) along += m(j) * entry(shrink, j) * cell(right, k, j);
      for (int i = 0; i < d_; ++i) {
        double sum = -m(i) * along / 2;
        for (int j = 0; j < d_; ++j) {
          const double shrunk = entry(shrink, j) * cell(right, k, j);
          sum += cell(fibre, i, j) * shrunk;
          cell(product, i, j) += weight * cell(left, k, i) * shrunk;
        }
        const double cosh = (entry(shrink, i) + 1 / entry(shrink, i)) / 2;
        cell(other_left, k, i) = (cosh * cell(right, k, i) - sum / 2) * entry(slopes, k);
      }
    }
    const int slot = stored_ % remembered;
    for (int i = 0; i < d_; ++i) {
      for (int j = 0; j < d_; ++j) {
        const double now = cell(product, i, j) - cell(product, j, i);
        cell(changes + slot, i, j) = length > 0 ? now - cell(gradient, i, j) : 0;
        cell(gradient, i, j) = now;
      }
    }
    assign(moves + slot, -length, direction);
    curvature(slot) = dot(moves + slot, changes + slot);
    stored_ = curvature(slot) > 0 ? stored_ + 1 : 0;
  }

  /// The covariances at evenly spaced times. Each is the inverse of the first block of the lifted path.
  INFOGEO_LIFT_STEP void sample_path() {
    nodes_ = static_cast<int>(std::fmin(2 + std::log1p(largest_) / 2, double{most_nodes}));
    for (int node = 0; node < nodes_; ++node) {
      const int out = path + node;
      set_identity(out);
      assign(out, 0.5, out);
      for (int k = 0; k < d_; ++k) {
        const double growth = std::exp(entry(angles, k) * (2 * node + 1) / nodes_);
        const double up = growth / 4;
        const double down = 1 / (4 * growth);
        for (int i = 0; i < d_; ++i) {
          const double u = cell(left, k, i);
          const double v = cell(other_left, k, i);
          for (int j = 0; j < d_; ++j) {
            const double x = cell(left, k, j);
            const double y = cell(other_left, k, j);
            cell(out, i, j) += up * (u + v) * (x + y) + down * (u - v) * (x - y) - u * x / 2;
          }
        }
      }
      if (!invert(out)) set_identity(out);
    }
  }

  /// By Gauss and Jordan. False unless it is positive definite.
  INFOGEO_LIFT_STEP bool invert(int a) const {
    for (int k = 0; k < d_; ++k) {
      if (!(cell(a, k, k) > 0)) return false;
      const double pivot = 1 / cell(a, k, k);
      cell(a, k, k) = 1;
      for (int j = 0; j < d_; ++j) cell(a, k, j) *= pivot;
      for (int i = 0; i < d_; ++i) {
        if (i == k) continue;
        const double factor = cell(a, i, k);
        cell(a, i, k) = 0;
        for (int j = 0; j < d_; ++j) cell(a, i, j) -= factor * cell(a, k, j);
      }
    }
    return true;
  }

  /// Applies the first guess to a skew matrix, into `scaled`.
  INFOGEO_LIFT_STEP void precondition(int skew) const {
    clear(scaled);
    for (int s = path; s < path + nodes_; ++s) {
      for (int i = 0; i < d_; ++i) {
        for (int j = 0; j < d_; ++j) {
          double sum = 0;
          for (int k = 0; k < d_; ++k) sum -= cell(s, i, k) * cell(skew, j, k);
          cell(product, 0, j) = sum * (2.0 / nodes_);
        }
        for (int j = 0; j < i; ++j) {
          for (int k = 0; k < d_; ++k) cell(scaled, i, j) += cell(product, 0, k) * cell(s, j, k);
          cell(scaled, j, i) = -cell(scaled, i, j);
        }
      }
    }
  }

  /// Nocedal's (1980) two loops. Returns the direction's product with the gradient.
  INFOGEO_LIFT_STEP double choose_direction() const {
    const int oldest = stored_ > remembered ? stored_ - remembered : 0;
    assign(direction, 1, gradient);
    for (int age = stored_ - 1; age >= oldest; --age) {
      const int slot = age % remembered;
      coefficient(slot) = dot(moves + slot, direction) / curvature(slot);
      add(direction, -coefficient(slot), changes + slot);
    }
    double scale = 1;
    if (stored_ > 0) {
      const int slot = (stored_ - 1) % remembered;
      precondition(changes + slot);
      scale = curvature(slot) / dot(scaled, changes + slot);
    }
    precondition(direction);
    assign(direction, scale, scaled);
    for (int age = oldest; age < stored_; ++age) {
      const int slot = age % remembered;
      add(direction, coefficient(slot) - dot(changes + slot, direction) / curvature(slot), moves + slot);
    }
    return dot(direction, gradient);
  }

  INFOGEO_LIFT_STEP double lifted(int i, int j) const {
    double sum = 0;
    for (int k = 0; k < d_; ++k) sum += left_vector(k, i) * entry(angles, k) * cell(other_left, k, j);
    return 2 * sum;
  }

  INFOGEO_LIFT_STEP double verified(double value) {
    double square = 0;
    for (int i = 0; i < d_; ++i) {
      if (largest_ > farthest && d_ > 1 && m(i) != 0) return NAN;
      for (int j = 0; j < i; ++j) {
        const double gap = lifted(i, j) - lifted(j, i);
        square += gap * gap / 2;
      }
    }
    residual_ = std::sqrt(square);
    const double distance = std::sqrt(2 * value);
    return residual_ <= worst_residual * std::fmin(distance, 1.0) ? distance : NAN;
  }

  int d_;
  double* memory_;
  Step step_;
  int stored_ = 0;
  int nodes_ = 0;
  double largest_ = 0;  // of A's singular values
  double residual_ = 0;
};

}  // namespace infogeo

#undef INFOGEO_LIFT_STEP
