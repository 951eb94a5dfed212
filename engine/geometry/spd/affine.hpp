#pragma once

#include <algorithm>
#include <numeric>

#include "engine/geometry/spd/spd_manifold.hpp"

namespace infogeo::geometry {

/// The affine distances of matrices whose channels have very different units in each. The distance does not
/// depend on the order of the channels, and the kernels keep its accuracy in the order in which b_ii / a_ii
/// falls. Such pairs are rare, so they are sorted on the host.
template <class Real>
class GradedPairs {
 public:
  explicit GradedPairs(const Algebra<Real>& algebra)
      : algebra_(algebra),
        marks_(algebra.device()),
        distances_(algebra.device()),
        statuses_(algebra.device()) {}

  /// Each factored point must be seen before it is in a pair.
  void see(Rows<const Real> points, Index count) {
    if (may_occur_) return;
    algebra_.kernels().for_each_cell(count,
                                     FindGraded<Real>{points, algebra_.n(), marks_.resize(count).data});
    may_occur_ = std::ranges::count(marks_.to_host(), 1) > 0;
  }
  bool may_occur() const { return may_occur_; }

  /// Calls `use(pair, distance)` for each cross-graded pair.
  template <class Use>
  void measure(const Pairs<Real>& pairs, const Use& use) {
    if (!may_occur_) return;
    algebra_.kernels().for_each_cell(
        pairs.count, FindCrossGraded<Real>{pairs, algebra_.n(), marks_.resize(pairs.count).data});
    const std::vector<std::int32_t> marks = marks_.to_host();
    const Index at_once = ceil_div(Index{1} << 18, algebra_.size());
    std::vector<Index> chosen;
    for (Index pair = 0; pair < pairs.count; ++pair) {
      if (marks[pair] != 0) chosen.push_back(pair);
      if (chosen.empty() || (std::ssize(chosen) < at_once && pair + 1 < pairs.count)) continue;
      for (Index k = 0; const Real distance : sorted_distances(pairs, chosen)) use(chosen[k++], distance);
      chosen.clear();
    }
  }

 private:
  std::vector<Real> sorted_distances(const Pairs<Real>& pairs, const std::vector<Index>& chosen) {
    const int n = algebra_.n();
    const Index size = algebra_.size();
    const Index count = std::ssize(chosen);
    Device& device = algebra_.device();
    std::vector<Real> given(2 * size);
    std::vector<Real> sorted;
    std::vector<int> order(n);
    for (const Index pair : chosen) {
      device.read(given.data(), pairs.first(pair), size * sizeof(Real));
      device.read(&given[size], pairs.second(pair), size * sizeof(Real));
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, std::greater(), [&](int i) {
        return std::log(double{given[size + i * n + i]}) - std::log(double{given[i * n + i]});
      });
      for (const Index start : {Index{0}, size})
        for_entries(OneThread(n),
                    [&](int i, int j) { sorted.push_back(given[start + order[i] * n + order[j]]); });
    }
    const Buffer<Real> matrices(device, sorted);
    const Index record = Factored::parts * size;
    const Buffer<Real> factored(device, 2 * count * record);
    Real* records = factored.view().data;
    algebra_.kernels().factor(
        {{matrices.view().data, size}, 2 * count, n, 0, statuses_.resize(2 * count).data}, {records, record});
    algebra_.kernels().relate({{records, 2 * record}, {records + record, 2 * record}, count}, n, {},
                              distances_.resize(count).data);
    std::vector<Real> distances = distances_.to_host();
    for (Index k = 0; const Status status : statuses_.to_host()) {
      if (status != Status::fine) distances[k / 2] = NAN;
      ++k;
    }
    return distances;
  }

  const Algebra<Real>& algebra_;
  Buffer<std::int32_t> marks_;
  Buffer<Real> distances_;
  Buffer<Status> statuses_;
  bool may_occur_ = false;
};

/// The affine-invariant metric (Pennec, Fillard and Ayache, 2006), times `scale` in lengths. With A = L L^T
/// and W = L^-1, a formula's A^(1/2) may be L and its A^(-1/2) W, so each works on C = W B W^T.
template <class Real>
class AffineMetric final : public SpdManifold<Real> {
  using In = Rows<const Real>;
  using Out = Rows<Real>;
  using SpdManifold<Real>::algebra;

 public:
  AffineMetric(Device& device, int n, Regularisation regularisation, Real scale)
      : SpdManifold<Real>(device, n, regularisation), scale_(scale), graded_(algebra), norms_(device) {}

  void prepare(const RawItems<Real>& points, Out prepared) override {
    algebra.kernels().factor(this->input(points), prepared);
    graded_.see(prepared, points.count);
  }

  DistanceTraits traits() const override {
    return {.failure = "overflows, lies outside the manifold, or needs more digits than the precision has"};
  }

