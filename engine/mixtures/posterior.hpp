#pragma once

#include <span>
#include <vector>

#include "kernels/core/view.hpp"

namespace infogeo::mixtures {

/// The sufficient statistics of a row z, packed: 1, then z, then the lower triangle or the diagonal of z z^T.
struct Moments {
  Index columns = 0;
  bool diagonal = false;

  Index size() const { return 1 + columns + (diagonal ? columns : columns * (columns + 1) / 2); }
  /// Column i is multiplied with the columns from this one to itself.
  Index first_partner(Index i) const { return diagonal ? i : 0; }
  Index place(Index i, Index j) const { return 1 + columns + (diagonal ? i : i * (i + 1) / 2 + j); }
  /// The size of one Wishart. A diagonal component has one for each column.
  Index block() const { return diagonal ? 1 : columns; }

  template <class Work>
  void for_each_product(const Work& work) const {
    for (Index i = 0; i < columns; ++i) {
      for (Index j = first_partner(i); j <= i; ++j) work(i, j, place(i, j));
    }
  }
};

/// Dirichlet weights and Normal-Wishart components, in the notation of Bishop (2006, 10.2).
struct Prior {
  Moments layout;
  double alpha = 0;
  double nu = 0;
  /// The variance of the noise that every value is taken to have.
  double ridge = 0;
  /// beta, beta m and W^-1 + beta m m^T: the natural parameters to which rows add their moments.
  std::vector<double> moments;
};

/// The posterior of one component.
struct Component {
  /// From the moments of its rows. Throws if they give no finite, positive definite covariance.
  Component(const Prior& prior, std::span<const double> sums);
  Component() = default;

  double rows = 0;
  double beta = 0;
  double nu = 0;
  std::vector<double> mean;
  std::vector<double> scatter;   // W^-1, (d, d) or its diagonal
  std::vector<double> distance;  // (z - m)^T W (z - m), as coefficients of the moments
  double log_det_scatter = 0;
  double trace_of_inverse = 0;
  /// The log marginal likelihood of the rows and of their coming here, but for terms that no merge changes.
  double log_evidence = 0;

  bool is_in_use() const { return rows >= 0.5; }
};

/// The variational posterior whose natural parameters are the prior's plus `statistics`, (K, moments).
class Posterior {
 public:
  Posterior(const Prior& prior, std::span<const double> statistics, int threads);

  const std::vector<Component>& components() const { return components_; }
  Index in_use() const;
  double weight(Index k) const { return (alpha_ + components_[k].rows) / total_alpha_; }
  /// E log p(z, k), as coefficients of the moments: (K, moments).
  const std::vector<double>& expected_log_joint() const { return expected_log_joint_; }
  /// The Kullback-Leibler divergence from the prior.
  double divergence() const { return divergence_; }

 private:
  double alpha_;
  double total_alpha_ = 0;
  std::vector<Component> components_;
  std::vector<double> expected_log_joint_;
  double divergence_ = 0;
};

}  // namespace infogeo::mixtures
