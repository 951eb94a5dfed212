#pragma once

#include "engine/evolution/detail/factored_strategy.hpp"
#include "kernels/matrices.hpp"

namespace infogeo::evolution {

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

}  // namespace infogeo::evolution
