// The strategies that keep a factor of the full covariance: xNES and its kin, and the plain search gradient.

#include <cmath>
#include <numeric>

#include "engine/evolution/detail/rule.hpp"
#include "engine/evolution/detail/strategy.hpp"
#include "kernels/matrices.hpp"

namespace infogeo::evolution {
namespace {

double geometric_mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value / values[0]);
  return values[0] * std::exp(sum / static_cast<double>(values.size()));
}

std::vector<double> diagonal_matrix(const std::vector<double>& diagonal, double divisor) {
  std::vector<double> matrix(diagonal.size() * diagonal.size());
  for (std::size_t i = 0; i < diagonal.size(); ++i) matrix[i * (diagonal.size() + 1)] = diagonal[i] / divisor;
  return matrix;
}

/// What the strategies with a full covariance share. A sample is mean + sigma gain B s, for noise s. The gain
/// spares B a pass when it is only scaled.
class FactoredStrategy : public Strategy {
 public:
  FactoredStrategy(const Marginals& start, Population& samples, Runtime& where);

  PlaceCandidates draw(Index generation) final;
  Marginals marginals() final;
  void exchange(const StateExchange& state) override;

 protected:
  /// The degrees of freedom of a Student t, or 0 for normal noise.
  virtual double freedom() const { return 0; }

  /// A factor of a product: a matrix by rows, or its transpose.
  struct Factor {
    const double* values;
    bool transposed = false;
  };
  /// out = alpha a b + beta out, of `rows` x `width`.
  void multiply(Factor a, Factor b, double* out, Index rows, Index width, Index depth, double alpha = 1,
                double beta = 0) const;

  /// The weighted sum of s s^T over the whole population, and below it that of s. Collective.
  const double* dense_gradient(View<const double, 2> weights);

  Population& population;
  Runtime& runtime;
  Device& device;
  EvolutionKernels& kernels;
  Index d;
  double sigma;
  double gain = 1;
  Buffer<double> mean;
  Buffer<double> factor;
  Buffer<double> offsets;  // B s for each sample drawn, and room for one more
  Buffer<double> weighted;

 private:
  Buffer<double> sums_;
  Buffer<double> norms_;
};

FactoredStrategy::FactoredStrategy(const Marginals& start, Population& samples, Runtime& where)
    : population(samples),
      runtime(where),
      device(where.device()),
      kernels(device.evolution()),
      d(samples.dimension()),
      sigma(geometric_mean(start.sigmas)),
      mean(device, start.mean),
      factor(device, diagonal_matrix(start.sigmas, sigma)),
      offsets(device, (samples.drawn().size() + 1) * d),
      weighted(device),
      sums_(device),
      norms_(device, d) {}

void FactoredStrategy::multiply(Factor a, Factor b, double* out, Index rows, Index width, Index depth,
                                double alpha, double beta) const {
  kernels.dense().gemm_batched(1,
                               {{a.values},
                                a.transposed,
                                {b.values},
                                b.transposed,
                                {out},
                                static_cast<int>(rows),
                                static_cast<int>(width),
                                static_cast<int>(depth)},
                               GemmRounding::by_tile, alpha, beta);
}

PlaceCandidates FactoredStrategy::draw(Index generation) {
  population.draw(generation, freedom());
  const auto block = static_cast<int>(population.block());
  const auto n = static_cast<int>(d);
  kernels.dense().gemm_batched(population.drawn().size() / block,
                               {{population.noise().data, block * d},
                                false,
                                {factor.view().data},
                                true,
                                {offsets.view().data, block * d},
                                block,
                                n,
                                n},
                               GemmRounding::by_tile);
  return {offsets.view().data, mean.view().data, sigma * gain};
}

const double* FactoredStrategy::dense_gradient(View<const double, 2> weights) {
  const Range rows = population.summed();
  const auto block = static_cast<int>(population.block());
  const auto n = static_cast<int>(d);
  const double* noise = population.noise()[rows.first];
  double* left = weighted.resize_exactly(rows.size() * (d + 1)).data;
  kernels.for_each_cell(rows.size(),
                        WeighRows{noise,
                                  d,
                                  {weights[WeighSamples::shape_weight] + rows.first, {rows.size()}},
                                  1,
                                  0,
                                  weights[WeighSamples::mean_weight] + rows.first,
                                  left});
  const View<double, 2> sums{sums_.resize_exactly(rows.size() / block * (d + 1) * d).data,
                             {rows.size() / block, (d + 1) * d}};
  kernels.dense().gemm_batched(
      sums.extents[0],
      {{left, block * (d + 1)}, true, {noise, block * d}, false, {sums.data, (d + 1) * d}, n + 1, n, block},
      GemmRounding::by_tile);
  return population.total(sums);
}

