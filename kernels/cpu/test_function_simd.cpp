#include "kernels/cpu/test_function_simd.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/test_function_simd.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target

#include "kernels/cpu/formulas_simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {
namespace formulas {
namespace {

HWY_INLINE Number places_from(Index first) {
  static constexpr double steps[] = {0, 1, 2, 3, 4, 5, 6, 7};
  return load(steps) + static_cast<double>(first);
}

/// Four rows by three vectors fill AVX2's registers. Each output is summed in the order of the inputs.
void apply_map(const MapTable& map, const double* in, Index rows, double* out, Index stride) {
  constexpr int height = TestFunctionSimd::rows_at_once;
  constexpr int vectors = 3;
  static_assert(MapTable::granule % (vectors * lanes) == 0);
  for (Index j = 0; j < map.outputs; j += vectors * lanes) {
    for (Index row = 0; row < rows; row += height) {
      hn::Vec<Tag> sums[height * vectors];
#pragma GCC unroll 12
      for (auto& sum : sums) sum = hn::Zero(Tag());
      for (Index k = 0; k < map.inputs; ++k) {
#pragma GCC unroll 12
        for (int s = 0; s < height * vectors; ++s) {
          const Number column = load(map.cells + k * map.stride + j + s % vectors * lanes);
          sums[s] = fma(in[(row + s / vectors) * stride + k], column, sums[s]).raw;
        }
      }
#pragma GCC unroll 12
      for (int s = 0; s < height * vectors; ++s)
        store(sums[s], out + (row + s / vectors) * stride + j + s % vectors * lanes);
    }
  }
}

const double* rotate_rows(const TestTables& tables, StridedRows x, Index rows, double* one, double* other,
                          Index stride) {
  // Surplus rows repeat the last. Left alone, they could shrink from call to call into slow subnormals.
  for (Index row = 0; row < round_up(rows, TestFunctionSimd::rows_at_once); ++row) {
    const double* point = x.data + std::min(row, rows - 1) * x.stride;
    for (Index i = 0; i < tables.dimension; i += lanes) {
      const Number origin = tables.origin != nullptr ? load(tables.origin + i) : 0;
      store(load(point + i) - origin, one + row * stride + i);
    }
  }
  apply_map(tables.first, one, rows, other, stride);
  if (tables.second.cells == nullptr) return other;
  for (Index i = 0; i < tables.first.outputs; i += lanes) {
    for (double* cell = other + i; cell < other + rows * stride; cell += stride)
      store(warped(tables, load(cell), places_from(i)), cell);
  }
  apply_map(tables.second, other, rows, one, stride);
  return one;
}

/// Merges in the terms of a row's coordinates from `first` up to `last`.
template <class F, bool of_point>
HWY_INLINE Sums with_terms(Sums sums, const TestTables& tables, const double* row, Index first, Index last) {
  const Sums none = no_terms<F::merge>();
  for (Cell cell{row, first, places_from(first)}; cell.place < last;
       cell = {cell.address + lanes, cell.place + lanes, cell.places + double{lanes}}) {
    Sums terms = none;
    if constexpr (of_point) {
      terms = F::point_terms(tables, cell);
    } else {
      terms = F::terms(tables, cell);
    }
    const Condition inside = cell.places < static_cast<double>(last);
    sums = merged<F::merge>(sums, {select(inside, terms.first, none.first), select(inside, terms.second, 0),
                                   select(inside, terms.third, 0)});
  }
  return sums;
}

template <Merge merge>
HWY_INLINE double across_lanes(Number x) {
  if constexpr (merge == Merge::add) return hn::GetLane(hn::SumOfLanes(Tag(), x.raw));
  if constexpr (merge == Merge::least) return hn::GetLane(hn::MinOfLanes(Tag(), x.raw));
  double factors[lanes];
  store(x, factors);
  double product = 1;
  for (const double factor : factors) product *= factor;
  return product;
}

template <class F>
void sum_tile(const TestTables& tables, const PointTile& tile, PieceSums out) {
  for (Index row = 0; row < tile.rows; ++row) {
    Sums sums = with_terms<F, false>(no_terms<F::merge>(), tables, tile.z.data + row * tile.z.stride,
                                     tile.first, std::min(tile.last, tables.width));
    if constexpr (F::reads_point) {
      sums = with_terms<F, true>(sums, tables, tile.x.data + row * tile.x.stride, tile.first,
                                 std::min(tile.last, tables.dimension));
    }
    out.data[row] = across_lanes<F::merge>(sums.first);
    if constexpr (F::sums > 1) out.data[out.stride + row] = across_lanes<Merge::add>(sums.second);
    if constexpr (F::sums > 2) out.data[2 * out.stride + row] = across_lanes<Merge::add>(sums.third);
  }
}

template <class F>
void finish_rows(const TestTables& tables, PieceSums in, Index pieces, View<double> values) {
  for (Index row = 0; row < values.size(); row += lanes) {
    Sums sums = no_terms<F::merge>();
    for (Index piece = 0; piece < pieces; ++piece) {
      const double* first = in.data + piece * PieceSums::per_piece * in.stride + row;
      sums = merged<F::merge>(sums, {load(first), load(first + in.stride), load(first + 2 * in.stride)});
    }
    double finished[lanes];
    store(F::value(tables, sums) + tables.optimum, finished);
    std::copy_n(finished, std::min(lanes, values.size() - row), &values[row]);
  }
}

struct SimdKernels {
  template <class F>
  static TestFunctionSimd of() {
    return {rotate_rows, sum_tile<F>, finish_rows<F>};
  }
};

}  // namespace
}  // namespace formulas

namespace {
TestFunctionSimd test_function_simd(Formula formula) {
  return formulas::kernels_for<formulas::SimdKernels>(formula);
}
}  // namespace

}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infogeo::cpu {

HWY_EXPORT(test_function_simd);
TestFunctionSimd dispatch_test_function_simd(Formula formula) {
  return HWY_DYNAMIC_DISPATCH(test_function_simd)(formula);
}

}  // namespace infogeo::cpu
#endif
