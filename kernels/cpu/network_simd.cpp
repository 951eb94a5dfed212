#include <algorithm>

#include "kernels/cpu/networks.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/network_simd.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target
// These must follow it.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// The compiler makes vectors of most operations by itself.
template <class Operation>
void along_row(const Operation operation, Index i, Range columns) {
#pragma omp simd
  for (Index j = columns.first; j < columns.last; ++j) operation(i, j);
}

/// x = function(tag, x, y), on whole vectors and then on single lanes.
template <class Real, class Function>
HWY_INLINE void transform(Real* x, const Real* y, Range places, const Function& function) {
  Index j = places.first;
  const auto sweep = [&](auto tag) HWY_ATTR {
    for (const auto lanes = static_cast<Index>(hn::Lanes(tag)); j + lanes <= places.last; j += lanes)
      hn::StoreU(function(tag, hn::LoadU(tag, x + j), hn::LoadU(tag, y + j)), tag, x + j);
  };
  sweep(hn::ScalableTag<Real>());
  sweep(hn::CappedTag<Real, 1>());
}

template <class Real>
void along_row(const cells::Activate<Real>& operation, Index i, Range columns) {
  const Activation kind = operation.kind;
  transform(operation.out[i], operation.out[i], columns, [kind](auto tag, auto x, auto /*same*/) HWY_ATTR {
    if (kind == Activation::relu) return hn::IfThenZeroElse(hn::Lt(x, hn::Zero(tag)), x);
    // Far enough for both to be flat, and near enough for Highway's exponentials.
    const auto near = hn::CopySign(hn::Min(hn::Abs(x), hn::Set(tag, 40)), x);
    const auto one = hn::Set(tag, 1);
    const auto value = kind == Activation::tanh ? hn::Tanh(tag, near)
                                                : hn::Div(one, hn::Add(one, hn::Exp(tag, hn::Neg(near))));
    return hn::IfThenElse(hn::Eq(x, x), value, x);
  });
}

template <class Real>
void along_row(const cells::TimesSlope<Real>& operation, Index i, Range columns) {
  const Activation kind = operation.kind;
  transform(operation.out[i], operation.values[i], columns, [kind](auto tag, auto x, auto a) HWY_ATTR {
    if (kind == Activation::relu) return hn::IfThenElseZero(hn::Gt(a, hn::Zero(tag)), x);
    const auto one = hn::Set(tag, 1);
    return hn::Mul(x, hn::Mul(hn::Sub(one, a), kind == Activation::tanh ? hn::Add(one, a) : a));
  });
}

template <class Real>
void along_row(const cells::TrustedStep<Real>& step, Index i, Range columns) {
  if (const Real size = step.size(); size != 0)
    along_row(cells::Add<Real>{{step.out}, -size, {step.direction, 1, step.out.columns}}, i, columns);
}

template <class Real>
void along_row(const cells::Gather<Real>& gather, Index i, Range columns) {
  std::copy_n(gather.in[gather.rows[i]] + columns.first, columns.size(), gather.out[i] + columns.first);
}

template <class Real>
void along_row(const cells::MixTangents<Real>& mix, Index i, Range columns) {
  const Block<Real> out = mix.out.some_rows(i, 1);
  std::fill_n(out.data + columns.first, columns.size(), 0);
  for (Index k = 0; k < mix.coefficients.columns; ++k) {
    const Block<const Real> tangent{mix.tangents[mix.rows[i]] + k * out.columns, 1, out.columns};
    along_row(cells::Add<Real>{{out}, mix.coefficients[i][k], tangent}, 0, columns);
  }
}

template <class Operation>
void over_places(const Operation& operation, Range places) {
  const Index width = operation.columns();
  for (Index i = places.first / width; i * width < places.last; ++i)
    along_row(operation, i,
              {std::max<Index>(places.first - i * width, 0), std::min(width, places.last - i * width)});
}

template <class Real>
double dot_of(const Real* a, const Real* b, Index count) {
  const hn::ScalableTag<Real> tag;
  const auto lanes = static_cast<Index>(hn::Lanes(tag));
  auto even = hn::Zero(tag);
  auto odd = hn::Zero(tag);
  Index j = 0;
  for (; j + 2 * lanes <= count; j += 2 * lanes) {
    even = hn::MulAdd(hn::LoadU(tag, a + j), hn::LoadU(tag, b + j), even);
    odd = hn::MulAdd(hn::LoadU(tag, a + j + lanes), hn::LoadU(tag, b + j + lanes), odd);
  }
  double sum = hn::GetLane(hn::SumOfLanes(tag, hn::Add(even, odd)));
  for (; j < count; ++j) sum += double{a[j]} * b[j];
  return sum;
}

void float_cells(const NetworkCells<float>& operation, Range places) {
  std::visit([places](const auto& one) { over_places(one, places); }, operation);
}
void double_cells(const NetworkCells<double>& operation, Range places) {
  std::visit([places](const auto& one) { over_places(one, places); }, operation);
}
double float_dot(const float* a, const float* b, Index count) { return dot_of(a, b, count); }
double double_dot(const double* a, const double* b, Index count) { return dot_of(a, b, count); }

}  // namespace
}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infogeo::cpu {

HWY_EXPORT(float_cells);
HWY_EXPORT(double_cells);
HWY_EXPORT(float_dot);
HWY_EXPORT(double_dot);

void compute_cells(const NetworkCells<float>& operation, Range places) {
  HWY_DYNAMIC_DISPATCH(float_cells)(operation, places);
}
void compute_cells(const NetworkCells<double>& operation, Range places) {
  HWY_DYNAMIC_DISPATCH(double_cells)(operation, places);
}
double short_dot(const float* a, const float* b, Index count) {
  return HWY_DYNAMIC_DISPATCH(float_dot)(a, b, count);
}
double short_dot(const double* a, const double* b, Index count) {
  return HWY_DYNAMIC_DISPATCH(double_dot)(a, b, count);
}

}  // namespace infogeo::cpu
#endif
