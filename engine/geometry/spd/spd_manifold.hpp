#pragma once

#include "engine/geometry/spd/algebra.hpp"
#include "engine/geometry/spd/diagnosis.hpp"

namespace infogeo::geometry {

/// What the metrics on symmetric positive definite matrices share.
template <class Real>
class SpdManifold : public Manifold<Real> {
 public:
  using In = Rows<const Real>;
  using Out = Rows<Real>;

  SpdManifold(Device& device, int n, Regularisation regularisation)
      : algebra(device, n), regularisation_(regularisation), logarithms_(device) {}

  /// A prepared point has room for three matrices and a number.
  ManifoldSizes sizes() const final {
    return {algebra.size(), 3 * algebra.size() + 1, algebra.size(), (algebra.size() + algebra.n()) / 2};
  }

  void judge_vectors(const RawItems<Real>& vectors) final {
    const SymmetricInput<Real> matrices = algebra.input(vectors, {}, false);
    algebra.run(CheckSymmetric<Real>{matrices});
  }

  std::string explain(std::span<const double> item, Status status, double epsilon,
                      bool is_regularised) const final {
    return explain_matrix(item, status, epsilon,
                          is_regularised ? std::optional(regularisation_) : std::nullopt);
  }

  /// The upper triangle of the logarithm, as in pyRiemann.
  typename Manifold<Real>::Coordinates coordinates_at(const Real* base) override {
    return [this, base](Index count, In points, Out out) {
      const Out logarithms{logarithms_.resize(count * algebra.size()).data, algebra.size()};
      this->log(count, {base, 0}, points, logarithms);
      algebra.run(PackTriangle<Real>{logarithms, algebra.n(), out});
    };
  }

 protected:
  SymmetricInput<Real> input(const RawItems<Real>& points) { return algebra.input(points, regularisation_); }

  template <class T>
  Rows<T> part(Rows<T> prepared, int which) const {
    return prepared.field(which * algebra.size());
  }

  Algebra<Real> algebra;

 private:
  Regularisation regularisation_;
  Buffer<Real> logarithms_;
};

}  // namespace infogeo::geometry
