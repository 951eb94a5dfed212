// What the start, scoring and reviews move between the host and a GPU, counted by the emulator.

#include <cstdlib>

#include "engine/topics/generate.hpp"
#include "engine/topics/hdp.hpp"
#include "engine/topics/inference.hpp"
#include "engine/topics/lda.hpp"
#include "engine/topics/topic_job.hpp"

#include "tests/emulator/control.hpp"
#include "tests/support/scratch.hpp"

namespace infogeo::test {
namespace {

/// Each test runs on the CPU and then on the GPU, whose transfers are left in `spent`.
class GpuTransfers : public InScratchFolder {
 protected:
  static constexpr Index terms = 630;
  static constexpr Index count = 64;  // of topics

  GpuTransfers() {
    setenv("INFOGEO_CUDA_MODULE", INFOGEO_TEST_MODULES "/libinfogeo_cuda_emulated.so", 1);
    ageing.advance(1, 100);
  }

  /// `work(runtime, table)` returns numbers on which the two must agree. Each word of the table is in one
  /// topic, but the last topic is a smaller copy of the first.
  void compare_devices(double tolerance, const auto& work) {
    std::vector<std::vector<double>> results;
    for (const DeviceChoice device : {DeviceChoice::cpu, DeviceChoice::cuda}) {
      Runtime runtime(ranks, {device, 1, 0, true});
      topics::TopicTable table(runtime.device(), {terms}, count, 0.01);
      table.load([](Range words, std::vector<float>& rows) {
        std::ranges::fill(rows, 0.0F);
        for (Index v = words.first; v < words.last; ++v) {
          float* row = &rows[(v - words.first) * count];
          row[v % (count - 1)] = static_cast<float>(100 + v);
          row[count - 1] = row[0] / 2;
        }
      });
      results.push_back(work(runtime, table));
    }
    EXPECT_THAT(results[1], testing::Pointwise(testing::DoubleNear(tolerance), results[0]));
  }

  void count_transfers(const auto& call) {
    emulator::reset_counters();
    call();
    spent = emulator::counters();
  }

  /// Of 5 words each.
  static DocumentSet short_documents(int documents, int first_word) {
    DocumentSet set;
    for (int d = 0; d < documents; ++d) {
      for (int i = 0; i < 5; ++i) set.add_entry(first_word + 7 * d + i, 1 + i);
      set.end_document();
    }
    return set;
  }

  Ranks ranks;
  topics::Ageing ageing{{100, terms, 1000, 10000}, {}, count, true};
  emulator::Counters spent;
};

TEST_F(GpuTransfers, ScoringReturnsANumberForEachDocument) {
  compare_devices(1e-3, [&](Runtime& runtime, const topics::TopicTable& table) {
    const Buffer<float> alpha(runtime.device(), std::vector<float>(count, 0.1F));
    topics::Inferrer inferrer(table, runtime, topics::DocumentMethod::collapsed(2, alpha.view()));
    std::vector<double> scores;
    count_transfers(
        [&] { scores = inferrer.log_likelihoods(short_documents(20, 0), short_documents(20, 315)); });
    return scores;
  });
  EXPECT_EQ(spent.bytes_from_device, 8 * 20);
  EXPECT_LE(spent.bytes_to_device, 2 * (12 * 100 + 8 * 21));  // each half's entries, words and offsets
}

TEST_F(GpuTransfers, InferenceReturnsTheProportionsAlone) {
  compare_devices(1e-5, [&](Runtime& runtime, const topics::TopicTable& table) {
    const Buffer<float> alpha(runtime.device(), std::vector<float>(count, 0.1F));
    topics::Inferrer inferrer(table, runtime, topics::DocumentMethod::collapsed(2, alpha.view()));
    std::vector<float> theta;
    count_transfers([&] { theta = inferrer.proportions(short_documents(20, 0)); });
    return std::vector<double>(theta.begin(), theta.end());
  });
  EXPECT_EQ(spent.bytes_from_device, 4 * 20 * count);
  EXPECT_LE(spent.bytes_to_device, 12 * 100 + 8 * 21);
}

TEST_F(GpuTransfers, ARandomStartSendsAlphaAlone) {
  Runtime runtime(ranks, {DeviceChoice::cuda, 1, 0, true});
  topics::generate_corpus({{"c.h5"}, 20, terms, 12, 2}, runtime);
  const CorpusFile corpus("c.h5");
  topics::TrainSettings settings;
  settings.topics = count;
  settings.alpha = settings.eta = 0.01;
  settings.svi = {16, 3};
  topics::LdaModel model({.alpha = 0.01, .eta = 0.01}, runtime);
  topics::TopicJob job(settings, model, corpus, runtime);
  count_transfers([&] { job.start(); });
  EXPECT_EQ(spent.bytes_from_device, 0);
  EXPECT_EQ(spent.bytes_to_device, 4 * count);
}

TEST_F(GpuTransfers, AReviewOfEtaMovesANumberForEachWordAndTopic) {
  compare_devices(1e-7, [&](Runtime& runtime, topics::TopicTable& table) {
    topics::LdaModel model({.alpha = 0.01, .eta = 0.01, .learns_eta = true}, runtime);
    model.start(table, 100);
    count_transfers([&] { model.review(table, ageing); });
    std::vector<float> memory;
    const std::vector<float> eta = table.snapshot(memory).word_eta;
    EXPECT_GT(eta[0], 1.5 * eta[1]);  // it is in two topics
    return std::vector<double>(eta.begin(), eta.end());
  });
  EXPECT_EQ(spent.bytes_from_device, 2 * 8 * (terms + count));  // two passes
  EXPECT_EQ(spent.bytes_to_device, 3 * 4 * terms);              // eta for each, and the result
}

TEST_F(GpuTransfers, AReviewOfAnHdpReadsOnlyTheCellsWithCounts) {
  compare_devices(0, [&](Runtime& runtime, topics::TopicTable& table) {
    topics::HdpModel model({.topics = count, .alpha = 1, .eta = 0.01}, runtime);
    model.start(table, 100);
    count_transfers([&] { model.review(table, ageing); });
    std::vector<float> memory;
    const std::vector<double> totals = table.snapshot(memory).totals;
    EXPECT_EQ(table.view().size(), count - 1);
    EXPECT_EQ(totals.front(), 1.5 * (10 * 100 + 45 * 63));  // words 0, 63, ... 567, and the copy
    EXPECT_EQ(totals.back(), 0);
    return totals;
  });
  // Each row's size, the cells, and the totals before and after.
  EXPECT_EQ(spent.bytes_from_device, 8 * terms + 8 * (terms + 10) + 16 * count);
  EXPECT_LE(spent.bytes_to_device, 8 * terms + 28 * count);
}

}  // namespace
}  // namespace infogeo::test
