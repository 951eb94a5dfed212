// Included once for each SIMD target.
#if defined(INFOGEO_SPD_LANES_SIMD_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef INFOGEO_SPD_LANES_SIMD_HPP
#undef INFOGEO_SPD_LANES_SIMD_HPP
#else
#define INFOGEO_SPD_LANES_SIMD_HPP
#endif

#include <numeric>
#include <utility>
#include <vector>

#include "kernels/cpu/lane_group_simd.hpp"
#include "kernels/cpu/scratch.hpp"
#include "kernels/cpu/spd_worker.hpp"
#include "kernels/cpu/spectral_function_simd.hpp"
#include "kernels/cpu/tridiagonal_simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {

/// A matrix in each lane. All items first try the tridiagonal solver; those that it cannot serve accurately
/// are packed anew and go through Jacobi's method, so that they do not hold up their neighbours.
template <class P>
class LaneWorker final : public SpdWorker<typename P::Real> {
  using Real = typename P::Real;
  using Mask = typename P::Mask;
  using Group = LaneGroup<P>;

 public:
  void decompose(const SymmetricInput<Real>& input, SpectralFunction function, const Spectrum<Real>& out,
                 Range items) override {
    start(input.n, items);
    for_groups(easy_, [&](const Group& group) { decompose_quickly(group, input, function, out); });
    for_groups(hard_, [&](const Group& group) { decompose_carefully(group, input, function, out); });
  }

  void factor(const SymmetricInput<Real>& input, Rows<Real> factored, Range items) override {
    start(input.n, items);
    for_groups(easy_, [&](const Group& group) {
      load(group, input, true);
      factor_or_refuse(group, input);
      for (int i = 0; i < n_; ++i) {
        for (int j = 0; j < i; ++j) a_(i, j) = a_(j, i);
      }
      transpose(c_, n_);
      group.store(a_, n_, factored.field(start_of(Factored::matrix)));
      group.store(b_, n_, factored.field(start_of(Factored::lower)));
      group.store(c_, n_, factored.field(start_of(Factored::whitener)));
    });
  }

  void relate(const Pairs<Real>& pairs, int n, const Spectrum<Real>& out, Real* distances,
              Range items) override {
    start(n, items);
    const auto finish = [&](const Group& group) {
      store(group, out);
      if (distances == nullptr) return;
      *work_ = dot(values_, values_, n_).sqrt();
      group.store(work_, 1, {distances, 1});
    };
    for_groups(easy_, [&](const Group& group) {
      relate_quickly(group, pairs, out.matrix || out.vectors);
      finish(group);
    });
    for_groups(hard_, [&](const Group& group) {
      relate_carefully(group, pairs);
      finish(group);
    });
  }

  void align(const Pairs<Real>& pairs, int n, Rows<Real> rotations, Real* distances, Range items) override {
    start(n, items);
    for_groups(easy_, [&](const Group& group) {
      // With X Y^T = V S U^T, the rows of c_ become V's columns and those of u_ U's.
      Group::load(firsts(group, pairs), 0, n, a_);
      Group::load(seconds(group, pairs), 0, n, b_);
      multiply_transposed(a_, b_, u_, n);
      set_identity(c_, n);
      orthogonalise(u_, c_, values_, n);
      if (distances != nullptr) {
        transpose(a_, n);
        transpose(b_, n);
        P sum = values_[0] * P::all(0);
        for (int k = 0; k < n; ++k) {
          for (int j = 0; j < n; ++j) {
            const P gap = dot(&c_(k, 0), &a_(j, 0), n) - dot(&u_(k, 0), &b_(j, 0), n);
            sum = sum.plus(gap, gap);
          }
        }
        *work_ = sum.sqrt();
        group.store(work_, 1, {distances, 1});
      }
      if (!rotations) return;
      transpose(c_, n);
      transpose(u_, n);
      for (int k = 0; k < n; ++k) {
        for (int j = 0; j < n; ++j)
          u_(j, k) = u_(j, k).where(values_[k] > P::all(0), P::all(not_a_number<Real>));
      }
      multiply_transposed(c_, u_, a_, n);
      group.store(a_, n, rotations);
    });
  }

