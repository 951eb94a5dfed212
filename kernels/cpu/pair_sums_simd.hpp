// Included once for each SIMD target.
#if defined(INFOGEO_PAIR_SUMS_SIMD_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef INFOGEO_PAIR_SUMS_SIMD_HPP
#undef INFOGEO_PAIR_SUMS_SIMD_HPP
#else
#define INFOGEO_PAIR_SUMS_SIMD_HPP
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <algorithm>
#include <limits>

#include "kernels/core/range.hpp"
#include "kernels/distributions.hpp"

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// `factors` are those of PairFinish::half_plane. Highway's functions do not pass NaN and infinity on.
template <class Tag>
HWY_NOINLINE void finish_pairs(Tag tag, const PairSum<hn::TFromD<Tag>>& sum, hn::TFromD<Tag> first_factor,
                               const hn::TFromD<Tag>* second_factors, int vectors, hn::TFromD<Tag>* values) {
  using Real = hn::TFromD<Tag>;
  const auto one = hn::Set(tag, 1);
  for (int place = 0; place < vectors * static_cast<int>(hn::Lanes(tag)); place += hn::Lanes(tag)) {
    auto x = hn::Load(tag, values + place) * hn::Set(tag, sum.scale);
    x = hn::IfThenZeroElse(x < hn::Zero(tag), x);
    auto result = x;
    if (sum.finish == PairFinish::root) result = hn::Sqrt(x);
    if (sum.finish == PairFinish::arc)
      result = hn::Set(tag, 4) * hn::Asin(tag, hn::Min(hn::Sqrt(x) * hn::Set(tag, 0.5), one));
    if (sum.finish == PairFinish::half_plane) {
      x = x * (hn::Set(tag, first_factor) * hn::Load(tag, second_factors + place));
      const auto is_huge = x > hn::Set(tag, 1 / std::numeric_limits<Real>::epsilon());
      x = hn::Set(tag, 2) * (x + hn::IfThenElse(is_huge, x, hn::Sqrt(hn::MulAdd(x, x, x))));
      result = hn::Set(tag, std::numbers::sqrt2_v<Real>) * hn::Log1p(tag, x);
    }
    hn::Store(hn::IfThenElse(hn::IsFinite(x), result, x), tag, values + place);
  }
}

/// All with all, lanes run across a panel of candidates, which is transposed a slice at a time to stay in the
/// first cache, and a few rows share each load. So a pair's terms are added in one order wherever it lies.
template <class Real, PairTerm term>
class PairSummer {
 public:
  PairSummer(const Pairs<Real>& pairs, const PairSum<Real>& sum, Real* out)
      : pairs_(pairs), sum_(sum), out_(out) {}

  HWY_NOINLINE void run(Range rows, Range columns) {
    if (pairs_.columns == 0) {
      for (Index row = rows.first; row < rows.last; ++row) sum_one_pair(row);
      return;
    }
    for (Index row = rows.first; row < rows.last; row += most_rows) {
      for (Index column = columns.first; column < columns.last; column += panel)
        sum_panel({row, std::min(row + most_rows, rows.last)},
                  {column, std::min(column + panel, columns.last)});
    }
  }

 private:
  using Tag = hn::ScalableTag<Real>;
  using Vector = hn::Vec<Tag>;
  static constexpr Tag tag{};
  static constexpr int step = hn::MaxLanes(tag);
  static constexpr bool is_costly = term == PairTerm::jensen_shannon;
  static constexpr int vectors = is_costly ? 1 : 4;
  static constexpr int panel = vectors * step;
  static constexpr int rows_in_registers = step * sizeof(Real) == 64 ? 4 : 2;
  static constexpr int together = is_costly ? 1 : rows_in_registers;
  static constexpr int fields = term == PairTerm::weighted_by_second ? 2 : 1;
  static constexpr Index slice = 96 / fields;
  static constexpr Index most_rows = 256;

  static HWY_INLINE Vector plus_term(Vector sum, Vector a, Vector b, Vector weight) {
    if constexpr (term == PairTerm::squared_gap) return hn::MulAdd(a - b, a - b, sum);
    if constexpr (term == PairTerm::product) return hn::MulAdd(a, b, sum);
    if constexpr (term == PairTerm::absolute_gap) return sum + hn::Abs(a - b);
    if constexpr (term == PairTerm::jensen_shannon) {
      const Vector both = hn::Max(a + b, hn::Set(tag, std::numeric_limits<Real>::min()));
      // Highway's logarithm of 0 is finite.
      return sum + hn::MulAdd(a, hn::Log(tag, (a + a) / both), b * hn::Log(tag, (b + b) / both));
    }
    const Vector gap = term == PairTerm::weighted_by_first ? a - b : b - a;
    return hn::MulAdd(weight, hn::IfThenElseZero(weight != hn::Zero(tag), gap), sum);
  }

