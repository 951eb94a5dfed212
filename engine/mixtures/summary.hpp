#pragma once

#include <string>
#include <vector>

#include "engine/io/hdf5.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::mixtures {

inline constexpr FileFormat model_format{"infogeo-mixture", 1, "a mixture model"};

/// In the user's units.
struct ComponentSummary {
  Index component;
  double weight;
  double rows;
  std::vector<double> mean;
  std::vector<double> deviation;
};

struct Summary {
  Index components = 0;
  Index columns = 0;
  std::vector<std::string> column_names;  // or none
  std::vector<ComponentSummary> in_use;   // the heaviest first
};

/// Warns if the file is a checkpoint of an unfinished run.
Summary summarise(const std::string& path, const Runtime& runtime);

}  // namespace infogeo::mixtures
