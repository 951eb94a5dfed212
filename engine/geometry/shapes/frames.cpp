#include "engine/geometry/shapes/frames.hpp"

#include <fmt/format.h>
#include "kernels/core/error.hpp"

namespace infogeo::geometry {

Matrix orthonormal_frame(const Matrix& a, const Operand& item, const char* columns) {
  const SingularSystem system = singular_system(a);
  const Index rank = system.rank(4 * std::sqrt(static_cast<double>(a.size())) * item.epsilon);
  if (rank < a.cols())
    item.refuse(Status::not_positive, fmt::format("is rank-deficient: its {} {} span only {} dimension{}",
                                                  a.cols(), columns, rank, rank == 1 ? "" : "s"));
  return system.polar();
}

Vector FrameRules::prepare(const Operand& point) const {
  const Matrix given = unflat(point.finite(), n);
  const Matrix gram = gram_of(given);
  const double gap = gram.allFinite() ? (gram - Matrix::Identity(k, k)).cwiseAbs().maxCoeff() : HUGE_VAL;
  if (gap <= 4 * settings.epsilon) return given.reshaped();  // so that tiny angles keep their digits
  const Matrix mended = orthonormal_frame(given, point, "columns");
  if (!takes_any_basis_ && gap > manifold_tolerance)
    point.refuse(Status::unnormalised,
                 fmt::format("does not have orthonormal columns: X^T X is {:.3g} from the identity\nTo use "
                             "the nearest matrix that has, use {}.",
                             gap, key("normalise")));
  return mended.reshaped();
}

}  // namespace infogeo::geometry