Marginals FactoredStrategy::marginals() {
  kernels.for_each_cell(d, SquaredNorm<double>{{factor.view().data, d}, d, {norms_.view().data, 1}});
  Marginals found{mean.to_host(), norms_.to_host()};
  for (double& value : found.sigmas) value = sigma * gain * std::sqrt(value);
  return found;
}

void FactoredStrategy::exchange(const StateExchange& state) {
  state.keep("mean", device, mean);
  state.keep("factor", device, factor);
  state.keep("sigma", sigma);
  state.keep("gain", gain);
}

/// xNES (Glasmachers, Schaul, Sun, Wierstra and Schmidhuber, 2010) and its kin: B becomes B exp(G), for a G
/// of the samples that a Rule weighs. With phi(x) = (e^x - 1) / x, that is B + B G phi(G). Where G = Z^T W
/// has few rows in Z, it is B + (B Z^T) phi(W Z^T) W, in O(d^2) for each row.
class ExponentialStrategy final : public FactoredStrategy {
 public:
  ExponentialStrategy(const SearchSettings& settings, const Marginals& start, Population& samples,
                      Runtime& where);

  bool update() override;
  void exchange(const StateExchange& state) override;

 private:
  double freedom() const override { return rule_->freedom(); }

  /// Each returns the trace of G.
  double step_in_low_rank(View<const double, 2> weights);
  double step_densely(View<const double, 2> weights);

  /// Shows the rule the mean's step, if it asks, and puts its path in the noise's spare row.
  ShapeTerms terms_after(const double* step);

  struct Phi {
    const double* matrix;
    double trace;  // of the argument
  };
  /// phi(x), for an n x n matrix that is similar to a symmetric one.
  Phi phi_of(const double* x, Index n);

  std::unique_ptr<Rule> rule_;
  double mean_rate_;
  std::vector<double> on_host_;
  Buffer<double> step_;
  Buffer<double> generator_;
  Buffer<double> scratch_;
  Buffer<double> product_;
};

ExponentialStrategy::ExponentialStrategy(const SearchSettings& settings, const Marginals& start,
                                         Population& samples, Runtime& where)
    : FactoredStrategy(start, samples, where),
      rule_(settings.method == Method::path_xnes ? make_path_rule(samples)
                                                 : make_textbook_rule(settings, samples)),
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

/// The baseline without the Fisher metric: a plain gradient step on the mean and on A = sigma B, whose
/// gradients are A^-T times the natural ones. So its steps grow as the distribution narrows. Its rates are in
/// units of the first variance.
class SearchGradient final : public FactoredStrategy {
 public:
  SearchGradient(const SearchSettings& settings, const Marginals& start, Population& samples, Runtime& where)
      : FactoredStrategy(start, samples, where),
        mean_rate_(settings.mean_rate.value_or(0.05)),
        shape_rate_(settings.shape_rate.value_or(0.005)),
        squares_(device, 2 * d * d),
        status_(device, 1) {
    population.set_utilities(Utilities::shaped(population.size()));
  }

  bool update() override {
    runtime.phases().enter(Phase::compute);
    const double* gradient = dense_gradient(population.weigh(false));
    runtime.phases().enter(Phase::update);
    double* b = factor.view().data;
    double* first = squares_.view().data;
    double* second = first + d * d;
    multiply({b}, {b, true}, first, d, d, d);
    device.matrices<double>().decompose(
        {{first}, 1, static_cast<int>(d), epsilon_of<double>, status_.view().data},
        {SpectralFunction::power, -1}, {{second}});
    if (status_.to_host()[0] != Status::fine) return false;
    multiply({second}, {b}, first, d, d, d);  // B^-T
    multiply({gradient + d * d}, {first, true}, mean.view().data, 1, d, d, mean_rate_ * sigma, 1);
    multiply({first}, {gradient}, b, d, d, d, shape_rate_, 1);
    return true;
  }

 private:
  double mean_rate_;
  double shape_rate_;
  Buffer<double> squares_;
  Buffer<Status> status_;
};

}  // namespace

std::unique_ptr<Strategy> open_full_covariance(const SearchSettings& settings, const Marginals& start,
                                               Population& population, Runtime& runtime) {
  if (settings.method == Method::search_gradient)
    return std::make_unique<SearchGradient>(settings, start, population, runtime);
  return std::make_unique<ExponentialStrategy>(settings, start, population, runtime);
}

}  // namespace infogeo::evolution
