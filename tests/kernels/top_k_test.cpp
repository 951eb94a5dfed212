// The top-k kernel, through the tiled search that drives it, against a sort.

#include <gmock/gmock.h>

#include <random>

#include "engine/neighbours/exact_search.hpp"
#include "engine/neighbours/vote.hpp"
#include "tests/kernels/backend.hpp"

namespace infogeo::test {
namespace {

constexpr Index top_k_queries = 37;

/// Distances with many ties, and some that are infinite or NaN. The first query's fall, so that each enters.
template <class Real>
std::vector<Real> tied_distances(Index candidates) {
  std::mt19937 random(1);
  std::vector<Real> distances(top_k_queries * candidates);
  for (Real& distance : distances) {
    distance = static_cast<Real>(random() % 40) - 10;
    if (random() % 9 == 0) distance = random() % 2 == 0 ? INFINITY : NAN;
  }
  for (Index j = 0; j < candidates; ++j) distances[j] = static_cast<Real>(candidates - j);
  return distances;
}

template <class Real>
std::vector<Neighbour<Real>> nearest_by_sorting(const std::vector<Real>& distances,
                                                const std::vector<Status>& statuses, Index k) {
  const Index candidates = std::ssize(statuses);
  std::vector<Neighbour<Real>> nearest;
  for (Index query = 0; query < top_k_queries; ++query) {
    std::vector<Neighbour<Real>> row;
    for (Index j = 0; j < candidates; ++j) {
      const Real distance = distances[query * candidates + j];
      if (statuses[j] == Status::fine && std::isfinite(distance)) row.push_back({distance, j});
    }
    std::ranges::sort(row);  // by distance, and then by index
    row.resize(k);
    nearest.insert(nearest.end(), row.begin(), row.end());
  }
  return nearest;
}

class TopKTest : public Backend {
 protected:
  template <class Real>
  void compare_with_sort(Index candidates, bool some_are_bad) {
    const std::vector<Real> distances = tied_distances<Real>(candidates);
    std::vector<Status> statuses(candidates, Status::fine);
    for (Index j = 2; some_are_bad && j < candidates; j += 5) statuses[j] = Status::out_of_range;
    const Buffer<Real> table(device(), distances);
    const Buffer<Status> statuses_there(device(), statuses);
    const auto fill = [&](Range columns, Real* tile) {
      const Rows<const Real> from{table.view().data + columns.first, candidates};
      device().matrices<Real>().for_each_cell(
          top_k_queries, Gather<Real>{from, nullptr, {tile, columns.size()}, columns.size()});
    };
    ExactSearch<Real> search(device());
    for (const Index width : {7, 1000}) {
      const auto blocks = [&](const auto& visit) {
        for (Index part = 0; part < 3; ++part) {
          const Range range = Range{0, candidates}.piece(part, 3);
          visit({range, width, fill, some_are_bad ? statuses_there.view().data + range.first : nullptr});
        }
      };
      for (const Index k : {1, 2, 7, 64, 150}) {
        EXPECT_TRUE(search.nearest(top_k_queries, candidates, k, blocks).numbered_from(0) ==
                    nearest_by_sorting(distances, statuses, k))
            << k << " of " << candidates << " in tiles of " << width;
      }
    }
  }
};

TEST_P(TopKTest, AgreesWithASortHoweverTheCandidatesAreTiled) {
  for (const Index candidates : {0, 1, 130}) {
    compare_with_sort<float>(candidates, true);
    compare_with_sort<double>(candidates, false);
  }
}

INSTANTIATE_TEST_SUITE_P(On, TopKTest, testing::ValuesIn(Backend::all()), Backend::name);

TEST(NeighboursOfRanks, MergeByDistanceAndThenByIndex) {
  const std::vector<Neighbour<float>> by_rank = {{1, 0}, {3, 1}, {5, 2}, {}, {1, 7}, {2, 8}, {}, {}};
  EXPECT_TRUE((merge_neighbours(by_rank, 2, 2) == std::vector<Neighbour<float>>{{1, 0}, {1, 7}, {5, 2}, {}}));
}

TEST(NeighboursVote, ATieGoesToTheClassThatSortsFirst) {
  const std::vector<std::int32_t> class_of = {2, 2, 1, 1, 0};
  std::vector<std::int32_t> votes;
  const auto winner = [&](const std::vector<std::int64_t>& voters) {
    return count_votes(voters, class_of, votes);
  };
  EXPECT_EQ(winner({0, 1, 2, 3, 4}), 1);
  EXPECT_EQ(winner({4, 0, -1, 1}), 2);
  EXPECT_EQ(winner({-1, -1}), -1);
}

}  // namespace
}  // namespace infogeo::test
