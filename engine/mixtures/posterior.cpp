#include "engine/mixtures/posterior.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "engine/io/errors.hpp"
#include "engine/maths/linear_algebra.hpp"
#include "engine/maths/special.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::mixtures {
namespace {

double digamma_of(double x) { return polygamma(0, x); }

/// The sum of function((nu - i) / 2) over the rows i of every Wishart.
double over_wishart_rows(const Moments& layout, double nu, double (*function)(double)) {
  double sum = 0;
  for (Index i = 0; i < layout.block(); ++i) sum += function((nu - i) / 2);
  return layout.diagonal ? sum * layout.columns : sum;
}

/// Inverts a scatter in place. Returns its log determinant, which is finite only if it is positive definite.
double invert_scatter(const Moments& layout, std::vector<double>& scatter) {
  if (!layout.diagonal) return invert_positive({scatter.data(), layout.columns, layout.columns});
  double log_det = 0;
  for (double& value : scatter) {
    log_det += std::log(value);
    value = 1 / value;
  }
  return log_det;
}

}  // namespace

Component::Component(const Prior& prior, std::span<const double> sums)
    : rows(sums[0]), beta(prior.moments[0] + rows), nu(prior.nu + rows), distance(sums.size()) {
  const Moments& layout = prior.layout;
  const Index d = layout.columns;
  const auto cell = [&](Index i, Index j) { return layout.diagonal ? i : i * d + j; };
  for (Index i = 0; i < d; ++i) mean.push_back((prior.moments[1 + i] + sums[1 + i]) / beta);
  scatter.resize(d * layout.block());
  layout.for_each_product([&](Index i, Index j, Index place) {
    scatter[cell(i, j)] = scatter[cell(j, i)] =
        prior.moments[place] + (sums[place] - beta * mean[i] * mean[j]) + (i == j ? prior.ridge * rows : 0);
  });

  std::vector<double> inverse = scatter;
  log_det_scatter = invert_scatter(layout, inverse);
  if (!std::isfinite(log_det_scatter)) {
    throw input_error(
        "a component's covariance is singular: some columns are constant, or follow from others\nRaise {}, "
        "or leave those columns out.",
        key("ridge"));
  }
  layout.for_each_product([&](Index i, Index j, Index place) {
    const double coefficient = (i == j ? 1 : 2) * inverse[cell(i, j)];
    distance[place] = coefficient;
    distance[1 + i] -= coefficient * mean[j];
    distance[1 + j] -= coefficient * mean[i];
    distance[0] += coefficient * mean[i] * mean[j];
    if (i == j) trace_of_inverse += coefficient;
  });
  log_evidence = log_gamma(prior.alpha + rows) + over_wishart_rows(layout, nu, log_gamma) -
                 (d * (rows * std::log(std::numbers::pi) + std::log(beta)) + nu * log_det_scatter) / 2;
}

Posterior::Posterior(const Prior& prior, std::span<const double> statistics, int threads)
    : alpha_(prior.alpha),
      components_(statistics.size() / prior.layout.size()),
      expected_log_joint_(statistics.size()) {
  const Index size = prior.layout.size();
  const Index count = std::ssize(components_);
  const Index d = prior.layout.columns;
  for (Index k = 0; k < count; ++k) total_alpha_ += alpha_ + statistics[k * size];

  parallel_for(threads, count, ceil_div(4096, size), [&](Index first, Index last, int /*thread*/) {
    for (Index k = first; k < last; ++k) {
      const Component& one = components_[k] = Component(prior, statistics.subspan(k * size, size));
      double* coefficients = &expected_log_joint_[k * size];
      for (Index p = 0; p < size; ++p) coefficients[p] = -one.nu / 2 * one.distance[p];
      coefficients[0] +=
          digamma_of(alpha_ + one.rows) - digamma_of(total_alpha_) +
          (over_wishart_rows(prior.layout, one.nu, digamma_of) - one.log_det_scatter -
           d * (std::log(std::numbers::pi) + 1 / one.beta) - one.nu * prior.ridge * one.trace_of_inverse) /
              2;
    }
  });

  // The posterior is the prior times exp(statistics . log joint), over the evidence.
  const Component empty(prior, std::vector(size, 0.0));
  double log_evidence = log_gamma(count * alpha_) - log_gamma(total_alpha_);
  for (const Component& one : components_) log_evidence += one.log_evidence - empty.log_evidence;
  divergence_ = std::inner_product(statistics.begin(), statistics.end(), expected_log_joint_.begin(), 0.0) -
                log_evidence;
}

Index Posterior::in_use() const { return std::ranges::count_if(components_, &Component::is_in_use); }

}  // namespace infogeo::mixtures
