// xNES as in Wierstra et al. (2014), with normal or Student t noise. The shape keeps a determinant of 1.

#include <algorithm>
#include <cmath>

#include "engine/evolution/detail/rule.hpp"
#include "engine/evolution/detail/student_fisher.hpp"

namespace infogeo::evolution {
namespace {

class TextbookRule final : public Rule {
 public:
  TextbookRule(const SearchSettings& settings, Population& population)
      : population_(population),
        d_(static_cast<double>(population.dimension())),
        adapts_(settings.adaptation_sampling),
        learns_tail_(settings.method == "student"),
        has_own_rate_(settings.scale_rate.has_value()),
        shape_rate_(settings.shape_rate.value_or(usual_rate())),
        first_scale_rate_(settings.scale_rate.value_or(usual_rate())),
        scale_rate_(first_scale_rate_),
        freedom_(settings.method == "cauchy" ? 1 : 0) {
    if (learns_tail_) freedom_ = 4;
    if (freedom_ == 1) {  // at the usual rates, the shape's noise outruns the scale
      shape_rate_ = settings.shape_rate.value_or(usual_rate() / 4);
      scale_rate_ = settings.scale_rate.value_or(3 * usual_rate());
    }
    population.set_utilities(Utilities::shaped(population.size()));
  }

  double freedom() const override { return freedom_; }
  double information() const override { return freedom_ > 0 ? (freedom_ + d_) / (freedom_ + d_ + 2) : 1; }
  bool reads_norms() const override { return adapts_; }

  ShapeTerms follow(std::span<const double> /*step*/) override { return {shape_rate_ / 2 / information()}; }

  ScaleChange rescale(double trace) override {
    if (adapts_ && last_change_ != 0) adapt_scale_rate();
    const double gradient = 2 * trace * information() / shape_rate_;
    last_change_ = scale_rate_ * gradient / (2 * d_);
    if (freedom_ > 0) {
      const StudentFisher fisher(freedom_, d_);
      if (learns_tail_) learn_tail(fisher, gradient);
      // Heavy tails say little of the scale, and at the usual rate its noise would end the search early.
      const double rate = scale_rate_ * (has_own_rate_ ? 1 : fisher.scale / (2 * d_));
      last_change_ = (rate * gradient - fisher.mixed * (freedom_ - fisher.nu)) / fisher.scale;
    }
    return {last_change_, -trace / d_};
  }

  void exchange(const StateExchange& state) override {
    state.keep("scale_rate", scale_rate_);
    state.keep("last_change", last_change_);
    state.keep("freedom", freedom_);
  }

 private:
  double usual_rate() const { return (9 + 3 * std::log(d_)) / (5 * d_ * std::sqrt(d_)); }

  /// A weighted Mann-Whitney test of whether the last change of sigma, taken one and a half times, would have
  /// ranked better.
  void adapt_scale_rate() {
    const auto n = static_cast<double>(population_.size());
    const auto [m, wins] =
        population_.sum_over_samples([&](double /*utility*/, double place, double squared_norm) {
          const double weight = std::exp(-(d_ * last_change_ + squared_norm * std::expm1(-last_change_)) / 2);
          return std::array{weight, weight * (n - place)};
        });
    const double z = (wins - n * m / 2) / std::sqrt(n * m * (n + m + 1) / 12);
    const bool better = std::erfc(-z / M_SQRT2) / 2 >= 0.5 + 1 / (3 * (d_ + 1));
    scale_rate_ = better ? std::min(1.0, 1.1 * scale_rate_) : 0.9 * scale_rate_ + 0.1 * first_scale_rate_;
  }

  /// The tail's part of the natural gradient over the scale and the tail, taken in its logarithm.
  void learn_tail(const StudentFisher& fisher, double scale_gradient) {
    const double gradient =
        population_.sum_over_samples([&](double utility, double /*place*/, double squared_norm) {
          return std::array{utility * fisher.tail_score(squared_norm), 0.0};
        })[0];
    const double change = shape_rate_ / 10 * fisher.natural_tail_step(scale_gradient, gradient) / freedom_;
    freedom_ = std::clamp(freedom_ * std::exp(std::clamp(change, -0.1, 0.1)), 1.0, 100.0);
  }

  Population& population_;
  double d_;
  bool adapts_;
  bool learns_tail_;
  bool has_own_rate_;
  double shape_rate_;
  double first_scale_rate_;
  double scale_rate_;
  double freedom_;
  double last_change_ = 0;
};

}  // namespace

std::unique_ptr<Rule> make_textbook_rule(const SearchSettings& settings, Population& population) {
  return std::make_unique<TextbookRule>(settings, population);
}

}  // namespace infogeo::evolution
