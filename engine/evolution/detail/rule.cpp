#include "engine/evolution/detail/rule.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace infogeo::evolution {
namespace {

/// xNES as in Wierstra et al. (2014), with normal or Student t noise. The shape keeps a determinant of 1.
class TextbookRule final : public Rule {
 public:
  TextbookRule(const SearchSettings& settings, Population& population)
      : population_(population),
        d_(static_cast<double>(population.dimension())),
        adapts_(settings.adaptation_sampling),
        learns_tail_(settings.method == Method::student),
        has_own_rate_(settings.scale_rate.has_value()),
        shape_rate_(settings.shape_rate.value_or(usual_rate())),
        first_scale_rate_(settings.scale_rate.value_or(usual_rate())),
        scale_rate_(first_scale_rate_),
        freedom_(settings.method == Method::cauchy ? 1 : 0) {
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

/// xNES with what makes CMA-ES fast (Hansen, 2016), in exponential form (Krause and Glasmachers, 2015): an
/// evolution path in the shape's gradient, and a step size that follows the length of another. Both paths are
/// kept in the noise's coordinates (Beyer and Sendhoff, 2017), so B is never inverted.
class PathRule final : public Rule {
 public:
  explicit PathRule(Population& population)
      : d_(static_cast<double>(population.dimension())),
        scale_path_(population.dimension()),
        shape_path_(population.dimension()) {
    const Index n = population.size();
    std::vector<double> weights(n);
    std::array<double, 2> sums{};  // of the positive ones, and of the others
    std::array<double, 2> squares{};
    for (Index k = 0; k < n; ++k) {
      weights[k] = std::log(static_cast<double>(n + 1) / static_cast<double>(2 * k + 2));
      sums[weights[k] > 0 ? 0 : 1] += std::abs(weights[k]);
      squares[weights[k] > 0 ? 0 : 1] += weights[k] * weights[k];
    }
    parents_ = sums[0] * sums[0] / squares[0];
    scale_memory_ = (parents_ + 2) / (d_ + parents_ + 3);
    shape_memory_ = (4 + parents_ / d_) / (d_ + 4 + 2 * parents_ / d_);
    damping_ = 1 + scale_memory_ + 2 * std::max(0.0, std::sqrt((parents_ - 1) / (d_ + 1)) - 1);
    path_rate_ = 2 / ((d_ + 1.3) * (d_ + 1.3) + parents_);
    sample_rate_ =
        std::min(1 - path_rate_, 2 * (parents_ - 1.75 + 1 / parents_) / ((d_ + 2) * (d_ + 2) + parents_));

    // The exponential keeps the covariance positive, so no limit for that is needed.
    negative_sum_ =
        std::min(1 + path_rate_ / sample_rate_, 1 + 2 * sums[1] * sums[1] / squares[1] / (parents_ + 2));
    Utilities utilities{.evens_negatives = true};
    for (const double weight : weights) {
      utilities.for_mean.push_back(std::max(weight, 0.0) / sums[0]);
      utilities.for_shape.push_back(weight > 0 ? weight / sums[0] : negative_sum_ * weight / sums[1]);
    }
    population.set_utilities(utilities);
  }

  bool has_path() const override { return true; }

  ShapeTerms follow(std::span<const double> step) override {
    extend(scale_path_, scale_memory_, step);
    filled_ += scale_memory_ * (2 - scale_memory_) * (1 - filled_);
    squared_length_ = std::inner_product(scale_path_.begin(), scale_path_.end(), scale_path_.begin(), 0.0);
    // While the step size is far too small, the shape must not grow in its place.
    stalled_ = squared_length_ / filled_ / d_ > 2 + 4 / (d_ + 1);
    extend(shape_path_, shape_memory_, stalled_ ? std::span<const double>() : step);
    return {sample_rate_ / 2, path_rate_ / 2, shape_path_.data()};
  }

  ScaleChange rescale(double /*trace*/) override {
    const double usual_length = std::sqrt(d_) * (1 - 1 / (4 * d_) + 1 / (21 * d_ * d_));
    const double expected = path_rate_ * (stalled_ ? 1 - shape_memory_ * (2 - shape_memory_) : 1) +
                            sample_rate_ * (1 - negative_sum_);
    return {std::min(1.0, scale_memory_ / damping_ * (std::sqrt(squared_length_) / usual_length - 1)),
            -expected / 2};
  }

  void exchange(const StateExchange& state) override {
    state.keep("scale_path", scale_path_);
    state.keep("shape_path", shape_path_);
    state.keep("filled", filled_);
  }

 private:
  /// Under random selection a path stays standard normal.
  void extend(std::vector<double>& path, double memory, std::span<const double> step) const {
    const double weight = std::sqrt(memory * (2 - memory) * parents_);
    for (std::size_t j = 0; j < path.size(); ++j)
      path[j] = (1 - memory) * path[j] + (step.empty() ? 0 : weight * step[j]);
  }

  double d_;
  double parents_;  // the effective number
  double scale_memory_;
  double shape_memory_;
  double damping_;
  double path_rate_;
  double sample_rate_;
  double negative_sum_;
  std::vector<double> scale_path_;
  std::vector<double> shape_path_;
  double filled_ = 0;  // the scale path's variance, which starts at 0
  double squared_length_ = 0;
  bool stalled_ = false;
};

}  // namespace

std::unique_ptr<Rule> make_textbook_rule(const SearchSettings& settings, Population& population) {
  return std::make_unique<TextbookRule>(settings, population);
}

std::unique_ptr<Rule> make_path_rule(Population& population) {
  return std::make_unique<PathRule>(population);
}

}  // namespace infogeo::evolution