  void multiply(const Product<Real>& product, Range items) override {
    start(product.rows, items);
    const auto load_factor = [&](const Group& group, Rows<const Real> from, bool transposed, Square<P> to) {
      Group::load(group.places([&](Index item) { return from[item]; }), 0, n_, to);
      if (transposed) transpose(to, n_);
    };
    for_groups(easy_, [&](const Group& group) {
      load_factor(group, product.a, product.transpose_a, a_);
      load_factor(group, product.b, !product.transpose_b, b_);
      multiply_transposed(a_, b_, c_, n_);
      group.store(c_, n_, product.out);
    });
  }

 private:
  void start(int n, Range items) {
    n_ = n;
    const int stride = n % 8 == 0 ? n + 1 : n;  // or a column would fall into few cache sets
    P* next = reinterpret_cast<P*>(memory_.reserve(Index{P::lanes} * n * (4 * stride + 5)));
    for (Square<P>* square : {&a_, &b_, &c_, &u_}) *square = {std::exchange(next, next + n * stride), stride};
    for (P** row : {&values_, &off_diagonal_, &betas_, &work_}) *row = std::exchange(next, next + n);
    easy_.resize(items.size());
    std::iota(easy_.begin(), easy_.end(), items.first);
    hard_.clear();
    held_firsts_ = {};
  }

  template <class Body>
  static void for_groups(std::span<const Index> items, const Body& body) {
    for (std::size_t first = 0; first < items.size(); first += P::lanes) body(Group(items.subspan(first)));
  }

  Index start_of(Factored::Part part) const { return Index{part} * n_ * n_; }
  static auto firsts(const Group& group, const Pairs<Real>& pairs) {
    return group.places([&](Index pair) { return pairs.first(pair); });
  }
  static auto seconds(const Group& group, const Pairs<Real>& pairs) {
    return group.places([&](Index pair) { return pairs.second(pair); });
  }

  void make_identity(Square<P> a, int lane) const {
    for (int i = 0; i < n_; ++i) {
      for (int j = 0; j < n_; ++j) a(i, j).lane(lane) = static_cast<Real>(i == j);
    }
  }

  /// Fills the upper triangle of a_, and gives the statuses. Only a doubtful lane is judged entry by entry.
  void load(const Group& group, const SymmetricInput<Real>& input, bool positive) {
    Group::load(group.places([&](Index item) { return input.matrices[item]; }), 0, n_, a_);
    P least = a_(0, 0);
    P gaps = P::all(0);  // NaN if anything is not finite
    P largest = P::all(0);
    for (int i = 0; i < n_; ++i) {
      least = least.min(a_(i, i));
      for (int j = i; j < n_; ++j) {
        const P gap = a_(j, i) - a_(i, j);
        gaps = gaps + gap.abs();
        a_(i, j) = a_(i, j).plus(gap, P::all(0.5));
        largest = largest.max(a_(i, j).abs());
      }
    }
    const P allowed = (positive ? least : largest).min(P::all(std::numeric_limits<Real>::max())) *
                      P::all(std::sqrt(input.epsilon));
    for (int l = 0; l < group.used(); ++l) input.statuses[group.item(l)] = Status::fine;
    group.for_lanes(!(gaps <= allowed), [&](int l) {
      const Square<const Real> a{input.matrices[group.item(l)], n_};
      input.statuses[group.item(l)] = judge_symmetry(OneThread(n_), a, input.epsilon, positive);
      if (input.statuses[group.item(l)] != Status::fine) make_identity(a_, l);
    });
  }

  /// From a_ to L in b_ and L^-T in c_.
  void factor_or_refuse(const Group& group, const SymmetricInput<Real>& input) {
    group.for_lanes(!cholesky(a_, b_, c_, n_, input.epsilon), [&](int l) {
      input.statuses[group.item(l)] = Status::not_positive;
      for (const Square<P>& square : {a_, b_, c_}) make_identity(square, l);
    });
  }

  /// Makes the upper triangle of a_ (a_ - offset I) / unit, with entries below 2, and returns the unit.
  P normalise(const P& offset) {
    P unit = P::all(0);
    for (int i = 0; i < n_; ++i) {
      a_(i, i) = a_(i, i) - offset;
      for (int j = i; j < n_; ++j) unit = unit.max(a_(i, j).abs());
    }
    unit = unit.binade();
    const P inverse = P::all(1) / unit;
    for (int i = 0; i < n_; ++i) {
      for (int j = i; j < n_; ++j) a_(i, j) = a_(i, j) * inverse;
    }
    return unit;
  }

