#pragma once

#include <algorithm>
#include <numeric>

#include "engine/geometry/spd/algebra.hpp"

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

}  // namespace infogeo::geometry
