#include "kernels/cpu/distributions.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/pair_simd.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target

#include "kernels/cpu/pair_sums_simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {
namespace {

template <class Real>
void sum_pairs_by_term(const Pairs<Real>& pairs, const PairSum<Real>& sum, Range rows, Range columns,
                       Real* out) {
  switch (sum.term) {
    case PairTerm::squared_gap:
      return PairSummer<Real, PairTerm::squared_gap>(pairs, sum, out).run(rows, columns);
    case PairTerm::absolute_gap:
      return PairSummer<Real, PairTerm::absolute_gap>(pairs, sum, out).run(rows, columns);
    case PairTerm::weighted_by_first:
      return PairSummer<Real, PairTerm::weighted_by_first>(pairs, sum, out).run(rows, columns);
    case PairTerm::weighted_by_second:
      return PairSummer<Real, PairTerm::weighted_by_second>(pairs, sum, out).run(rows, columns);
    case PairTerm::jensen_shannon:
      return PairSummer<Real, PairTerm::jensen_shannon>(pairs, sum, out).run(rows, columns);
    case PairTerm::product:
      return PairSummer<Real, PairTerm::product>(pairs, sum, out).run(rows, columns);
  }
}

auto pair_summers() { return std::pair(&sum_pairs_by_term<float>, &sum_pairs_by_term<double>); }

/// Lanes run across the panel's queries.
void sparse_panel(const SparseGaps& gaps, Index panel, Range candidates) {
  constexpr hn::ScalableTag<double> tag;
  constexpr int step = hn::MaxLanes(tag);
  constexpr int width = SparseGaps::panel;
  const double* table = gaps.table + panel * gaps.rows * width;
  const Index queries = std::min<Index>(width, gaps.queries - panel * width);
  for (Index c = candidates.first; c < candidates.last; ++c) {
    hn::Vec<decltype(tag)> sums[width / step];
#pragma GCC unroll 32
    for (auto& sum : sums) sum = hn::Zero(tag);
    for (Index e = gaps.offsets[c]; e < gaps.offsets[c + 1]; ++e) {
      const double* row = table + Index{gaps.row_of[gaps.words[e]]} * width;
      const auto value = hn::Set(tag, gaps.values[e]);
#pragma GCC unroll 32
      for (int v = 0; v < width / step; ++v)
        sums[v] = hn::MulAdd(value, hn::LoadU(tag, row + v * step), sums[v]);
    }
    double found[width];
#pragma GCC unroll 32
    for (int v = 0; v < width / step; ++v)
      hn::StoreU(hn::Max(hn::Set(tag, 1) - sums[v], hn::Zero(tag)), tag, found + v * step);
    for (Index q = 0; q < queries; ++q) gaps.out[panel * width + q][c] = found[q];
  }
}

}  // namespace
}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infogeo::cpu {

HWY_EXPORT(pair_summers);
HWY_EXPORT(sparse_panel);

void sum_some_pairs(const Pairs<float>& pairs, const PairSum<float>& sum, Range rows, Range columns,
                    float* out) {
  HWY_DYNAMIC_DISPATCH(pair_summers)().first(pairs, sum, rows, columns, out);
}
void sum_some_pairs(const Pairs<double>& pairs, const PairSum<double>& sum, Range rows, Range columns,
                    double* out) {
  HWY_DYNAMIC_DISPATCH(pair_summers)().second(pairs, sum, rows, columns, out);
}
void some_sparse_gaps(const SparseGaps& gaps, Index panel, Range candidates) {
  HWY_DYNAMIC_DISPATCH(sparse_panel)(gaps, panel, candidates);
}

}  // namespace infogeo::cpu
#endif