  /// From the upper triangle of a_ to values_, less the offset, and to u_ if asked.
  void solve(const P& offset, bool with_vectors) {
    const P unit = normalise(offset);
    TridiagonalSolver<P>{n_, a_, with_vectors ? u_ : Square<P>{}, values_, off_diagonal_, betas_, work_}
        .solve();
    for (int k = 0; k < n_; ++k) values_[k] = values_[k] * unit;
  }

  void decompose_quickly(const Group& group, const SymmetricInput<Real>& input, SpectralFunction function,
                         const Spectrum<Real>& out) {
    const bool positive = function.needs_positive();
    load(group, input, positive);
    if (group.item(P::lanes - 1) + P::lanes < input.count)
      Group::prefetch(input.matrices[group.item(0) + P::lanes], n_ * n_);
    if (out.matrix && group.used() == P::lanes) Group::prefetch(out.matrix[group.item(0)], n_ * n_);
    P least = a_(0, 0);
    P most = least;
    for (int i = 1; i < n_; ++i) {
      least = least.min(a_(i, i));
      most = most.max(a_(i, i));
    }
    const Real widest = function.kind == SpectralFunction::exp ? graded_logarithm_span
                                                               : std::numeric_limits<Real>::infinity();
    Mask trusted = positive ? most <= P::all(graded_span) * least : most - least <= P::all(widest);
    if (trusted.any()) {
      const P offset =
          positive ? P::all(1).where(distance_from_identity() < P::all(near_identity)) : mean_diagonal();
      solve(offset, true);
      const P floor = P::all(n_ * rank_tolerance(n_, input.epsilon)) * most - offset;
      for (int k = 0; positive && k < n_; ++k) trusted = trusted & (values_[k] > floor);
      finish_function(group, input, function, offset, out);
    }
    group.for_lanes(!trusted, [&](int l) { hard_.push_back(group.item(l)); });
  }

  void decompose_carefully(const Group& group, const SymmetricInput<Real>& input, SpectralFunction function,
                           const Spectrum<Real>& out) {
    const bool positive = function.needs_positive();
    load(group, input, positive);
    const P offset = positive ? P::all(0) : mean_diagonal();
    const P unit = positive ? P::all(1) : normalise(offset);
    const P lift = positive ? P::all(0) : make_positive();
    if (positive) factor_or_refuse(group, input);
    if (!positive) cholesky(a_, b_, c_, n_, input.epsilon);
    for (int i = 0; i < n_; ++i) {
      for (int j = 0; j < n_; ++j) u_(j, i) = b_(i, j);
    }
    orthogonalise(u_, {}, values_, n_);
    for (int k = 0; k < n_; ++k) values_[k] = (values_[k] * values_[k] - lift) * unit;
    finish_function(group, input, function, offset, out);
  }

  /// Adds to a_'s diagonal what the rules' make_positive does, and returns that.
  P make_positive() {
    P squares = P::all(0);
    P widest = P::all(0);
    for (int i = 0; i < n_; ++i) {
      P width = P::all(0);
      for (int j = 0; j < n_; ++j) {
        const P& entry = a_(std::min(i, j), std::max(i, j));
        squares = squares.plus(entry, entry);
        width = width + entry.abs();
      }
      widest = widest.max(width);
    }
    const P lift = (squares.sqrt().min(widest) * P::all(1.125)).max(P::all(1));
    for (int i = 0; i < n_; ++i) a_(i, i) = a_(i, i) + lift;
    return lift;
  }

  P distance_from_identity() const {
    P diagonal = P::all(0);
    P upper = P::all(0);
    for (int i = 0; i < n_; ++i) {
      diagonal = diagonal.plus(a_(i, i) - P::all(1), a_(i, i) - P::all(1));
      for (int j = i + 1; j < n_; ++j) upper = upper.plus(a_(i, j), a_(i, j));
    }
    return diagonal + upper + upper;
  }

  P mean_diagonal() const {
    P mean = P::all(0);
    for (int i = 0; i < n_; ++i) mean = mean.plus(a_(i, i), P::all(Real(1) / n_));
    return mean;
  }

