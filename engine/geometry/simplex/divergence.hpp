#pragma once

#include "engine/geometry/detail/distances_only.hpp"
#include "engine/geometry/simplex/point.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/distributions.hpp"
#include "kernels/matrices.hpp"

namespace infogeo::geometry {

/// A distance or divergence on the simplex: a function of each probability, then a sum over a pair's.
template <class Real>
class SimplexDivergence : public DistancesOnly<Real> {
  using Raise = RaiseWeights<Real>;

 public:
  SimplexDivergence(Device& device, Index states, const ManifoldSettings& settings)
      : width(states),
        kernels(device.matrices<Real>().distributions()),
        settings_(settings),
        sum_{states},
        totals_(device) {
    const std::string metric = settings.metric_or_default();
    if (metric == "fisher-rao") {
      sum_.finish = PairFinish::arc;
    } else if (metric == "hellinger") {
      sum_ = {states, PairTerm::squared_gap, PairFinish::root, 0.5};
    } else if (metric == "total-variation" || metric == "jensen-shannon") {
      form_ = Raise::plain;
      sum_ = {states, metric == "total-variation" ? PairTerm::absolute_gap : PairTerm::jensen_shannon,
              PairFinish::none, 0.5};
    } else if (metric == "chi-squared") {
      use_alpha(-3, 2);
    } else {
      use_alpha(metric == "kl" ? -1 : settings.alpha.value_or(0), 1);
    }
  }

  ManifoldSizes sizes() const final {
    return {width, form_ == Raise::deformed ? 2 * width : width, width, width};
  }
  DistanceTraits traits() const override {
    return {.may_be_infinite = form_ == Raise::deformed, .are_cheap = true};
  }

  void prepare(const RawItems<Real>& points, Rows<Real> prepared) final {
    const Regularisation cure = points.mend ? settings_.regularisation : Regularisation{};
    // A weight that underflowed would drop a term that a negative power makes large.
    const double least =
        power_ < 0 ? std::pow(double{std::numeric_limits<Real>::min()}, 1 / (1 - power_)) : 0;
    const JudgeWeights<Real> judge{points.rows,
                                   width,
                                   cure.ridge,
                                   cure.shrinkage,
                                   settings_.rows.normalise,
                                   least,
                                   points.statuses,
                                   totals_.resize(points.count).data};
    kernels.for_each_cell(points.count, judge);
    kernels.for_each_cell(points.count, Raise{judge, form_, power_, prepared});
  }

  std::string explain(std::span<const double> item, Status status, double /*epsilon*/,
                      bool /*mend*/) const final {
    return explain_probabilities(item, status);
  }

  void distances(const Pairs<Real>& pairs, Real* out) final { kernels.sum_pairs(pairs, sum_, out); }

 protected:
  Index width;
  DistributionKernels<Real>& kernels;

 private:
  /// With a + b = 1, (1 - sum p^a q^b) / (a b) is the sum of p^a (p^b - q^b) / (a b). The point with the
  /// larger exponent gives the weights.
  void use_alpha(double alpha, double factor) {
    form_ = Raise::deformed;
    power_ = (1 - std::abs(alpha)) / 2;
    sum_.term = alpha <= 0 ? PairTerm::weighted_by_first : PairTerm::weighted_by_second;
    sum_.scale = static_cast<Real>(factor / (1 - power_));
  }

  ManifoldSettings settings_;
  typename Raise::Form form_ = Raise::root;
  double power_ = 0;
  PairSum<Real> sum_;
  Buffer<double> totals_;
};

}  // namespace infogeo::geometry
