// The emulator rounds as badly as a GPU may, and no worse.

#include "tests/emulator/tests/fixture.hpp"

namespace infogeo::emulator::test {
namespace {

/// The largest error of `approximate` between 0.5 and 2, in units of `allowed(x, exact value)`.
template <class Approximate, class Exact, class Allowed>
double worst_share(const Approximate& approximate, const Exact& exact, const Allowed& allowed) {
  double worst = 0;
  for (int step = 0; step < 1500; ++step) {
    const float x = 0.5F + static_cast<float>(step) / 1000;
    const auto rounded = static_cast<float>(exact(x));
    worst = std::max<double>(worst, std::abs(approximate(x) - rounded) / allowed(x, rounded));
  }
  return worst;
}

std::vector<double> worst_shares() {
  const auto ulp = [](float value) { return std::nextafter(value, INFINITY) - value; };
  const auto two_ulps = [=](float /*x*/, float value) { return 2 * ulp(value); };
  return {
      worst_share([](float x) { return __expf(x); }, [](double x) { return std::exp(x); },
                  [=](float x, float value) { return (2 + std::floor(1.173F * x)) * ulp(value); }),
      worst_share([](float x) { return __logf(x); }, [](double x) { return std::log(x); },
                  [=](float /*x*/, float value) { return std::exp2(-21.41) + ulp(std::abs(value)); }),
      worst_share([](float x) { return __fdividef(0.9F, x); }, [](double x) { return 0.9F / x; }, two_ulps),
      worst_share([](float x) { return rsqrtf(x / 8); }, [](double x) { return 1 / std::sqrt(x / 8); },
                  two_ulps)};
}

TEST_F(Emulator, IntrinsicsErrByTheirDocumentedBounds) {
  EXPECT_THAT(worst_shares(), Each(testing::AllOf(testing::Gt(0.8), testing::Le(1))));
  settings().intrinsics = Intrinsics::exact;
  EXPECT_THAT(worst_shares(), Each(0));
}

TEST_F(Emulator, MultiplyAddsAreFused) {
#if !defined(__FP_FAST_FMAF) || !defined(INFOGEO_EMULATOR_DETECTS_RACES)
  GTEST_SKIP() << "only an optimised build on a CPU with the instruction fuses";
#endif
  const volatile float x = 1 + 0x1p-12F;
  EXPECT_EQ(x * x - 1, 0x1p-11F + 0x1p-24F);
}

}  // namespace
}  // namespace infogeo::emulator::test
