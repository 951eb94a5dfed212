#pragma once

// The variational Gaussian mixture as Bishop (2006, 10.2) writes it: in the user's units, a row at a time.

#include <Eigen/Core>
#include <vector>

namespace infogeo::reference {

using Row = Eigen::VectorXd;
using Rows = std::vector<Row>;

/// Over the columns from `first` on.
struct NormalWishart {
  Eigen::Index first;
  double beta;
  double nu;
  Eigen::VectorXd mean;
  Eigen::MatrixXd scatter;  // W^-1

  /// Bayes' rule for one row that counts `weight` times, each with noise of these variances.
  void observe(const Row& row, double weight, const Row& noise);
  double expected_log_density(const Row& row, const Row& noise) const;
  double predictive_log_density(const Row& row) const;
  double divergence_from(const NormalWishart& prior) const;
};

struct MixtureComponent {
  double alpha;
  std::vector<NormalWishart> blocks;  // one, or one for each column
};

struct MixturePriors {
  double weight = 0.3;
  double mean = 0.7;
  double covariance = 0.4;
  double degrees_of_freedom = 20;
  double ridge = 0;
};

struct Mixture {
  MixtureComponent prior;
  Row noise;
  std::vector<MixtureComponent> components;

  /// Every component is the prior.
  Mixture(const Rows& rows, int count, bool diagonal, const MixturePriors& priors);

  /// E log p(row, k) for each k.
  Eigen::ArrayXd expected_log_joint(const Row& row) const;
  Eigen::ArrayXd responsibilities(const Row& row) const;
  double predictive_log_density(const Row& row) const;
  /// The evidence lower bound per row of an array of `rows` rows, estimated from a batch of them.
  double bound(const Rows& batch, double rows) const;
  void step(const Rows& batch, double rows, double rate);
};

}  // namespace infogeo::reference