  void sum_one_pair(Index pair) {
    const Real* a = pairs_.a[pair];
    const Real* b = pairs_.b[pair];
    const Real* weights = (term == PairTerm::weighted_by_first ? a : b) + sum_.width;
    constexpr bool is_weighted = term == PairTerm::weighted_by_first || fields == 2;
    Vector sum = hn::Zero(tag);
    for (Index j = 0; j < sum_.width; j += step) {
      const Index count = std::min<Index>(step, sum_.width - j);
      sum = plus_term(sum, load_some(a + j, count), load_some(b + j, count),
                      is_weighted ? load_some(weights + j, count) : hn::Zero(tag));
    }
    hn::Store(hn::SumOfLanes(tag, sum), tag, sums_[0]);
    hn::Store(hn::Set(tag, factor_of(b)), tag, factors_);
    if constexpr (term != PairTerm::product) finish_pairs(tag, sum_, factor_of(a), factors_, 1, sums_[0]);
    out_[pair] = sums_[0][0];
  }

  static HWY_INLINE Vector load_some(const Real* values, Index count) {
    if (count == step) return hn::LoadU(tag, values);
    HWY_ALIGN Real padded[step] = {};
    std::copy_n(values, count, padded);
    return hn::Load(tag, padded);
  }

  Real factor_of(const Real* item) const {
    return sum_.finish == PairFinish::half_plane ? item[sum_.width] : 0;
  }

  void sum_panel(Range rows, Range columns) {
    for (Index first = 0; first < sum_.width; first += slice) {
      const Index depth = std::min(slice, sum_.width - first);
      for (int lane = 0; lane < panel; ++lane) {
        const Real* b = pairs_.b[std::min(columns.first + lane, columns.last - 1)];
        factors_[lane] = factor_of(b);
        for (int field = 0; field < fields; ++field) {
          for (Index j = 0; j < depth; ++j) transposed_[j][field][lane] = b[field * sum_.width + first + j];
        }
      }
      for (Index row = 0; row < rows.size(); row += together) add_slice(rows, row, first, depth);
    }
    for (Index row = 0; row < rows.size(); ++row) {
      if constexpr (term != PairTerm::product)
        finish_pairs(tag, sum_, factor_of(pairs_.a[rows.first + row]), factors_, vectors, sums_[row]);
      std::copy_n(sums_[row], columns.size(), out_ + (rows.first + row) * pairs_.columns + columns.first);
    }
  }

  HWY_INLINE void add_slice(Range rows, Index row, Index first, Index depth) {
    const Real* a[together];
    Vector sums[together][vectors];
#pragma GCC unroll 4
    for (int r = 0; r < together; ++r) {
      a[r] = pairs_.a[std::min(rows.first + row + r, rows.last - 1)] + first;
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) sums[r][v] = hn::Zero(tag);
    }
    const Index width = sum_.width;
    for (Index j = 0; j < depth; ++j) {
#pragma GCC unroll 4
      for (int r = 0; r < together; ++r) {
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) {
          const Vector weight = term == PairTerm::weighted_by_first
                                    ? hn::Set(tag, a[r][width + j])
                                    : hn::Load(tag, transposed_[j][fields - 1] + v * step);
          sums[r][v] = plus_term(sums[r][v], hn::Set(tag, a[r][j]),
                                 hn::Load(tag, transposed_[j][0] + v * step), weight);
        }
      }
    }
#pragma GCC unroll 4
    for (int r = 0; r < together; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) {
        Real* total = sums_[row + r] + v * step;
        hn::Store(first == 0 ? sums[r][v] : sums[r][v] + hn::Load(tag, total), tag, total);
      }
    }
  }

  HWY_ALIGN Real transposed_[slice][fields][panel];
  HWY_ALIGN Real sums_[most_rows][panel];
  HWY_ALIGN Real factors_[panel];
  Pairs<Real> pairs_;
  PairSum<Real> sum_;
  Real* out_;
};

}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
