#include "tests/reference/mixture.hpp"

#include <Eigen/LU>
#include <boost/math/special_functions/digamma.hpp>
#include <numbers>

namespace infogeo::reference {
namespace {

double log_sum_exp(const Eigen::ArrayXd& logs) {
  return logs.maxCoeff() + std::log((logs - logs.maxCoeff()).exp().sum());
}

double total_alpha(const std::vector<MixtureComponent>& components) {
  double sum = 0;
  for (const MixtureComponent& component : components) sum += component.alpha;
  return sum;
}

/// E log |Lambda| (B.81).
double expected_log_determinant(const NormalWishart& q) {
  double sum = -std::log(q.scatter.determinant());
  for (int i = 0; i < q.mean.size(); ++i) sum += boost::math::digamma((q.nu - i) / 2) + std::numbers::ln2;
  return sum;
}

/// log B(W, nu) (B.79), but for a power of pi.
double log_wishart_constant(const NormalWishart& q) {
  double sum = q.nu / 2 * std::log(q.scatter.determinant());
  for (int i = 0; i < q.mean.size(); ++i) sum -= q.nu / 2 * std::numbers::ln2 + std::lgamma((q.nu - i) / 2);
  return sum;
}

/// (1 - rate) a + rate b in the natural parameters.
NormalWishart natural_blend(const NormalWishart& a, const NormalWishart& b, double rate) {
  const double of_a = (1 - rate) * a.beta;
  const double of_b = rate * b.beta;
  const Eigen::VectorXd apart = a.mean - b.mean;
  return {
      a.first, of_a + of_b, (1 - rate) * a.nu + rate * b.nu, (of_a * a.mean + of_b * b.mean) / (of_a + of_b),
      (1 - rate) * a.scatter + rate * b.scatter + of_a * of_b / (of_a + of_b) * apart * apart.transpose()};
}

}  // namespace

void NormalWishart::observe(const Row& row, double weight, const Row& noise) {
  const Eigen::VectorXd offset = row.segment(first, mean.size()) - mean;
  scatter += beta * weight / (beta + weight) * offset * offset.transpose();
  scatter.diagonal() += weight * noise.segment(first, mean.size());
  mean += weight / (beta + weight) * offset;
  beta += weight;
  nu += weight;
}

double NormalWishart::expected_log_density(const Row& row, const Row& noise) const {
  const Eigen::Index d = mean.size();
  const Eigen::VectorXd offset = row.segment(first, d) - mean;
  const Eigen::MatrixXd precision = nu * scatter.inverse();
  const double distance =
      d / beta + offset.dot(precision * offset) + precision.diagonal().dot(noise.segment(first, d));
  return (expected_log_determinant(*this) - d * std::log(2 * std::numbers::pi) - distance) / 2;
}

double NormalWishart::predictive_log_density(const Row& row) const {
  const double d = mean.size();
  const double freedom = nu + 1 - d;
  const Eigen::VectorXd offset = row.segment(first, mean.size()) - mean;
  const Eigen::MatrixXd precision = freedom * beta / (1 + beta) * scatter.inverse();  // 10.82
  return std::lgamma((freedom + d) / 2) - std::lgamma(freedom / 2) + std::log(precision.determinant()) / 2 -
         d / 2 * std::log(freedom * std::numbers::pi) -
         (freedom + d) / 2 * std::log1p(offset.dot(precision * offset) / freedom);
}

double NormalWishart::divergence_from(const NormalWishart& prior) const {
  const double d = mean.size();
  const Eigen::MatrixXd precision = nu * scatter.inverse();
  const Eigen::VectorXd offset = mean - prior.mean;
  const double of_normals =
      d * (prior.beta / beta - 1 + std::log(beta / prior.beta)) + prior.beta * offset.dot(precision * offset);
  const double of_wisharts =
      (nu - prior.nu) * expected_log_determinant(*this) - nu * d + (prior.scatter * precision).trace();
  return (of_normals + of_wisharts) / 2 + log_wishart_constant(*this) - log_wishart_constant(prior);
}

Mixture::Mixture(const Rows& rows, int count, bool diagonal, const MixturePriors& priors)
    : prior{priors.weight, {}} {
  const Eigen::Index d = rows[0].size();
  const double n = rows.size();
  Row mean = Row::Zero(d);
  for (const Row& row : rows) mean += row / n;
  Eigen::MatrixXd squares = Eigen::MatrixXd::Zero(d, d);
  for (const Row& row : rows) squares += (row - mean) * (row - mean).transpose();
  noise = priors.ridge / n * squares.diagonal();
  Eigen::MatrixXd scatter = priors.covariance / (n - 1) * squares;
  scatter.diagonal() += priors.degrees_of_freedom * noise;

  const Eigen::Index size = diagonal ? 1 : d;
  for (Eigen::Index first = 0; first < d; first += size) {
    prior.blocks.push_back({first, priors.mean, priors.degrees_of_freedom, mean.segment(first, size),
                            scatter.block(first, first, size, size)});
  }
  components.assign(count, prior);
}

Eigen::ArrayXd Mixture::expected_log_joint(const Row& row) const {
  Eigen::ArrayXd logs(components.size());
  for (int k = 0; k < logs.size(); ++k) {
    logs[k] = boost::math::digamma(components[k].alpha) - boost::math::digamma(total_alpha(components));
    for (const NormalWishart& block : components[k].blocks) logs[k] += block.expected_log_density(row, noise);
  }
  return logs;
}

Eigen::ArrayXd Mixture::responsibilities(const Row& row) const {
  const Eigen::ArrayXd logs = expected_log_joint(row);
  return (logs - log_sum_exp(logs)).exp();
}

double Mixture::predictive_log_density(const Row& row) const {
  Eigen::ArrayXd logs(components.size());
  for (int k = 0; k < logs.size(); ++k) {
    logs[k] = std::log(components[k].alpha / total_alpha(components));
    for (const NormalWishart& block : components[k].blocks) logs[k] += block.predictive_log_density(row);
  }
  return log_sum_exp(logs);
}

double Mixture::bound(const Rows& batch, double rows) const {
  const double total = total_alpha(components);
  double divergence = std::lgamma(total) - std::lgamma(components.size() * prior.alpha);
  for (const MixtureComponent& one : components) {
    divergence += std::lgamma(prior.alpha) - std::lgamma(one.alpha) +
                  (one.alpha - prior.alpha) * (boost::math::digamma(one.alpha) - boost::math::digamma(total));
    for (std::size_t b = 0; b < one.blocks.size(); ++b)
      divergence += one.blocks[b].divergence_from(prior.blocks[b]);
  }
  double sum = 0;
  for (const Row& row : batch) sum += log_sum_exp(expected_log_joint(row));
  return sum / batch.size() - divergence / rows;
}

void Mixture::step(const Rows& batch, double rows, double rate) {
  std::vector targets(components.size(), prior);
  for (const Row& row : batch) {
    const Eigen::ArrayXd weights = responsibilities(row) * rows / batch.size();
    for (int k = 0; k < weights.size(); ++k) {
      targets[k].alpha += weights[k];
      for (NormalWishart& block : targets[k].blocks) block.observe(row, weights[k], noise);
    }
  }
  for (std::size_t k = 0; k < components.size(); ++k) {
    components[k].alpha = (1 - rate) * components[k].alpha + rate * targets[k].alpha;
    for (std::size_t b = 0; b < prior.blocks.size(); ++b)
      components[k].blocks[b] = natural_blend(components[k].blocks[b], targets[k].blocks[b], rate);
  }
}

}  // namespace infogeo::reference
