#pragma once

#include "engine/policies/detail/batch.hpp"

namespace infogeo::policies {

/// (F + damping I)^-1 gradient, by conjugate gradients. Collective.
Vector natural_direction(const Vector& gradient, double damping, Index iterations, Batch& batch);

struct TrustRegion {
  double divergence;  // the largest mean KL divergence over the batch
  double damping;     // keeps a policy that is all but certain, whose F is all but 0, from running away
  double longest;     // as a multiple of the direction
};

/// Moves the parameters along `direction` to the region's edge, and returns the divergence. Collective.
double step_within(const TrustRegion& region, const Vector& direction, Vector& parameters, Batch& batch);

}  // namespace infogeo::policies