  void distances(const Pairs<Real>& pairs, Real* out) override {
    algebra.kernels().relate(pairs, algebra.n(), {}, out);
    graded_.measure(pairs, [&](Index pair, Real distance) {
      algebra.device().write(out + pair, &distance, sizeof distance);
    });
    const Out each{out, 1};
    if (scale_ != 1)
      algebra.kernels().for_each_cell(pairs.count, Combine<Real>{scale_, each, 0, each, each, 1});
  }

  /// L C^t L^T
  void geodesic(Index count, In from, In to, Real time, Out out) override {
    algebra.start(count);
    unwhiten_exp(from, relate(count, from, to, algebra.fresh_spectrum()), time, out);
    refuse_lost_ends(count, from, to, out);
  }

  /// L log(C) L^T
  void log(Index count, In base, In points, Out out) override {
    algebra.start(count);
    algebra.congruence(lower(base), relate(count, base, points, {algebra.fresh()}).matrix, out);
  }

  /// L exp(W V W^T) L^T
  void exp(Index count, In base, In vectors, Out out) override {
    algebra.start(count);
    unwhiten_exp(base, spectrum(algebra.congruence(whitener(base), vectors)), 1, out);
  }

  /// G V G^T, with G = L C^(1/2) W.
  void transport(Index count, In from, In to, In vectors, Out out) override {
    algebra.start(count);
    const Out root = algebra.gram(powered(relate(count, from, to, algebra.fresh_spectrum()), 0.25));
    algebra.congruence(algebra.product(lower(from), root), algebra.congruence(whitener(from), vectors), out);
    refuse_lost_ends(count, from, to, out);
  }

  /// pyRiemann whitens with A^(-1/2), which is Q W for the rotation Q nearest to L.
  typename Manifold<Real>::Coordinates coordinates_at(const Real* base) override {
    const auto rotation = std::make_shared<Buffer<Real>>(algebra.device(), algebra.size());
    const In origin{base, 0};
    algebra.kernels().align({lower(origin), algebra.identity(), 1}, algebra.n(), {rotation->view().data, 0},
                            nullptr);
    return [this, origin, rotation](Index count, In points, Out out) {
      algebra.start(count);
      const Out logarithms = relate(count, origin, points, {algebra.fresh()}).matrix;
      algebra.run(
          PackTriangle<Real>{algebra.congruence(In{rotation->view().data, 0}, logarithms), algebra.n(), out});
    };
  }

  void to_chart(Index count, In base, In points, Out out) override {
    algebra.start(count);
    relate(count, base, points, {out});
    if (scale_ != 1) algebra.combine(scale_, out, 0, out, out);
  }

  void from_chart(Index count, In base, In steps, Out out) override {
    algebra.start(count);
    unwhiten_exp(base, spectrum(steps), 1 / scale_, out);
  }

 private:
  In lower(In points) const { return this->part(points, Factored::lower); }
  In whitener(In points) const { return this->part(points, Factored::whitener); }

  /// Fills `out` from log(C), or with NaN for a cross-graded pair whose eigenvalues it has lost.
  Spectrum<Real> relate(Index count, In a, In b, const Spectrum<Real>& out) {
    algebra.kernels().relate({a, b, count}, algebra.n(), out,
                             graded_.may_occur() ? norms_.resize(count).data : nullptr);
    graded_.measure({a, b, count}, [&](Index pair, Real distance) {
      Real found = 0;
      algebra.device().read(&found, norms_.view().data + pair, sizeof found);
      if (std::abs(found - distance) <= 4 * std::sqrt(epsilon_of<Real>) * distance) return;
      const std::vector<Real> lost(algebra.size(), NAN);
      if (out.matrix) algebra.device().write(out.matrix[pair], lost.data(), algebra.size() * sizeof(Real));
      if (out.values) algebra.device().write(out.values[pair], lost.data(), algebra.n() * sizeof(Real));
    });
    return out;
  }
  /// The whitened pair may lose the small channels of its end, and then those of all along the way.
  void refuse_lost_ends(Index count, In from, In to, Out out) {
    if (!graded_.may_occur()) return;
    const Out end = algebra.fresh();
    unwhiten_exp(from, relate(count, from, to, algebra.fresh_spectrum()), 1, end);
    algebra.run(RefuseUnlikeDiagonals<Real>{end, to, algebra.n(), out});
  }
  Spectrum<Real> spectrum(In symmetric) {
    const Spectrum<Real> out = algebra.fresh_spectrum();
    algebra.decompose(symmetric, {}, out);
    return out;
  }
  /// diag(exp(exponent values)) U, in U's place.
  Out powered(const Spectrum<Real>& logarithm, Real exponent) {
    algebra.run(ScaleVectors<Real>{logarithm.vectors, algebra.n(), logarithm.values, exponent, true});
    return logarithm.vectors;
  }
  /// L exp(time X) L^T, as a matrix times its transpose, which loses half as many digits and stays positive.
  void unwhiten_exp(In base, const Spectrum<Real>& x, Real time, Out out) {
    algebra.gram(algebra.product(powered(x, time / 2), algebra.transposed(lower(base))), out);
  }

  Real scale_;
  GradedPairs<Real> graded_;
  Buffer<Real> norms_;
};

}  // namespace infogeo::geometry
