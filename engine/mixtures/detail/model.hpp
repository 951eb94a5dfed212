#pragma once

#include <string>
#include <vector>

#include "engine/io/hdf5.hpp"
#include "engine/mixtures/detail/posterior.hpp"
#include "engine/mixtures/detail/rows.hpp"

namespace infogeo::mixtures {

/// A mixture exactly as training holds it.
struct Model {
  std::vector<std::string> column_names;  // or none
  Units units;
  Prior prior;
  std::vector<double> statistics;  // (K, moments): the natural parameters less the prior's

  Index components() const { return std::ssize(statistics) / prior.layout.size(); }

  static Model read(const Hdf5File& file);
  /// /state, and what follows from it in the user's units. The settings are the caller's to write.
  void write(Hdf5File& file) const;
};

}  // namespace infogeo::mixtures
