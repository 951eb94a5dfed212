#pragma once

#include "engine/geometry/shapes/ruled_manifold.hpp"
#include "engine/maths/decompositions.hpp"

namespace infogeo::geometry {

/// The nearest orthonormal columns. Refuses the item unless the matrix's, which it calls `columns`, are
/// independent.
Matrix orthonormal_frame(const Matrix& a, const Operand& item, const char* columns);

/// What manifolds of n x k matrices with orthonormal columns share.
class FrameRules : public PointRules {
 public:
  /// With `takes_any_basis`, columns need only be independent.
  FrameRules(RuleSettings given, bool takes_any_basis)
      : settings(std::move(given)),
        n(settings.shape[0]),
        k(settings.shape[1]),
        takes_any_basis_(takes_any_basis || settings.manifold.rows.normalise) {}

  ManifoldSizes sizes() const override { return {n * k, n * k, n * k, n * k}; }
  Vector prepare(const Operand& point) const override;

 protected:
  Matrix frame(const Vector& prepared) const { return prepared.reshaped(n, k); }

  RuleSettings settings;
  Index n;
  Index k;

 private:
  bool takes_any_basis_;
};

inline Matrix skew_part(const Matrix& a) { return (a - a.transpose()) / 2; }
/// a^T b
inline Matrix inner_products(const Matrix& a, const Matrix& b) { return times(a.transpose(), b); }
/// The part of v at right angles to the frame.
inline Matrix outside_of(const Matrix& frame, const Matrix& v) {
  return v - times(frame, inner_products(frame, v));
}

enum class FrameDistance { rotation, subspace, shape };

/// A manifold whose points are prepared as frame_distances.hpp has it, and whose distances are a kernel's.
AnyManifold frame_manifold(std::unique_ptr<PointRules> rules, FrameDistance distance,
                           const ManifoldRequest& request);

/// Throws if an array without a batch axis could hold either one shape or a shape in each row.
void require_unambiguous_shapes(const ArrayReader& shapes);

}  // namespace infogeo::geometry
