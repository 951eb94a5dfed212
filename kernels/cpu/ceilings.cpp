#include "kernels/cpu/ceilings.hpp"

#include <utility>

#include "kernels/core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/ceilings.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {
namespace {

template <class Real>
void multiply_add_piece(View<Real> values, Real factor, Real term, int rounds) {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr int chains = 12;  // hide the latency of two FMA units, and fit AVX2's 16 registers
  const hn::ScalableTag<Real> tag;
  const auto width = static_cast<Index>(hn::Lanes(tag));
  for (Real* next = values.data; next < values.data + values.size(); next += chains * width) {
    hn::Vec<decltype(tag)> x[chains];
#pragma GCC unroll 12
    for (int c = 0; c < chains; ++c) x[c] = hn::Load(tag, next + c * width);
    for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
      for (auto& chain : x) chain = hn::MulAdd(chain, hn::Set(tag, factor), hn::Set(tag, term));
    }
#pragma GCC unroll 12
    for (int c = 0; c < chains; ++c) hn::Store(x[c], tag, next + c * width);
  }
}

auto multiply_add_pieces() { return std::pair(&multiply_add_piece<float>, &multiply_add_piece<double>); }

}  // namespace
}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infogeo::cpu {
namespace {

HWY_EXPORT(multiply_add_pieces);

class CpuCeilingKernels final : public CeilingKernels {
 public:
  explicit CpuCeilingKernels(int threads) : threads_(threads) {}

  void multiply_add(View<float> values, float factor, float term, int rounds) override {
    spread(pieces_.first, values, factor, term, rounds);
  }
  void multiply_add(View<double> values, double factor, double term, int rounds) override {
    spread(pieces_.second, values, factor, term, rounds);
  }

 private:
  template <class Real>
  using Piece = void (*)(View<Real>, Real, Real, int);

  template <class Real>
  void spread(Piece<Real> piece, View<Real> values, Real factor, Real term, int rounds) const {
    const Index grain = granule * ceil_div(values.size() / granule + 1, Index{16} * threads_);
    parallel_for(threads_, values.size(), grain, [&](Index first, Index last, int /*thread*/) {
      piece(values.slice(first, last - first), factor, term, rounds);
    });
  }

  static std::pair<Piece<float>, Piece<double>> best_pieces() {
    return HWY_DYNAMIC_DISPATCH(multiply_add_pieces)();
  }

  int threads_;
  std::pair<Piece<float>, Piece<double>> pieces_ = best_pieces();
};

}  // namespace

std::unique_ptr<CeilingKernels> make_ceiling_kernels(int threads) {
  return std::make_unique<CpuCeilingKernels>(threads);
}

}  // namespace infogeo::cpu
#endif
