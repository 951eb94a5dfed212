// The methods of spd_lanes_simd.hpp, a large matrix at a time. Each is copied to aligned scratch first, since
// BLAS may round differently at another alignment.

#include <algorithm>

#include "kernels/cpu/lapack.hpp"
#include "kernels/cpu/spd_worker.hpp"
#include "kernels/matrices/spd_rules.hpp"

namespace infogeo::cpu {
namespace {

template <class Real>
class LapackWorker final : public SpdWorker<Real> {
 public:
  void decompose(const SymmetricInput<Real>& input, SpectralFunction function, const Spectrum<Real>& out,
                 Range items) override {
    start(input.n);
    for (Index item = items.first; item < items.last; ++item) {
      Real offset = 0;
      Status status = solve(input.matrices[item], input.epsilon, function, offset);
      for (int k = 0; k < n_ && status == Status::fine; ++k) {
        values_[k] = evaluate(function, offset, values_[k]);
        if (!in_range(values_[k])) status = Status::out_of_range;
      }
      if (status != Status::fine) spoil();
      input.statuses[item] = status;
      store(out, item);
    }
  }

  void factor(const SymmetricInput<Real>& input, Rows<Real> factored, Range items) override {
    start(input.n);
    for (Index item = items.first; item < items.last; ++item) {
      Status& status = input.statuses[item];
      status = load_symmetric(team(), input.matrices[item], square(a_), input.epsilon, true);
      if (!cholesky(input.epsilon)) {
        status = Status::not_positive;
        for (Real* matrix : {a_, b_, c_})
          for_entries(team(), [&](int i, int j) { matrix[i * n_ + j] = static_cast<Real>(i == j); });
      }
      Real* next = factored[item];
      for (const Real* matrix : {a_, b_, c_}) next = std::copy_n(matrix, size_, next);
    }
  }

  void relate(const Pairs<Real>& pairs, int n, const Spectrum<Real>& out, Real* distances,
              Range items) override {
    start(n);
    for (Index pair = items.first; pair < items.last; ++pair) {
      const Real* b = pairs.second(pair);
      std::copy_n(pairs.first(pair) + Factored::whitener * size_, size_, c_);
      if (!relate_quickly(pairs.first(pair), b, out.matrix || out.vectors)) {
        transpose(b + Factored::lower * size_, u_);
        Lapack<Real>::trmm(CblasRight, c_, true, u_, n);
        if (!orthogonalise(nullptr)) spoil();
        for (int k = 0; k < n; ++k) values_[k] = 2 * std::log(values_[k]);
      }
      store(out, pair);
      if (distances != nullptr)
        distances[pair] = std::sqrt(sum_of_squares<Real>(n, [&](Index k) { return values_[k]; }));
    }
  }

  void align(const Pairs<Real>& pairs, int n, Rows<Real> rotations, Real* distances, Range items) override {
    start(n);
    for (Index pair = items.first; pair < items.last; ++pair) {
      std::copy_n(pairs.first(pair), size_, a_);
      std::copy_n(pairs.second(pair), size_, b_);
      Lapack<Real>::gemm(a_, false, b_, true, u_, n, n, n);
      normalise(team(), square(u_), Real(0));
      const bool graded = has_graded_rows(a_) || has_graded_rows(b_);
      const bool solved = std::all_of(u_, u_ + size_, in_range<Real>) &&
                          (graded ? orthogonalise(c_) : lapack_.gesdd(u_, c_, values_, n));
      if (!solved || values_[n - 1] <= 0) spoil();
      Lapack<Real>::gemm(c_, graded, u_, false, b_, n, n, n);
      if (rotations) std::copy_n(b_, size_, rotations[pair]);
      if (distances == nullptr) continue;
      std::copy_n(pairs.second(pair), size_, c_);
      Lapack<Real>::gemm(b_, false, c_, false, u_, n, n, n);
      distances[pair] = static_cast<Real>(
          std::sqrt(sum_of_squares<double>(size_, [&](Index k) { return double{a_[k] - u_[k]}; })));
    }
  }

