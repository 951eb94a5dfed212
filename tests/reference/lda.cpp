#include "tests/reference/lda.hpp"

#include <cmath>

#include "tests/reference/dirichlet.hpp"

namespace infogeo::reference {
namespace {

Vector log_joint(Vector log_theta, const Matrix& log_weights, std::int32_t word) {
  for (std::size_t k = 0; k < log_theta.size(); ++k) log_theta[k] += log_weights[k][word];
  return log_theta;
}

}  // namespace

Matrix log_posterior_mean(const Matrix& lambda) {
  Matrix logs = lambda;
  for (Vector& topic : logs) {
    const double total = sum_of(topic);
    for (double& value : topic) value = std::log(value / total);
  }
  return logs;
}

Matrix expected_log(const Matrix& lambda) {
  Matrix logs;
  for (const Vector& topic : lambda) logs.push_back(dirichlet_expected_log(topic));
  return logs;
}

Fit fit_document(const Bag& document, const Matrix& log_weights, const Vector& alpha, int iterations,
                 double tolerance) {
  const std::size_t topics = alpha.size();
  double tokens = 0;
  for (const auto& [word, count] : document) tokens += count;
  Fit fit{alpha, Matrix(document.size(), Vector(topics))};
  for (double& gamma : fit.gamma) gamma += tokens / static_cast<double>(topics);

  for (int iteration = 0; iteration < iterations; ++iteration) {
    const Vector log_theta = dirichlet_expected_log(fit.gamma);
    const double log_theta_sum = log_sum_exp(log_theta);
    Vector gamma = alpha;
    fit.log_likelihood = 0;
    for (std::size_t i = 0; i < document.size(); ++i) {
      const auto [word, count] = document[i];
      const Vector joint = log_joint(log_theta, log_weights, word);
      const double log_norm = log_sum_exp(joint);
      fit.log_likelihood += count * (log_norm - log_theta_sum);
      for (std::size_t k = 0; k < topics; ++k)
        gamma[k] += fit.counts[i][k] = count * std::exp(joint[k] - log_norm);
    }
    double change = 0;
    for (std::size_t k = 0; k < topics; ++k) change += std::abs(gamma[k] - fit.gamma[k]);
    fit.gamma = gamma;
    if (change <= tolerance) break;
  }
  return fit;
}

Vector fit_collapsed(const Bag& document, const Matrix& log_weights, const Vector& alpha, int sweeps) {
  Vector gamma = alpha;
  Matrix shares(document.size(), Vector(alpha.size()));
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (std::size_t i = 0; i < document.size(); ++i) {
      const auto [word, count] = document[i];
      Vector terms;
      double sum = 0;
      for (std::size_t k = 0; k < alpha.size(); ++k)
        sum +=
            terms.emplace_back(std::max(gamma[k] - shares[i][k], alpha[k]) * std::exp(log_weights[k][word]));
      for (std::size_t k = 0; k < alpha.size(); ++k) {
        gamma[k] += count * (terms[k] / sum - shares[i][k]);
        shares[i][k] = terms[k] / sum;
      }
    }
  }
  return gamma;
}

double elbo(const std::vector<Bag>& corpus, const Matrix& lambda, const Vector& alpha, double eta) {
  const Matrix log_weights = expected_log(lambda);
  double bound = 0;
  for (const Bag& document : corpus) {
    const Vector gamma = fit_document(document, log_weights, alpha, 5000, 1e-7).gamma;
    const Vector log_theta = dirichlet_expected_log(gamma);
    for (const auto& [word, count] : document)
      bound += count * log_sum_exp(log_joint(log_theta, log_weights, word));
    bound -= dirichlet_divergence(gamma, alpha);
  }
  for (const Vector& topic : lambda) bound -= dirichlet_divergence(topic, Vector(topic.size(), eta));
  return bound;
}

}  // namespace infogeo::reference
