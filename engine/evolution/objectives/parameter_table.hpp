#pragma once

#include "engine/evolution/search_space.hpp"

namespace infogeo::evolution {

inline constexpr double left_out = std::numeric_limits<double>::quiet_NaN();

struct ParameterTable {
  SearchSpace space;         // with `left_out` for each empty cell
  std::vector<Index> lines;  // of each parameter
};

ParameterTable read_parameter_table(const std::string& path);

}  // namespace infogeo::evolution
