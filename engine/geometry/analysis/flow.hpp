#pragma once

// The geodesic between two domains' principal subspaces (Gopalan, Li and Chellappa, 2011; Gong, Shi, Sha and
// Grauman, 2012).

#include "engine/geometry/analysis/commands.hpp"
#include "engine/maths/linear_algebra.hpp"

namespace infogeo::geometry {

struct Domain {
  std::string name;
  Matrix rows;
  double epsilon;
};

/// Scales each domain, and replaces its rows x by x M. Returns M.
Matrix adapt_domains(Domain& source, Domain& target, const AdaptationSettings& settings);

}  // namespace infogeo::geometry
