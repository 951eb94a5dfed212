#include "engine/svi/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "drivers/commands/topics/options.hpp"
#include "engine/svi/striped_order.hpp"
#include "tests/support/scratch.hpp"

namespace infogeo::test {
namespace {

std::vector<Index> epoch_of(StripedOrder& order, Index items, Index epoch) {
  std::vector<Index> visited(items);
  for (Index position = 0; position < items; ++position) visited[position] = order.at(epoch, position).item;
  return visited;
}

TEST(Schedule, CutsAnEpochIntoEvenBatches) {
  const Schedule schedule({4, 2, 0.5, 3}, 9);
  EXPECT_EQ(schedule.last_step(), 6);
  for (Index step = 0; step < 6; ++step) {
    EXPECT_EQ(schedule.minibatch(step).epoch, step / 3);
    EXPECT_EQ(schedule.minibatch(step).positions.first, step % 3 * 3);
    EXPECT_EQ(schedule.items_in(step + 1), 3 * (step + 1));
  }
  EXPECT_DOUBLE_EQ(schedule.step_size(0), 0.5);  // (3 + 1)^-0.5
}

TEST(Schedule, AddressesMoreThanTwoToThe32Items) {
  const Index items = 10'000'000'019;
  const Schedule schedule({5, 1}, items);
  EXPECT_EQ(schedule.minibatch(schedule.last_step() - 1).positions.last, items);
}

TEST(StripedOrder, EachEpochIsANewPermutation) {
  for (const Index items : {1, 2, 7, 64, 4097, 50001}) {
    StripedOrder order(items, 5, 3);
    std::vector<Index> all(items);
    std::iota(all.begin(), all.end(), 0);
    std::vector<Index> first = epoch_of(order, items, 0);
    std::vector<Index> second = epoch_of(order, items, 1);
    EXPECT_TRUE(first != second || items <= 2);
    std::ranges::sort(first);
    std::ranges::sort(second);
    EXPECT_TRUE(first == all && second == all) << items;
  }
}

TEST(StripedOrder, CanBeEnteredAnywhere) {
  const Index items = 30000;
  StripedOrder sequential(items, 4, 9);
  const std::vector<Index> expected = epoch_of(sequential, items, 5);
  StripedOrder jumping(items, 4, 9);
  for (Index position = items - 1; position >= 0; position -= 512) {
    const StripedOrder::Place place = jumping.at(5, position);
    EXPECT_EQ(place.item, expected[position]);
    EXPECT_TRUE(place.block.contains(place.item) && place.block.size() <= 4);
  }
}

TEST(StripedOrder, ASmallBatchOfASortedFileMeetsMostOfItsClasses) {
  const Index items = 100000;
  StripedOrder order(items, 64, 0);
  for (Index first = 0; first < 5000; first += 100) {
    std::set<Index> classes;
    for (Index position = first; position < first + 100; ++position)
      classes.insert(order.at(0, position).item / 5000);
    EXPECT_GE(classes.size(), 18U);  // of 20
  }
}

TEST(Settings, DurationsNeedAUnit) {
  EXPECT_EQ(parse_duration("90s"), 90);
  EXPECT_EQ(parse_duration("1.5m"), 90);
  EXPECT_EQ(parse_duration("4h"), 14400);
  EXPECT_EQ(parse_duration("01:02:03"), 3723);
  EXPECT_EQ(parse_duration("2-00:00:01"), 172801);
  for (const char* bad : {"90", "", "s", "-1s", "infs", "10:00", "1:61:00", "1:2:3:4", "10 m"}) {
    EXPECT_EQ(parse_duration(bad), std::nullopt) << bad;
  }
}

TEST(Settings, OneDeclarationParsesRecordsAndCompares) {
  SviSettings svi;
  SettingList list;
  list.include(svi);
  list.adopt({{"batch", "1e3"}, {"epochs", Index{2}}});
  Attributes stored = list.recorded();
  EXPECT_EQ(stored, (Attributes{{"batch", Index{1000}}, {"epochs", Index{2}}, {"kappa", 0.9}, {"tau", 1.0}}));
  stored["epochs"] = Index{1};
  EXPECT_EQ(input_error([&] { list.require_same(stored, "m.h5"); }), "no error");
  stored["kappa"] = 0.5;
  EXPECT_THAT(input_error([&] { list.require_same(stored, "m.h5"); }),
              testing::HasSubstr("--kappa was 0.5 and is now 0.9"));
  for (const char* bad : {"nan", "1.5", "0,5", ""}) {
    EXPECT_THAT(input_error([&] { list.adopt({{"kappa", bad}}); }),
                testing::HasSubstr("--kappa must be a number from 0 to 1"));
  }
}

}  // namespace
}  // namespace infogeo::test
