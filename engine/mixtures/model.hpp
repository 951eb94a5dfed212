#pragma once

#include <string>
#include <vector>

#include "engine/io/choices.hpp"
#include "engine/io/hdf5.hpp"
#include "engine/mixtures/posterior.hpp"
#include "engine/mixtures/rows.hpp"

namespace infogeo::mixtures {

inline constexpr FileFormat model_format{"infogeo-mixture", 1, "a mixture model"};

enum class CovarianceForm { full, diagonal };
constexpr auto names_of(CovarianceForm /*unused*/) { return std::array{"full", "diagonal"}; }

/// A component in the user's units.
struct ComponentSummary {
  Index component;
  double weight;
  double rows;
  std::vector<double> mean;
  std::vector<double> deviation;
};

/// A mixture exactly as training holds it.
struct Model {
  std::vector<std::string> column_names;  // or none
  Units units;
  Prior prior;
  std::vector<double> statistics;  // (K, moments): the natural parameters less the prior's

  Index components() const { return std::ssize(statistics) / prior.layout.size(); }
  /// The components that are in use, the heaviest first.
  std::vector<ComponentSummary> summarise(int threads) const;

  static Model read(const Hdf5File& file);
  /// Writes /state, and what follows from it in the user's units. The caller writes the settings.
  void write(Hdf5File& file) const;
};

}  // namespace infogeo::mixtures
