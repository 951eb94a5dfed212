#pragma once

#include <cmath>
#include <span>

#include "engine/evolution/detail/strategy.hpp"
#include "engine/maths/special.hpp"

namespace infogeo::evolution {

/// G = of_samples (the weighted sum of s s^T) + of_path p p^T
struct ShapeTerms {
  double of_samples;
  double of_path = 0;
  const double* path = nullptr;
};

/// The logarithms of the factors by which sigma and the gain change.
struct ScaleChange {
  double of_sigma;
  double of_gain;
};

/// The scalar part of an ExponentialStrategy: its utilities, rates and step size. A generation calls
/// `follow`, then `rescale`; both may be collective.
class Rule {
 public:
  virtual ~Rule() = default;

  virtual double freedom() const { return 0; }
  /// The Fisher information of the mean, in the noise's coordinates, is this times the identity.
  virtual double information() const { return 1; }
  virtual bool reads_norms() const { return false; }
  virtual bool has_path() const { return false; }

  /// `step` is the weighted sum of the noise, if the rule has a path.
  virtual ShapeTerms follow(std::span<const double> step) = 0;
  /// `trace` is that of G.
  virtual ScaleChange rescale(double trace) = 0;
  virtual void exchange(const StateExchange& state) = 0;
};

/// Each sets the population's utilities.
std::unique_ptr<Rule> make_textbook_rule(const SearchSettings& settings, Population& population);
std::unique_ptr<Rule> make_path_rule(Population& population);

/// The Fisher information of a Student t in d dimensions, over the logarithm of its scale and its degrees of
/// freedom (Lange, Little and Taylor, 1989).
struct StudentFisher {
  StudentFisher(double freedom, double dimension)
      : nu(freedom),
        d(dimension),
        scale(2 * d * nu / (nu + d + 2)),
        mixed(-2 * d / ((nu + d) * (nu + d + 2))),
        tail((polygamma(1, nu / 2) - polygamma(1, (nu + d) / 2)) / 4 -
             d * (nu + d + 4) / (2 * nu * (nu + d) * (nu + d + 2))) {}

  /// The derivative of the log density by the freedom, but for a constant.
  double tail_score(double squared_norm) const {
    return ((nu + d) * squared_norm / (nu * (nu + squared_norm)) - std::log1p(squared_norm / nu)) / 2;
  }
  double natural_tail_step(double scale_gradient, double tail_gradient) const {
    return (tail_gradient - mixed / scale * scale_gradient) / (tail - mixed * mixed / scale);
  }

  double nu;
  double d;
  double scale;
  double mixed;
  double tail;
};

}  // namespace infogeo::evolution
