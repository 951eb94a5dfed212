#pragma once

#include <span>

#include "engine/evolution/detail/strategy.hpp"

namespace infogeo::evolution {

/// G = of_samples (the weighted sum of s s^T) + of_path p p^T
struct ShapeTerms {
  double of_samples;
  double of_path = 0;
  const double* path = nullptr;
};

/// As logarithms.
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
  /// Given the trace of G.
  virtual ScaleChange rescale(double trace) = 0;
  virtual void exchange(const StateExchange& state) = 0;
};

/// Each sets the population's utilities.
std::unique_ptr<Rule> make_textbook_rule(const SearchSettings& settings, Population& population);
std::unique_ptr<Rule> make_path_rule(Population& population);

}  // namespace infogeo::evolution
