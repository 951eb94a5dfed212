#include "kernels/topic_tables.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "kernels/core/buffer.hpp"
#include "tests/kernels/backend.hpp"
#include "tests/reference/dirichlet.hpp"

namespace infogeo::test {
namespace {

using TopicTableTest = Backend;

/// Rows and topics, on both sides of a warp, a block and a thread's rows.
constexpr std::pair<Index, Index> table_shapes[] = {{0, 5}, {9, 1}, {64, 32}, {65, 33}, {130, 301}};

/// A fifth of the cells are spread from 1 to 3,000, and the others below 1. The padding is 0.
std::vector<float> uneven_mass(Index rows, Index topics) {
  std::mt19937 random(4);
  std::uniform_real_distribution<float> uniform;
  std::vector<float> mass(rows * float_row_length(topics));
  for (Index row = 0; row < rows; ++row) {
    for (Index k = 0; k < topics; ++k) {
      const float draw = uniform(random);
      mass[row * float_row_length(topics) + k] = draw < 0.2F ? std::exp(40 * draw) : draw;
    }
  }
  return mass;
}

struct TableAndTotals {
  std::vector<float> mass;
  std::vector<double> totals;
};

TableAndTotals drawn_table(Device& device, Index rows, Index topics, Index first_word, Index word_step) {
  const Buffer<float> mass(device, std::vector<float>(rows * float_row_length(topics), NAN));
  const Buffer<double> totals(device, std::vector<double>(topics, NAN));
  device.topics().open_tables()->draw({Random(7, RandomUse::initial_topics, 0), 0.3F, first_word, word_step},
                                      mass.matrix(float_row_length(topics)), totals.view());
  return {mass.to_host(), totals.to_host()};
}

TEST_P(TopicTableTest, TheStartFollowsEachWordsStream) {
  for (const auto& [rows, topics] : table_shapes) {
    const Index length = float_row_length(topics);
    const TableAndTotals found = drawn_table(device(), rows, topics, 2, 3);
    std::vector<double> totals(topics);
    for (Index row = 0; row < rows; ++row) {
      Random random(7, RandomUse::initial_topics, 2 + 3 * row);
      for (Index k = 0; k < length; ++k) {
        const double expected = k < topics ? 0.3 * (3 - std::log(random.uniform())) / 4 : 0;
        ASSERT_NEAR(found.mass[row * length + k], expected, 3e-7 * expected) << row << ", " << k;
        if (k < topics) totals[k] += found.mass[row * length + k];
      }
    }
    EXPECT_EQ(found.totals, totals);
  }
}

TEST_P(TopicTableTest, TheOwnersStartsMakeUpTheWholeOneExactly) {
  constexpr Index topics = 48;
  constexpr Index terms = 1200;
  const TableAndTotals whole = drawn_table(*open(3), terms, topics, 0, 1);
  TableAndTotals joined{std::vector<float>(terms * topics), std::vector<double>(topics)};
  for (Index owner = 0; owner < 3; ++owner) {
    const TableAndTotals part = drawn_table(device(), terms / 3, topics, owner, 3);
    for (Index row = 0; row < terms / 3; ++row)
      std::copy_n(&part.mass[row * topics], topics, &joined.mass[(3 * row + owner) * topics]);
    for (Index k = 0; k < topics; ++k) joined.totals[k] += part.totals[k];
  }
  EXPECT_TRUE(joined.mass == whole.mass);
  EXPECT_EQ(joined.totals, whole.totals);
}

TEST_P(TopicTableTest, TheEvidenceForEtaIsThatOfAPlainLoop) {
  const std::unique_ptr<Device> threaded = open(3);
  for (const auto& [rows, topics] : table_shapes) {
    const Index length = float_row_length(topics);
    const std::vector<float> mass = uneven_mass(rows, topics);
    std::vector<float> eta(rows);
    for (Index row = 0; row < rows; ++row) eta[row] = std::pow(10.0F, static_cast<float>(row % 6 - 5));
    const auto weigh = [&](Device& on, Index count) {
      const Buffer<float> sent(on, mass);
      const Buffer<float> sent_eta(on, eta);
      const Buffer<double> uses(on, std::vector<double>(eta.size(), NAN));
      const Buffer<std::int64_t> totals(on, std::vector<std::int64_t>(count, -7));
      on.topics().open_tables()->weigh_evidence(sent.matrix(length), {0.75, 0.5}, sent_eta.view(),
                                                {uses.view(), totals.view()});
      return std::pair(uses.to_host(), totals.to_host());
    };
    const auto found = weigh(device(), topics);
    EXPECT_EQ(weigh(*threaded, topics), found);

    std::vector<std::int64_t> totals(topics);
    for (Index row = 0; row < rows; ++row) {
      double uses = 0;
      for (Index k = 0; k < topics; ++k) {
        const double count = 0.5 * (mass[row * length + k] - 0.75);
        if (count <= 0.1) continue;
        uses += eta[row] * (reference::digamma(eta[row] + count) - reference::digamma(eta[row]));
        totals[k] += std::llrint(65536 * count);
      }
      ASSERT_NEAR(found.first[row], uses, 5e-6 * uses) << topics << " topics, row " << row;
    }
    EXPECT_EQ(found.second, totals);
  }
}

TEST_P(TopicTableTest, CellsAboveTheirLimitsAreListedInOrder) {
  const std::unique_ptr<TableKernels> kernels = device().topics().open_tables();
  for (const auto& [rows, topics] : table_shapes) {
    const Index length = float_row_length(topics);
    const std::vector<float> mass = uneven_mass(rows, topics);
    std::vector<float> limits(std::max<Index>(topics - 1, 1));
    for (Index k = 0; k < std::ssize(limits); ++k) limits[k] = 0.4F * static_cast<float>(k % 4);
    if (rows > 0) limits[0] = mass[0];  // equal is not above
    std::vector<std::pair<Index, float>> expected;
    std::vector<Index> firsts;
    std::vector<Index> sizes;
    for (Index row = 0; row < rows; ++row) {
      firsts.push_back(std::ssize(expected));
      for (Index k = 0; k < std::ssize(limits); ++k) {
        if (mass[row * length + k] > limits[k]) expected.emplace_back(k, mass[row * length + k]);
      }
      sizes.push_back(std::ssize(expected) - firsts.back());
    }

    const Buffer<float> sent(device(), mass);
    const Buffer<float> sent_limits(device(), limits);
    const Buffer<Index> sent_firsts(device(), firsts);
    const Buffer<Index> found_sizes(device(), std::vector<Index>(rows, -7));
    const Buffer<SparseCell> cells(device(), std::ssize(expected));
    kernels->count_above(sent.matrix(length), sent_limits.view(), found_sizes.view());
    ASSERT_EQ(found_sizes.to_host(), sizes);
    kernels->list_above(sent.matrix(length), sent_limits.view(), sent_firsts.view(), cells.view().data);
    std::vector<std::pair<Index, float>> found;
    for (const SparseCell cell : cells.to_host()) found.emplace_back(cell.column, cell.value);
    EXPECT_EQ(found, expected);
  }
}

TEST_P(TopicTableTest, RegroupingMergesReordersAndRetires) {
  const std::unique_ptr<Device> threaded = open(3);
  for (const auto& [rows, topics] : {std::pair<Index, Index>(0, 7), {33, 7}, {130, 301}, {2, 12288}}) {
    const Index length = float_row_length(topics);
    const std::vector<float> mass = uneven_mass(rows, topics);
    // The topics from 4 on are reversed. The first of them takes in 0 and 2, the second 1, and 3 is retired.
    const auto last = static_cast<std::int32_t>(topics - 1);
    std::vector<std::int32_t> members{last, 0, 2, last - 1, 1};
    std::vector<std::int32_t> offsets{0, 3, 5};
    for (std::int32_t k = last - 2; k >= 4; --k) {
      members.push_back(k);
      offsets.push_back(offsets.back() + 1);
    }
    const auto regroup = [&](Device& on, Index count) -> TableAndTotals {
      const Buffer<float> sent(on, mass);
      const Buffer<std::int32_t> sent_offsets(on, offsets);
      const Buffer<std::int32_t> sent_members(on, members);
      const Buffer<double> totals(on, std::vector<double>(count, NAN));
      on.topics().open_tables()->regroup({sent_offsets.view(), sent_members.view(), 0.375F, 0.25F, 0x1p32},
                                         sent.matrix(length), totals.view());
      return {sent.to_host(), totals.to_host()};
    };
    const TableAndTotals found = regroup(device(), topics);
    EXPECT_EQ(regroup(*threaded, topics).totals, found.totals);

    std::vector<double> totals(length);
    for (Index row = 0; row < rows; ++row) {
      const float* before = &mass[row * length];
      const auto gift = [&](Index k) { return std::max(0.375 * before[k] - 0.25, 0.0); };
      std::vector<double> expected(length);
      for (Index k = 0; k < topics - 4; ++k) expected[k] = 0.375 * before[last - k];
      expected[0] += gift(0) + gift(2);
      expected[1] += gift(1);
      for (Index k = 0; k < length; ++k) {
        ASSERT_NEAR(found.mass[row * length + k], expected[k], 1e-6 * expected[k]) << row << ", " << k;
        totals[k] += std::rint(found.mass[row * length + k] * 0x1p20) * 0x1p-20;
      }
    }
    for (Index k = 0; k < topics; ++k) ASSERT_EQ(found.totals[k], totals[k]) << k;
  }
}

INSTANTIATE_TEST_SUITE_P(On, TopicTableTest, testing::ValuesIn(Backend::all()), Backend::name);

}  // namespace
}  // namespace infogeo::test
