#pragma once

// Random symmetric matrices, for generated data, benchmarks and tests.

#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/core/random.hpp"

namespace infogeo {

/// Fills `out` with a matrix of these eigenvalues, whose eigenvectors are uniformly random.
template <class Real>
void plant_spectrum(std::span<const double> values, Random& random, Real* out) {
  const auto n = std::ssize(values);
  std::vector<double> u(n * n);
  std::vector<double> sum(n * n);
  for (Index k = 0; k < n; ++k) {
    double* row = &u[k * n];
    for (Index j = 0; j < n; ++j) row[j] = standard_normal(random);
    for (Index pass = 0; pass < 2 * k; ++pass) {  // Gram-Schmidt, twice
      const double* earlier = &u[pass % k * n];
      const double along = std::inner_product(row, row + n, earlier, 0.0);
      for (Index j = 0; j < n; ++j) row[j] -= along * earlier[j];
    }
    const double norm = std::sqrt(std::inner_product(row, row + n, row, 0.0));
    for (Index j = 0; j < n; ++j) row[j] /= norm;
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < n; ++j) sum[i * n + j] += values[k] * (row[i] * row[j]);
    }
  }
  std::copy(sum.begin(), sum.end(), out);
}

/// Item `item` of a batch whose eigenvalues are log-uniform about 1, within a factor of `condition` of each
/// other.
template <class Real>
void plant_matrix(int n, double condition, Index seed, Index item, Real* out) {
  Random random(seed, RandomUse::planted_matrices, item);
  std::vector<double> values(n);
  for (double& value : values) value = std::pow(condition, random.uniform() - 0.5);
  plant_spectrum(values, random, out);
}

/// The benchmarks' input.
template <class Real>
std::vector<Real> planted_matrices(int n, Index count) {
  std::vector<Real> all(count * n * n);
  for (Index item = 0; item < count; ++item) plant_matrix(n, 100, 0, item, &all[item * n * n]);
  return all;
}

}  // namespace infogeo
