#include <Random123/philox.h>

#include <algorithm>
#include <atomic>
#include <boost/math/special_functions/digamma.hpp>
#include <numeric>

#include "kernels/core/buffer.hpp"
#include "kernels/core/digamma.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/core/random.hpp"
#include "tests/kernels/backend.hpp"

namespace infogeo::test {
namespace {

TEST(ExpDigamma, MatchesBoostOverThirtyDecades) {
  for (int step = -1500; step <= 1500; ++step) {
    const auto x = static_cast<float>(std::pow(10.0, step / 100.0));
    const ExpDigamma parts = exp_digamma(x);
    const double expected = boost::math::digamma(static_cast<double>(x));
    ASSERT_NEAR(std::log(static_cast<double>(parts.factor)) - parts.decay, expected, 4e-7 * (1 + parts.decay))
        << x;
  }
}

TEST(Random, DependsOnEveryPartOfItsKeyAndNothingElse) {
  const auto first = [](Random random) { return random.bits(); };
  std::vector<std::uint32_t> draws = {
      first({0, RandomUse::block_order, 0}),           first({1, RandomUse::block_order, 0}),
      first({1ULL << 32U, RandomUse::block_order, 0}), first({0, RandomUse::stripe_order, 0}),
      first({0, RandomUse::block_order, 1}),           first({0, RandomUse::block_order, 1ULL << 32U}),
      first({0, RandomUse::block_order, 0, 1})};
  EXPECT_EQ(draws[0], first({0, RandomUse::block_order, 0}));
  std::ranges::sort(draws);
  EXPECT_EQ(std::ranges::adjacent_find(draws), draws.end());
}

TEST(Random, IsThePhiloxOfRandom123) {
  for (std::uint32_t i = 0; i < 100; ++i) {
    const auto key = r123::Philox4x32()({{3, i, 0, 0}}, {{i * 40503, i * 2654435761U}});
    Random ours(std::uint64_t{i * 2654435761U} << 32U | i * 40503, RandomUse::block_order,
                (std::uint64_t{i} << 32U) + 7, i);
    for (std::uint32_t place = 0; place < 3; ++place) {
      for (const std::uint32_t bits : r123::Philox4x32()({{place, 0, 7, i}}, {{key[0], key[1]}}))
        EXPECT_EQ(ours.bits(), bits);
    }
  }
}

TEST(Random, ShufflesUniformly) {
  std::vector<int> times_first(5);
  for (int trial = 0; trial < 10000; ++trial) {
    std::vector<int> items = {0, 1, 2, 3, 4};
    shuffle(items, Random(0, RandomUse::block_order, trial));
    ++times_first[items[0]];
  }
  for (const int times : times_first) EXPECT_NEAR(times, 2000, 160);  // four standard deviations
}

TEST(ParallelFor, CoversEachItemOnceAndPassesExceptionsOn) {
  std::vector<std::atomic<int>> visits(1001);
  parallel_for(3, 1001, 10, [&](Index first, Index last, int /*thread*/) {
    for (Index i = first; i < last; ++i) ++visits[i];
  });
  EXPECT_EQ(std::count(visits.begin(), visits.end(), 1), 1001);
  const auto fail_once = [](Index first, Index /*last*/, int /*thread*/) {
    if (first == 50) throw InputError("item 50");
  };
  EXPECT_THROW(parallel_for(3, 100, 1, fail_once), InputError);
}

}  // namespace
}  // namespace infogeo::test