  void multiply(const Product<Real>& product, Range items) override {
    for (Index item = items.first; item < items.last; ++item) {
      Lapack<Real>::gemm(product.a[item], product.transpose_a, product.b[item], product.transpose_b,
                         product.out[item], product.rows, product.width, product.depth);
    }
  }

 private:
  void start(int n) {
    n_ = n;
    size_ = Index{n} * n;
    const Index room = round_up(size_, 16);
    Real* next = memory_.reserve(4 * room + n);
    for (Real** matrix : {&a_, &b_, &c_, &u_, &values_}) {
      *matrix = next;
      if (matrix != &values_) next += room;
    }
  }

  OneThread team() const { return OneThread(n_); }
  Square<Real> square(Real* matrix) const { return {matrix, n_}; }
  void transpose(const Real* from, Real* to) const {
    for_entries(team(), [&](int i, int j) { to[i * n_ + j] = from[j * n_ + i]; });
  }
  /// So far that the faster SVD would leave the rotation less accurate than the rest of a result.
  bool has_graded_rows(const Real* matrix) {
    for (int i = 0; i < n_; ++i)
      values_[i] = sum_of_squares<Real>(n_, [&](Index j) { return matrix[i * n_ + j]; });
    const auto [least, most] = std::minmax_element(values_, values_ + n_);
    return *most > trusted_pair_condition(false) * *least;
  }
  void spoil() {
    std::fill_n(values_, n_, not_a_number<Real>);
    std::fill_n(u_, size_, not_a_number<Real>);
  }

  /// From a_ to L in b_ and its inverse in c_. Says whether it passes the rank test.
  bool cholesky(Real epsilon) {
    for_entries(team(), [&](int i, int j) { b_[i * n_ + j] = j <= i ? a_[i * n_ + j] : 0; });
    if (!Lapack<Real>::potrf(b_, n_)) return false;
    std::copy_n(b_, size_, c_);
    if (!Lapack<Real>::trtri(c_, n_)) return false;
    double trace = 0;
    for_entries(team(),
                [&](int i, int j) { trace += double{c_[i * n_ + j]} * a_[j * n_ + j] * c_[i * n_ + j]; });
    return trace * rank_tolerance(n_, epsilon) < 1;
  }

  /// The eigenvalues of u_ less the offset, in values_.
  bool solve_tridiagonal(Real offset, bool with_vectors) {
    const Real unit = normalise(team(), square(u_), offset);
    if (!std::all_of(u_, u_ + size_, in_range<Real>) || !lapack_.syevd(u_, values_, n_, with_vectors))
      return false;
    for (int k = 0; k < n_; ++k) values_[k] *= unit;
    return true;
  }

  Status solve(const Real* matrix, Real epsilon, SpectralFunction function, Real& offset) {
    const bool positive = function.needs_positive();
    const Status status = load_symmetric(team(), matrix, square(u_), epsilon, positive);
    if (status != Status::fine) return status;
    const auto diagonal = Diagonal<Real>::of(matrix, n_);
    offset = choose_offset(team(), square(u_), positive);
    if (positive ? !diagonal.is_graded() : !diagonal.has_graded_exponential(function)) {
      const bool solved = solve_tridiagonal(offset, true);
      if (!positive) return solved ? Status::fine : Status::out_of_range;
      if (solved && diagonal.trusts(offset + values_[0], n_, epsilon)) return Status::fine;
    }
    if (positive) offset = 0;
    load_symmetric(team(), matrix, square(a_), epsilon, positive);
    const Lifted<Real> lifted = positive ? Lifted<Real>{} : make_positive(team(), square(a_), offset);
    if (!cholesky(positive ? epsilon : 0)) return positive ? Status::not_positive : Status::out_of_range;
    transpose(b_, u_);
    if (!orthogonalise(nullptr)) return Status::out_of_range;
    for (int k = 0; k < n_; ++k) values_[k] = lifted.of(values_[k]);
    return Status::fine;
  }

