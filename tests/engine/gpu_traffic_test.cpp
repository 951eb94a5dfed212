// What the E-step reads from a GPU's global memory, counted by the emulator.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <map>
#include <random>

#include "kernels/cuda_module.hpp"
#include "tests/emulator/control.hpp"
#include "tests/kernels/topic_problem.hpp"

namespace infogeo::test {
namespace {

constexpr Index planted_topics = 1000;
constexpr Index planted_terms = 100003;  // a prime, so that every stride visits all words

struct PlantedBatch {
  std::vector<Bag> documents;
  TopicProblem problem;
};

/// Each topic has Zipf's law over an order of its own, and a document draws its topics from Polya's urn. The
/// problem has a row for each word that occurs, and a last one for the mass of all others.
PlantedBatch planted_batch(int documents, std::size_t tokens, std::size_t concentration) {
  std::mt19937 random(1);
  std::vector<double> odds(planted_terms);
  for (Index rank = 0; rank < planted_terms; ++rank) odds[rank] = 1 / static_cast<double>(rank + 1);
  std::discrete_distribution<Index> ranks(odds.begin(), odds.end());
  std::vector<std::pair<Index, Index>> orders(planted_topics);
  for (auto& [start, stride] : orders) {
    start = static_cast<Index>(random() % planted_terms);
    stride = static_cast<Index>(1 + random() % (planted_terms - 1));
  }
  const auto word_of = [&](Index k, Index rank) {
    return (orders[k].first + rank * orders[k].second) % planted_terms;
  };

  std::vector<Bag> bags;
  std::vector<std::int32_t> rows(planted_terms, -1);
  std::int32_t used = 0;
  for (int d = 0; d < documents; ++d) {
    std::vector<Index> urn;
    std::map<std::int32_t, std::int32_t> counts;
    while (urn.size() < tokens) {
      const std::size_t ball = random() % (urn.size() + concentration);
      const Index k = ball < urn.size() ? urn[ball] : static_cast<Index>(random() % planted_topics);
      urn.push_back(k);
      std::int32_t& row = rows[word_of(k, ranks(random))];
      if (row < 0) row = used++;
      ++counts[row];
    }
    bags.emplace_back(counts.begin(), counts.end());
  }

  TopicProblem problem(planted_topics, used + 1, 1.0 / planted_topics);
  for (Index k = 0; k < planted_topics; ++k) {
    std::ranges::fill(problem.mass[k], 0);
    for (Index rank = 0; rank < planted_terms; ++rank) {
      const std::int32_t row = rows[word_of(k, rank)];
      problem.mass[k][row >= 0 ? row : used] += 1e6 * odds[rank];
    }
  }
  // Training's defaults.
  problem.iterations = 100;
  problem.tolerance_per_token = 0.002F;
  problem.negligible_theta = 1e-3F;
  return {bags, problem};
}

TEST(GpuTraffic, ATypicalDocumentReadsItsRowsAtMostFourTimes) {
  if (!INFOGEO_EMULATOR_COUNTS_LOADS) GTEST_SKIP() << "only GCC without sanitizers reports loads";
  setenv("INFOGEO_CUDA_MODULE", INFOGEO_TEST_MODULES "/libinfogeo_cuda_emulated.so", 1);
  const std::unique_ptr<Device> device = open_first_gpu();
  const auto [documents, problem] = planted_batch(6, 420, 10);
  double row_bytes = 0;
  for (const Bag& document : documents) row_bytes += 4.0 * planted_topics * std::ssize(document);
  ProblemOnDevice on_device(*device, problem);

  // The documents must be no easier than real ones, which end with dozens of topics.
  Index live = 0;
  for (const reference::Vector& gamma : on_device.gamma(documents))
    live += std::ranges::count_if(gamma, [](double value) { return value > 0.01; });
  EXPECT_GE(live, 40 * std::ssize(documents));

  emulator::reset_counters();
  emulator::settings().counts_loads = true;
  on_device.counts(documents, 0x1p30F);
  emulator::settings().counts_loads = false;
  const double requested = static_cast<double>(emulator::counters().bytes_loaded) / row_bytes;
  const double in_sectors = static_cast<double>(emulator::counters().sector_bytes_loaded) / row_bytes;
  std::cout << "Rows read " << requested << " times, or " << in_sectors << " in whole sectors\n";
  EXPECT_GT(requested, 1);
  EXPECT_LE(requested, 4);
  EXPECT_GT(in_sectors, 1);
  EXPECT_LE(in_sectors, 4);
}

}  // namespace
}  // namespace infogeo::test
