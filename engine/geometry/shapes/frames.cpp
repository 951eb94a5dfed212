#include "engine/geometry/shapes/frames.hpp"

#include "engine/io/errors.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/distributions.hpp"
#include "kernels/matrices.hpp"
#include "kernels/shapes.hpp"

namespace infogeo::geometry {
namespace {

template <class Real>
class FrameManifold final : public RuledManifold<Real> {
 public:
  FrameManifold(std::unique_ptr<PointRules> rules, FrameDistance distance, const Shape& shape,
                Runtime& runtime)
      : RuledManifold<Real>(std::move(rules), runtime),
        kernels_(runtime.device().matrices<Real>()),
        distance_(distance),
        n_(static_cast<int>(shape[0])),
        k_(static_cast<int>(shape[1])),
        pitch_(this->sizes().prepared / k_),
        most_products_(runtime.device().is_host() ? Index{runtime.threads()} << 16 : 1 << 25),
        products_(runtime.device()),
        cosines_(runtime.device()),
        shifts_(runtime.device()) {}

  void distances(const Pairs<Real>& pairs, Real* out) override {
    if (distance_ == FrameDistance::rotation)
      return kernels_.shapes().for_each_pair(RotationDistance<Real>{{pairs, n_, k_, pitch_}, out});
    if (pairs.columns == 0) return measure(pairs, out);
    const Index rows = pairs.count / pairs.columns;
    const Index step = ceil_div(most_products_, pairs.columns * k_ * k_);
    for (Index row = 0; row < rows; row += step)
      measure({pairs.a.from(row), pairs.b, std::min(step, rows - row) * pairs.columns, pairs.columns},
              out + row * pairs.columns);
  }

 private:
  void measure(const Pairs<Real>& pairs, Real* out) {
    ShapeKernels<Real>& shapes = kernels_.shapes();
    if (distance_ == FrameDistance::subspace)
      return shapes.for_each_pair(SubspaceDistance<Real>{with_products(pairs, 0), out});
    if (pitch_ == n_) return shapes.for_each_pair(ShapeDistance<Real>{with_products(pairs, 0), nullptr, out});
    double* cosines = cosines_.resize(pairs.count).data;
    std::int32_t* shifts = shifts_.resize(pairs.count).data;
    for (int shift = 0; shift < n_; ++shift)
      shapes.for_each_pair(TryShift<Real>{with_products(pairs, shift), shift, cosines, shifts});
    shapes.for_each_pair(ShapeDistance<Real>{{pairs, n_, k_, pitch_}, shifts, out});
  }

  /// All with all, the columns' products are one matrix product.
  FramePairs<Real> with_products(const Pairs<Real>& pairs, int shift) {
    if (pairs.columns == 0) return {pairs, n_, k_, pitch_};
    Real* products = products_.resize(pairs.count * k_ * k_).data;
    kernels_.distributions().sum_pairs(
        {{pairs.a.data, pitch_}, {pairs.b.data + shift, pitch_}, pairs.count * k_ * k_, pairs.columns * k_},
        {n_, PairTerm::product}, products);
    return {pairs, n_, k_, pitch_, products};
  }

  MatrixKernels<Real>& kernels_;
  FrameDistance distance_;
  int n_;
  int k_;
  Index pitch_;
  Index most_products_;
  Buffer<Real> products_;
  Buffer<double> cosines_;
  Buffer<std::int32_t> shifts_;
};

}  // namespace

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
  const Matrix nearest = orthonormal_frame(given, point, "columns");
  if (!takes_any_basis_ && gap > manifold_tolerance)
    point.refuse(Status::unnormalised,
                 fmt::format("does not have orthonormal columns: X^T X is {:.3g} from the identity\nTo use "
                             "the nearest matrix that has, use {}.",
                             gap, key("normalise")));
  return nearest.reshaped();
}

AnyManifold frame_manifold(std::unique_ptr<PointRules> rules, FrameDistance distance,
                           const ManifoldRequest& request) {
  return request.make<FrameManifold>(std::move(rules), distance, request.example.item_shape(),
                                     request.runtime);
}

void require_unambiguous_shapes(const ArrayReader& shapes) {
  if (shapes.batch_shape().empty() && shapes.item_shape()[1] > 3)
    throw input_error(
        "{} could be one shape in {} dimensions, or a shape in each row\nGive an array of shapes x points x "
        "coordinates, even for one shape.",
        shapes.name(), shapes.item_shape()[1]);
}

}  // namespace infogeo::geometry
