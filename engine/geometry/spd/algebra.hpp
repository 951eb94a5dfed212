#pragma once

#include <deque>

#include "engine/geometry/manifold.hpp"
#include "engine/geometry/settings.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/matrices.hpp"

namespace infogeo::geometry {

/// Formulas on batches of n x n matrices. A result lasts until the next `start`, and its memory is then used
/// again.
template <class Real>
class Algebra {
 public:
  using In = Rows<const Real>;
  using Out = Rows<Real>;

  /// A factor of a product.
  struct Factor {
    Factor(In matrices, bool is_transposed = false) : rows(matrices), transposed(is_transposed) {}
    Factor(Out matrices) : rows(matrices) {}

    In rows;
    bool transposed = false;
  };
  static Factor transposed(In matrices) { return {matrices, true}; }

  Algebra(Device& device, int n)
      : device_(device),
        kernels_(device.matrices<Real>()),
        n_(n),
        statuses_(device),
        factors_(device),
        identity_(device, identity_matrix(n)) {}

  Device& device() const { return device_; }
  MatrixKernels<Real>& kernels() const { return kernels_; }
  int n() const { return n_; }
  Index size() const { return Index{n_} * n_; }
  In identity() const { return {identity_.view().data, 0}; }

  void start(Index count) {
    count_ = count;
    used_ = 0;
  }
  Out fresh() {
    if (used_ == pool_.size()) pool_.emplace_back(device_);
    return {pool_[used_++].resize(count_ * size()).data, size()};
  }
  /// Runs `work`, then frees what it made.
  template <class Work>
  void briefly(const Work& work) {
    const std::size_t before = used_;
    work();
    used_ = before;
  }

  void run(const CellOperation<Real>& operation) { kernels_.for_each_cell(count_, operation); }

  /// These formulas put their result in `out` if it is given, and otherwise in fresh memory.
  Out product(Factor a, Factor b, Out out = {}) {
    out = given_or_fresh(out);
    kernels_.dense().gemm_batched(count_, {a.rows, a.transposed, b.rows, b.transposed, out, n_, n_, n_});
    return out;
  }
  Out combine(Real alpha, In a, Real beta, In b, Out out = {}) {
    out = given_or_fresh(out);
    run(Combine<Real>{alpha, a, beta, b, out, size()});
    return out;
  }
  Out copy(In a, Out out = {}) {
    out = given_or_fresh(out);
    run(Gather<Real>{a, nullptr, out, size()});
    return out;
  }
  /// factor (a + sign a^T)
  Out symmetrise(In a, Out out = {}, Real factor = 0.5, Real sign = 1) {
    out = given_or_fresh(out);
    run(Symmetrise<Real>{a, n_, factor, sign, out});
    return out;
  }
  /// g a g^T, symmetric bit for bit.
  Out congruence(Factor g, In a, Out out = {}) {
    return symmetrise(product(product(g, a), {g.rows, !g.transposed}), out);
  }
  /// x^T x, symmetric bit for bit.
  Out gram(In x, Out out = {}) { return symmetrise(product(transposed(x), x), out); }

  /// A matrix that is refused gives NaN.
  void decompose(In a, SpectralFunction function, const Spectrum<Real>& out) {
    kernels_.decompose({a, count_, n_, epsilon_of<Real>, statuses_.resize(count_).data}, function, out);
  }
  /// Room for eigenvectors and values.
  Spectrum<Real> fresh_spectrum() { return {{}, fresh(), fresh()}; }

  /// Users' matrices as the kernels take them.
  SymmetricInput<Real> input(const RawItems<Real>& items, const Regularisation& regularisation,
                             bool must_be_positive = true) {
    start(items.count);
    In rows = items.rows;
    if (items.regularise && regularisation.is_on()) {
      const Out regularised = fresh();
      run(Regularise<Real>{rows, n_, static_cast<Real>(regularisation.ridge),
                           static_cast<Real>(regularisation.shrinkage), nullptr, regularised});
      rows = regularised;
    }
    if (must_be_positive && items.rounding) rows = expose_singular(rows, items);
    return {rows, items.count, n_, items.epsilon, items.statuses};
  }

 private:
  static std::vector<Real> identity_matrix(Index n) {
    std::vector<Real> values(n * n);
    for (Index i = 0; i < n; ++i) values[i * n + i] = 1;
    return values;
  }
  /// A matrix that is singular but for its rounding is lowered by that, so that the rank test refuses it.
  In expose_singular(In rows, const RawItems<Real>& items) {
    const Out lowered = fresh();
    const Index record = Factored::parts * size();
    run(TakeOffRounding<Real>{rows, n_, items.rounding, nullptr, lowered});
    kernels_.factor({lowered, count_, n_, items.epsilon, items.statuses},
                    {factors_.resize(count_ * record).data, record});
    run(TakeOffRounding<Real>{rows, n_, items.rounding, items.statuses, lowered});
    return lowered;
  }
  Out given_or_fresh(Out out) { return out ? out : fresh(); }

  Device& device_;
  MatrixKernels<Real>& kernels_;
  int n_;
  Index count_ = 0;
  std::size_t used_ = 0;
  std::deque<Buffer<Real>> pool_;
  Buffer<Status> statuses_;
  Buffer<Real> factors_;
  Buffer<Real> identity_;
};

}  // namespace infogeo::geometry
