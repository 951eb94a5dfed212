#pragma once

// Operations on items as plain vectors, for MatrixKernels. Sums run in a fixed order.

#include <cmath>
#include <limits>

#include "kernels/matrices/rows.hpp"

namespace infogeo {

/// out = alpha a + beta b. It may be either of them.
template <class Real>
struct Combine {
  Real alpha;
  Rows<const Real> a;
  Real beta;
  Rows<const Real> b;
  Rows<Real> out;
  Index width;

  constexpr Index columns() const { return width; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index j) const {
    out[item][j] = alpha * a[item][j] + beta * b[item][j];
  }
};

template <class Real>
struct Gather {
  Rows<const Real> from;
  const std::int32_t* places;  // null for a plain copy
  Rows<Real> out;
  Index width;

  constexpr Index columns() const { return width; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index j) const {
    out[item][j] = from[places != nullptr ? places[item] : item][j];
  }
};

/// The sum of term(j)^2, in four chains so that the additions overlap.
template <class Real, class Term>
INFOGEO_HOST_DEVICE Real sum_of_squares(Index count, const Term& term) {
  Real chains[4] = {};
  Index j = 0;
  for (; j + 4 <= count; j += 4) {
    for (int k = 0; k < 4; ++k) chains[k] += term(j + k) * term(j + k);
  }
  for (; j < count; ++j) chains[0] += term(j) * term(j);
  return (chains[0] + chains[1]) + (chains[2] + chains[3]);
}

template <class Real>
struct SquaredNorm {
  Rows<const Real> a;
  Index width;
  Rows<Real> out;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index /*cell*/) const {
    const Real* x = a[item];
    *out[item] = sum_of_squares<Real>(width, [x](Index j) { return x[j]; });
  }
};

/// An item is out of range if any of its values is not finite.
template <class Real>
struct FindNotFinite {
  Rows<const Real> a;
  Index width;
  Status* statuses;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index /*cell*/) const {
    Index j = 0;
    while (j < width && std::abs(a[item][j]) <= std::numeric_limits<Real>::max()) ++j;
    statuses[item] = j < width ? Status::out_of_range : Status::fine;
  }
};

/// An item is out of range if any of its values is negative or NaN.
template <class Real>
struct FindNegative {
  Rows<const Real> a;
  Index width;
  Status* statuses;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index /*cell*/) const {
    Index j = 0;
    while (j < width && a[item][j] >= 0) ++j;
    statuses[item] = j < width ? Status::out_of_range : Status::fine;
  }
};

/// An item is out of range if all its values are below the normal numbers.
template <class Real>
struct FindUnderflow {
  Rows<const Real> a;
  Index width;
  Status* statuses;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index /*cell*/) const {
    Index j = 0;
    while (j < width && std::abs(a[item][j]) < std::numeric_limits<Real>::min()) ++j;
    statuses[item] = j < width ? Status::fine : Status::out_of_range;
  }
};

/// Gives each item the first of its checks' statuses that is not fine. Such an item is made NaN, and counted.
template <class Real>
struct SettleItems {
  View<const Status, 2> found;  // [checks, items]
  Rows<Real> results;
  Index width;
  Status* statuses;     // may be null
  std::int64_t* count;  // grows; may be null

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index /*cell*/) const {
    Status status = Status::fine;
    for (Index check = 0; check < found.extents[0] && status == Status::fine; ++check)
      status = found[check][item];
    if (statuses != nullptr) statuses[item] = status;
    if (status == Status::fine) return;
    for (Index j = 0; j < width; ++j) results[item][j] = NAN;
    if (count == nullptr) return;
#ifdef __CUDA_ARCH__
    atomicAdd(reinterpret_cast<unsigned long long*>(count), 1ULL);
#else
    __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
#endif
  }
};