  /// One-sided Jacobi on the rows of u_. LAPACK stops at a small cosine, so further sweeps meet our own rule.
  bool orthogonalise(Real* follower) {
    if (!lapack_.gesvj(u_, follower, values_, n_)) return false;
    const Real unit = binade(values_[0]);
    for_entries(team(), [&](int k, int j) { u_[k * n_ + j] *= values_[k] / unit; });
    bool moved = true;
    for (int sweep = 0; sweep < most_iterations && moved; ++sweep) {
      moved = false;
      for_entries(team(), [&](int p, int q) { moved |= p < q && rotate_rows(p, q, follower); });
    }
    for (int k = 0; k < n_; ++k) {
      const Real length = Lapack<Real>::nrm2(u_ + k * n_, n_);
      for (int j = 0; j < n_; ++j) u_[k * n_ + j] /= length;
      values_[k] = length * unit;
    }
    return !moved;
  }

  bool rotate_rows(int p, int q, Real* follower) {
    const Real* x = u_ + p * n_;
    const Real* y = u_ + q * n_;
    Real xx = 0;
    Real yy = 0;
    Real xy = 0;
    Real terms = 0;
#pragma omp simd reduction(+ : xx, yy, xy, terms)
    for (int j = 0; j < n_; ++j) {
      xx += x[j] * x[j];
      yy += y[j] * y[j];
      xy += x[j] * y[j];
      terms += std::abs(x[j] * y[j]);
    }
    if (!(std::abs(xy) > orthogonality_tolerance<Real>(n_) * orthogonality_scale(terms, xx, yy)))
      return false;
    const Real gap = (yy - xx) / 2;
    const Real t = xy / (gap + std::copysign(std::hypot(gap, xy), gap));
    const Real c = 1 / std::sqrt(1 + t * t);
    for (Real* matrix : {u_, follower}) {
      if (matrix != nullptr) Lapack<Real>::rot(matrix + p * n_, matrix + q * n_, n_, c, -c * t);
    }
    return true;
  }

  /// With A's whitener in c_.
  bool relate_quickly(const Real* a, const Real* b, bool with_vectors) {
    const Real gain = pair_gain(a, b, n_);
    for (Index k = 0; k < size_; ++k) u_[k] = gain * b[k] - a[k];
    Lapack<Real>::trmm(CblasLeft, c_, false, u_, n_);
    Lapack<Real>::trmm(CblasRight, c_, true, u_, n_);
    if (!solve_tridiagonal(0, with_vectors) || !trusts_pair(values_[0], values_[n_ - 1], with_vectors))
      return false;
    for (int k = 0; k < n_; ++k) values_[k] = std::log1p(values_[k]) - std::log(gain);
    return true;
  }

  /// From u_ and values_.
  void store(const Spectrum<Real>& out, Index item) {
    if (out.values) std::copy_n(values_, n_, out.values[item]);
    if (out.vectors) std::copy_n(u_, size_, out.vectors[item]);
    if (!out.matrix) return;
    for_entries(team(), [&](int k, int j) { a_[k * n_ + j] = values_[k] * u_[k * n_ + j]; });
    Lapack<Real>::gemm(u_, true, a_, false, b_, n_, n_, n_);
    Real* result = out.matrix[item];
    for_entries(team(), [&](int i, int j) { result[i * n_ + j] = b_[std::min(i, j) * n_ + std::max(i, j)]; });
  }

  int n_ = 0;
  Index size_ = 0;
  Lapack<Real> lapack_;
  Scratch<Real> memory_;
  Real* a_ = nullptr;
  Real* b_ = nullptr;
  Real* c_ = nullptr;
  Real* u_ = nullptr;
  Real* values_ = nullptr;
};

}  // namespace

template <class Real>
std::unique_ptr<SpdWorker<Real>> make_lapack_worker() {
  return std::make_unique<LapackWorker<Real>>();
}

template std::unique_ptr<SpdWorker<float>> make_lapack_worker();
template std::unique_ptr<SpdWorker<double>> make_lapack_worker();

}  // namespace infogeo::cpu
