#pragma once

// The rules of each manifold. All throw an InputError if points cannot have the shape in `settings`.

#include "engine/geometry/shapes/rules.hpp"

namespace infogeo::geometry {

std::unique_ptr<PointRules> euclidean_rules(const RuleSettings& settings);
std::unique_ptr<PointRules> sphere_rules(const RuleSettings& settings);
/// Both are prepared as unit vectors. A distance is twice their angle for densities, and the angle for warps.
std::unique_ptr<PointRules> density_rules(const RuleSettings& settings);
std::unique_ptr<PointRules> warp_rules(const RuleSettings& settings);

/// These are prepared as frame_distances.hpp has it.
std::unique_ptr<PointRules> rotation_rules(const RuleSettings& settings);
std::unique_ptr<PointRules> stiefel_rules(const RuleSettings& settings);
std::unique_ptr<PointRules> grassmann_rules(const RuleSettings& settings);
std::unique_ptr<PointRules> kendall_rules(const RuleSettings& settings);

/// What --stretch and --bend come to.
struct ElasticWeights {
  double bend;   // an angle between directions counts this many times
  double scale;  // of all lengths

  explicit ElasticWeights(const ShapeSettings& settings)
      : bend(std::sqrt(settings.bend.value_or(1) / (4 * settings.stretch.value_or(0.25)))),
        scale(2 * std::sqrt(settings.stretch.value_or(0.25))) {}
};

/// A warp's search takes memory and time in the square of this.
constexpr Index most_warped_points = 4096;

/// Prepared as elastic_match.hpp has it. Each y comes with its match to x.
std::unique_ptr<PointRules> curve_rules(const RuleSettings& settings);

}  // namespace infogeo::geometry
