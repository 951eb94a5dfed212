#pragma once

#include "engine/evolution/detail/factored_strategy.hpp"
#include "engine/evolution/detail/rule.hpp"

namespace infogeo::evolution {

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
  /// Of an n x n matrix that is similar to a symmetric one.
  Phi phi_of(const double* x, Index n);

  std::unique_ptr<Rule> rule_;
  double mean_rate_;
  std::vector<double> on_host_;
  Buffer<double> step_;
  Buffer<double> generator_;
  Buffer<double> scratch_;
  Buffer<double> product_;
};

}  // namespace infogeo::evolution
