#pragma once

// A network one example at a time, and its derivatives by finite differences alone.

#include <functional>
#include <vector>

#include "kernels/networks/outputs.hpp"

namespace infogeo::reference {

struct Network {
  using Values = std::vector<double>;

  std::vector<Index> widths;
  Activation activation;
  Likelihood likelihood;
  Values weights;  // each layer's rows in turn, each ending in its bias

  Values logits(Values input) const;
  Values means(const Values& input) const;
  /// The cross-entropy from the distribution with the means `target`, but for a constant.
  double loss(const Values& input, const Values& target) const;

  Values gradient(const Values& input, const Values& target) const;
  /// The Hessian of the mean KL divergence from this network to one with other weights.
  Values divergence_hessian(const std::vector<Values>& inputs) const;
};

}  // namespace infogeo::reference
