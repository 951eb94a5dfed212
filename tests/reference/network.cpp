#include "tests/reference/network.hpp"

#include <cmath>

namespace infogeo::reference {

Network::Values Network::logits(Values input) const {
  auto weight = weights.begin();
  for (std::size_t layer = 1; layer < widths.size(); ++layer) {
    Values output(widths[layer]);
    for (double& z : output) {
      for (const double x : input) z += *weight++ * x;
      z += *weight++;
      if (layer + 1 == widths.size()) continue;
      if (activation == Activation::relu) z = std::max(z, 0.0);
      if (activation == Activation::tanh) z = std::tanh(z);
      if (activation == Activation::sigmoid) z = 1 / (1 + std::exp(-z));
    }
    input = output;
  }
  return input;
}

Network::Values Network::means(const Values& input) const {
  Values values = logits(input);
  double total = 0;
  for (const double z : values) total += std::exp(z);
  for (double& z : values) {
    if (likelihood == Likelihood::softmax) z = std::exp(z) / total;
    if (likelihood == Likelihood::bernoulli) z = 1 / (1 + std::exp(-z));
  }
  return values;
}

double Network::loss(const Values& input, const Values& target) const {
  const Values p = means(input);
  double sum = 0;
  for (std::size_t j = 0; j < p.size(); ++j) {
    if (likelihood == Likelihood::gaussian) sum += (p[j] - target[j]) * (p[j] - target[j]) / 2;
    if (likelihood != Likelihood::gaussian) sum -= target[j] * std::log(p[j]);
    if (likelihood == Likelihood::bernoulli) sum -= (1 - target[j]) * std::log(1 - p[j]);
  }
  return sum;
}

Network::Values Network::gradient(const Values& input, const Values& target) const {
  constexpr double h = 1e-6;
  Values slopes;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    Network up = *this;
    Network down = *this;
    up.weights[i] += h;
    down.weights[i] -= h;
    slopes.push_back((up.loss(input, target) - down.loss(input, target)) / (2 * h));
  }
  return slopes;
}

Network::Values Network::divergence_hessian(const std::vector<Values>& inputs) const {
  constexpr double h = 1e-4;
  const std::size_t n = weights.size();
  Values hessian(n * n);
  for (const Values& input : inputs) {
    const Values target = means(input);
    for (std::size_t cell = 0; cell < n * n; ++cell) {
      for (const double a : {-1, 1}) {
        for (const double b : {-1, 1}) {
          Network moved = *this;
          moved.weights[cell / n] += a * h;
          moved.weights[cell % n] += b * h;
          hessian[cell] +=
              a * b * moved.loss(input, target) / (4 * h * h * static_cast<double>(inputs.size()));
        }
      }
    }
  }
  return hessian;
}

}  // namespace infogeo::reference
