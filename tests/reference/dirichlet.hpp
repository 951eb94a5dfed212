#pragma once

#include <algorithm>
#include <boost/math/special_functions/digamma.hpp>
#include <cmath>
#include <numeric>

#include "tests/reference/lda.hpp"

namespace infogeo::reference {

inline double digamma(double x) {
  using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return boost::math::digamma(x, InDoubles());
}

inline double sum_of(const Vector& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

inline double log_sum_exp(const Vector& logs) {
  const double largest = std::ranges::max(logs);
  double total = 0;
  for (const double value : logs) total += std::exp(value - largest);
  return largest + std::log(total);
}

inline Vector dirichlet_expected_log(Vector parameters) {
  const double of_total = digamma(sum_of(parameters));
  for (double& value : parameters) value = digamma(value) - of_total;
  return parameters;
}

inline double dirichlet_divergence(const Vector& posterior, const Vector& prior) {
  const Vector logs = dirichlet_expected_log(posterior);
  double divergence = std::lgamma(sum_of(posterior)) - std::lgamma(sum_of(prior));
  for (std::size_t i = 0; i < prior.size(); ++i) {
    divergence += std::lgamma(prior[i]) - std::lgamma(posterior[i]) + (posterior[i] - prior[i]) * logs[i];
  }
  return divergence;
}

}  // namespace infogeo::reference