  void finish_function(const Group& group, const SymmetricInput<Real>& input, SpectralFunction function,
                       const P& offset, const Spectrum<Real>& out) {
    const Mask bounded = evaluate_all(function, offset, values_, n_);
    group.for_lanes(!bounded, [&](int l) {
      Status& status = input.statuses[group.item(l)];
      if (status == Status::fine) status = Status::out_of_range;
    });
    for (int l = 0; l < group.used(); ++l) {
      if (input.statuses[group.item(l)] == Status::fine) continue;
      for (int k = 0; k < n_; ++k) values_[k].lane(l) = not_a_number<Real>;
    }
    store(group, out);
  }

  /// From u_ and values_.
  void store(const Group& group, const Spectrum<Real>& out) {
    if (out.values) group.store(values_, n_, out.values);
    if (out.vectors) {
      for (int i = 0; i < n_; ++i) {
        for (int j = 0; j < n_; ++j) a_(i, j) = u_(i, j) + P::all(0);  // no -0, which neighbours can change
      }
      group.store(a_, n_, out.vectors);
    }
    if (!out.matrix) return;
    compose(u_, values_, work_, a_, n_);
    group.store(a_, n_, out.matrix);
  }

  /// By the eigenvalues of W (gain B - A) W^T, whose difference is exact for a close pair.
  void relate_quickly(const Group& group, const Pairs<Real>& pairs, bool with_vectors) {
    const auto first = firsts(group, pairs);
    // In a row of a pairwise table, or a mean's pass, the first points are those of the last group.
    const bool held = std::exchange(held_firsts_, first) == first;
    if (!held) Group::load(first, start_of(Factored::whitener), n_, c_);
    if (!held || with_vectors) Group::load(first, start_of(Factored::matrix), n_, u_);
    Group::load(seconds(group, pairs), start_of(Factored::matrix), n_, b_);
    P traces[2] = {u_(0, 0), b_(0, 0)};
    for (int i = 1; i < n_; ++i) {
      traces[0] = traces[0] + u_(i, i);
      traces[1] = traces[1] + b_(i, i);
    }
    const P gain = (traces[0] / traces[1] * P::all(M_SQRT2)).binade();
    for (int i = 0; i < n_; ++i) {
      for (int j = 0; j < n_; ++j) b_(i, j) = (gain * b_(i, j)) - u_(i, j);
    }
    whiten(c_, b_, a_, work_, n_);
    solve(P::all(0), with_vectors);

    P most = P::all(0);
    for (int k = 0; k < n_; ++k) most = most.max(values_[k]);
    const P floor = (most + P::all(1)) * P::all(Real(1) / trusted_pair_condition(with_vectors)) - P::all(1);
    const P log_gain = gain.log();
    Mask trusted = gain < P::all(std::numeric_limits<Real>::max());
    for (int k = 0; k < n_; ++k) {
      trusted = trusted & (values_[k] > floor);
      values_[k] = log_of_sum(P::all(1), values_[k]) - log_gain;
    }
    group.for_lanes(!trusted, [&](int l) { hard_.push_back(group.item(l)); });
  }

  /// By the singular values of W_A L_B, whose condition is the square root of the other way's.
  void relate_carefully(const Group& group, const Pairs<Real>& pairs) {
    Group::load(firsts(group, pairs), start_of(Factored::whitener), n_, c_);
    Group::load(seconds(group, pairs), start_of(Factored::lower), n_, b_);
    for (int i = 0; i < n_; ++i) {
      for (int j = 0; j < n_; ++j) {
        P sum = P::all(0);
        for (int k = j; k <= i; ++k) sum = sum.plus(c_(i, k), b_(k, j));
        u_(j, i) = sum;
      }
    }
    orthogonalise(u_, {}, values_, n_);
    evaluate_all({SpectralFunction::log}, P::all(0), values_, n_);
    for (int k = 0; k < n_; ++k) values_[k] = values_[k] + values_[k];
  }

  int n_ = 0;
  Scratch<Real> memory_;
  Square<P> a_{};
  Square<P> b_{};
  Square<P> c_{};
  Square<P> u_{};
  P* values_ = nullptr;
  P* off_diagonal_ = nullptr;
  P* betas_ = nullptr;
  P* work_ = nullptr;  // two rows
  typename Group::Places held_firsts_{};
  std::vector<Index> easy_;
  std::vector<Index> hard_;
};

}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
