#include "engine/evolution/detail/exponential_strategy.hpp"

#include <cmath>
#include <numeric>

namespace infogeo::evolution {

ExponentialStrategy::ExponentialStrategy(const SearchSettings& settings, const Marginals& start,
                                         Population& samples, Runtime& where)
    : FactoredStrategy(start, samples, where),
      rule_(settings.method == "path-xnes" ? make_path_rule(samples) : make_textbook_rule(settings, samples)),
      mean_rate_(settings.mean_rate.value_or(1)),
      step_(device, d),
      generator_(device),
      scratch_(device),
      product_(device) {}

bool ExponentialStrategy::update() {
  runtime.phases().enter(Phase::compute);
  const View<const double, 2> weights = population.weigh(rule_->reads_norms());
  const ScaleChange change =
      rule_->rescale(population.size() <= d ? step_in_low_rank(weights) : step_densely(weights));
  sigma *= std::exp(change.of_sigma);
  gain *= std::exp(change.of_gain);
  // Before either drifts out of range.
  if (std::abs(std::log(gain)) > 1) {
    const Rows<double> b{factor.view().data, d};
    kernels.for_each_cell(d, Combine<double>{std::exchange(gain, 1), b, 0, b, b, d});
  }
  return true;
}

ShapeTerms ExponentialStrategy::terms_after(const double* step) {
  on_host_.resize(rule_->has_path() ? d : 0);
  if (rule_->has_path()) device.read(on_host_.data(), step, d * sizeof(double));
  const ShapeTerms terms = rule_->follow(on_host_);
  if (rule_->has_path())
    device.write(population.noise()[population.drawn().size()], terms.path, d * sizeof(double));
  return terms;
}

double ExponentialStrategy::step_in_low_rank(View<const double, 2> weights) {
  runtime.phases().enter(Phase::update);
  const Index n = population.size();
  const Index rows = n + (rule_->has_path() ? 1 : 0);
  const double* z = population.noise().data;
  double* y = offsets.view().data;
  double* b = factor.view().data;
  multiply({weights[WeighSamples::mean_weight]}, {y}, mean.view().data, 1, d, n,
           mean_rate_ / rule_->information() * sigma * gain, 1);
  if (rule_->has_path()) multiply({weights[WeighSamples::mean_weight]}, {z}, step_.view().data, 1, d, n);
  const ShapeTerms terms = terms_after(step_.view().data);
  if (rule_->has_path()) multiply({z + n * d}, {b, true}, y + n * d, 1, d, d);

  double* w = weighted.resize_exactly(rows * d).data;
  kernels.for_each_cell(
      rows,
      WeighRows{
          z, d, {weights[WeighSamples::shape_weight], {n}}, terms.of_samples, terms.of_path, nullptr, w});
  multiply({w}, {z, true}, generator_.resize_exactly(rows * rows).data, rows, rows, d);
  const Phi phi = phi_of(generator_.view().data, rows);
  multiply({phi.matrix}, {w}, product_.resize_exactly(rows * d).data, rows, d, rows);
  multiply({y, true}, {product_.view().data}, b, d, d, rows, 1, 1);
  return phi.trace;
}

double ExponentialStrategy::step_densely(View<const double, 2> weights) {
  const double* gradient = dense_gradient(weights);
  runtime.phases().enter(Phase::update);
  double* b = factor.view().data;
  multiply({gradient + d * d}, {b, true}, mean.view().data, 1, d, d,
           mean_rate_ / rule_->information() * sigma * gain, 1);
  const ShapeTerms terms = terms_after(gradient + d * d);
  const double* path = rule_->has_path() ? population.noise()[population.drawn().size()] : nullptr;
  double* g = generator_.resize_exactly(d * d).data;
  kernels.for_each_cell(d, AddOuterProduct{terms.of_samples, gradient, terms.of_path, path, d, g});
  const Phi phi = phi_of(g, d);
  multiply({b}, {g}, product_.resize_exactly(d * d).data, d, d, d);
  multiply({product_.view().data}, {phi.matrix}, b, d, d, d, 1, 1);
  return phi.trace;
}

/// Scaling and squaring: the series to x^11 in five products (Paterson and Stockmeyer, 1973), then phi(2 x) =
/// phi(x) + phi(x) x phi(x) / 2.
ExponentialStrategy::Phi ExponentialStrategy::phi_of(const double* x, Index n) {
  const View<double, 2> scratch{scratch_.resize_exactly(5 * n * std::max<Index>(n, 2)).data,
                                {5, n * std::max<Index>(n, 2)}};
  kernels.for_each_cell(n, Traces{x, n, scratch[0]});
  on_host_.resize(2 * n);
  device.read(on_host_.data(), scratch[0], 2 * n * sizeof(double));
  const double trace = std::accumulate(on_host_.begin(), on_host_.begin() + n, 0.0);
  const double norm = std::sqrt(std::abs(std::accumulate(on_host_.begin() + n, on_host_.end(), 0.0)));
  constexpr double reach = 0.3;  // the series' remainder is then below 1e-16
  const int halvings = norm > reach && norm < HUGE_VAL ? std::ilogb(norm / reach) + 1 : 0;
  double h = std::ldexp(1.0, -halvings);

  std::array<double, 12> c{1};
  for (int k = 1; k < 12; ++k) c[k] = c[k - 1] * h / (k + 1);
  double* square = scratch[0];
  double* cube = scratch[1];
  double* fourth = scratch[2];
  double* phi = scratch[3];
  double* spare = scratch[4];
  multiply({x}, {x}, square, n, n, n);
  multiply({square}, {x}, cube, n, n, n);
  multiply({square}, {square}, fourth, n, n, n);
  for (const int k : {8, 4, 0}) {
    std::swap(phi, spare);
    kernels.for_each_cell(n, Cubic{c[k], c[k + 1], c[k + 2], c[k + 3], x, square, cube, n, phi});
    if (k < 8) multiply({fourth}, {spare}, phi, n, n, n, 1, 1);
  }
  for (int doubling = 0; doubling < halvings; ++doubling, h *= 2) {
    multiply({phi}, {x}, square, n, n, n);
    device.copy(spare, phi, n * n * sizeof(double));
    multiply({square}, {spare}, phi, n, n, n, h / 2, 1);
  }
  return {phi, trace};
}

void ExponentialStrategy::exchange(const StateExchange& state) {
  FactoredStrategy::exchange(state);
  rule_->exchange(state);
}

}  // namespace infogeo::evolution