/// top_k: merges a tile of distances into each item's `kept` smallest. Ties go to the lower index.
/// The first tile starts a heap with the farthest on top, and the last tile sorts it. A candidate costs one
/// comparison with the top, and log(kept) more if it enters. Infinite and NaN distances never enter, and a
/// place that stays empty has the index -1.
template <class Real>
struct TopK {
  Rows<const Real> tile;
  Index first_candidate;
  Index candidates;
  Index all_candidates;
  const Status* statuses;  // of the tile's candidates: only fine ones count; null if all are fine
  Index kept;
  Real* distances;
  std::int64_t* indices;

  static constexpr Index columns() { return 1; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index /*cell*/) const {
    Real* best = distances + item * kept;
    std::int64_t* who = indices + item * kept;
    const auto is_beyond = [&](Index place, Real distance, Index index) {
      return best[place] > distance || (best[place] == distance && who[place] > index);
    };
    const auto replace_top = [&](Real distance, Index index, Index size) {
      Index place = 0;
      for (Index child = 1; child < size; place = child, child = 2 * child + 1) {
        if (child + 1 < size && is_beyond(child + 1, best[child], who[child])) ++child;
        if (!is_beyond(child, distance, index)) break;
        best[place] = best[child];
        who[place] = who[child];
      }
      best[place] = distance;
      who[place] = index;
    };
    for (Index k = 0; first_candidate == 0 && k < kept; ++k) {
      best[k] = INFINITY;
      who[k] = -1;
    }
    Real worst = best[0];
    for (Index j = 0; j < candidates; ++j) {
      const Real distance = tile[item][j];
      if (!(distance < worst) || (statuses != nullptr && statuses[j] != Status::fine)) continue;
      replace_top(distance, first_candidate + j, kept);
      worst = best[0];
    }
    for (Index last = kept - 1; first_candidate + candidates == all_candidates && last > 0; --last) {
      const Real distance = best[last];
      const Index index = who[last];
      best[last] = best[0];
      who[last] = who[0];
      replace_top(distance, index, last);
    }
  }
};

/// A term of a weighted sum of rows.
struct WeightedRow {
  Index row;
  double weight;
};

/// The items are segments: item s sums terms[starts[s]] up to terms[starts[s + 1]].
template <class Real>
struct SumSegments {
  Rows<const Real> rows;
  const WeightedRow* terms;
  const Index* starts;
  Index width;
  double* sums;

  constexpr Index columns() const { return width; }
  INFOGEO_HOST_DEVICE void operator()(Index segment, Index j) const {
    double sum = 0;
    for (Index t = starts[segment]; t < starts[segment + 1]; ++t)
      sum += terms[t].weight * rows[terms[t].row][j];
    sums[segment * width + j] = sum;
  }
};

/// out = factor (signal - its mean), a channel a row.
template <class Real>
struct CentreSignals {
  Rows<const Real> signals;
  Index channels;
  Index samples;
  bool samples_first;  // in `signals`
  double factor;
  Rows<Real> out;

  constexpr Index columns() const { return channels; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index channel) const {
    const Real* x = signals[item] + (samples_first ? channel : channel * samples);
    const Index step = samples_first ? channels : 1;
    const double origin = x[0];  // so that a constant channel becomes exactly 0
    double mean = 0;
    double reach = 0;
    for (Index t = 0; t < samples; ++t) {
      mean += x[t * step] - origin;
      reach = std::fmax(reach, std::fabs(x[t * step] - origin));
    }
    const bool varies =
        reach > 2 * std::numeric_limits<Real>::epsilon() * std::fabs(origin);  // beyond rounding
    const double scale = varies ? factor : 0;
    mean /= static_cast<double>(samples);
    for (Index t = 0; t < samples; ++t)
      out[item][channel * samples + t] = static_cast<Real>(scale * (x[t * step] - origin - mean));
  }
};

/// Each sample's sum of squares over the channels.
template <class Real>
struct SampleEnergy {
  Rows<const Real> signals;
  Index channels;
  Index samples;
  Rows<Real> out;

  constexpr Index columns() const { return samples; }
  INFOGEO_HOST_DEVICE void operator()(Index item, Index t) const {
    const Real* x = signals[item] + t;
    out[item][t] = sum_of_squares<Real>(channels, [x, this](Index c) { return x[c * samples]; });
  }
};

}  // namespace infogeo
