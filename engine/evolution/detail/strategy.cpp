#include "engine/evolution/detail/strategy.hpp"

#include <cmath>

#include "engine/io/errors.hpp"

namespace infogeo::evolution {
namespace {

/// SNES (Schaul, Glasmachers and Schmidhuber, 2011): a standard deviation for each coordinate, in O(d) for
/// each sample.
class SeparableStrategy final : public Strategy {
 public:
  SeparableStrategy(const SearchSettings& settings, const Marginals& start, Population& population,
                    Runtime& runtime)
      : population_(population),
        runtime_(runtime),
        device_(runtime.device()),
        d_(population.dimension()),
        mean_rate_(settings.mean_rate.value_or(1)),
        scale_rate_(settings.scale_rate.value_or((3 + std::log(d_)) / (5 * std::sqrt(d_)))),
        mean_(device_, start.mean),
        sigmas_(device_, start.sigmas),
        sums_(device_, population.summed().size() / population.block() * 2 * d_) {
    population.set_utilities(Utilities::shaped(population.size()));
  }

  PlaceCandidates draw(Index generation) override {
    population_.draw(generation, 0);
    return {population_.noise().data, mean_.view().data, 0, sigmas_.view().data};
  }

  bool update() override {
    runtime_.phases().enter(Phase::compute);
    const Range rows = population_.summed();
    const double* weights = population_.weigh(false)[WeighSamples::mean_weight];
    device_.evolution().for_each_cell(rows.size() / population_.block(),
                                      SeparableGradient{population_.noise()[rows.first], weights + rows.first,
                                                        population_.block(), d_, sums_.view().data});
    const double* sums = population_.total(sums_.matrix(2 * d_));
    runtime_.phases().enter(Phase::update);
    device_.evolution().for_each_cell(
        1, SeparableStep{sums, d_, mean_rate_, scale_rate_, mean_.view().data, sigmas_.view().data});
    return true;
  }

  Marginals marginals() override { return {mean_.to_host(), sigmas_.to_host()}; }
  void exchange(const StateExchange& state) override {
    state.keep("mean", device_, mean_);
    state.keep("sigmas", device_, sigmas_);
  }

 private:
  Population& population_;
  Runtime& runtime_;
  Device& device_;
  Index d_;
  double mean_rate_;
  double scale_rate_;
  Buffer<double> mean_;
  Buffer<double> sigmas_;
  Buffer<double> sums_;
};

}  // namespace

void StateExchange::keep(const std::string& name, std::vector<double>& values) const {
  if (saved_ != nullptr) {
    (*saved_)[name] = values;
    return;
  }
  const auto found = stored_.find(name);
  if (found == stored_.end() || found->second.size() != values.size())
    throw input_error("the stored state has no '{}' of {} values\nThe file is damaged.", name, values.size());
  values = found->second;
}

void StateExchange::keep(const std::string& name, Device& device, const Buffer<double>& values) const {
  if (saved_ != nullptr) {
    (*saved_)[name] = values.to_host();
    return;
  }
  std::vector<double> stored(values.view().size());
  keep(name, stored);
  device.write(values.view().data, stored.data(), values.view().bytes());
}

std::unique_ptr<Strategy> open_strategy(const SearchSettings& settings, const Marginals& start,
                                        Population& population, Runtime& runtime) {
  if (settings.method == Method::snes)
    return std::make_unique<SeparableStrategy>(settings, start, population, runtime);
  return open_full_covariance(settings, start, population, runtime);
}

}  // namespace infogeo::evolution
