// The benchmark's sums and verdicts. No test here depends on how fast the machine is.

#include "tests/support/training.hpp"

namespace infogeo::test {
namespace {

using nlohmann::json;
using testing::ContainsRegex;
using testing::HasSubstr;

class Bench : public Training {
 protected:
  const std::string bench =
      " infogeo bench --workload lda --device cpu --threads 1 --rounds 3 --steps 4 --batch 200 --topics 16 ";

  /// Writes old.json as if the job and its ranks had been that many times as fast.
  static void write_baseline(json report, double job, double ranks) {
    json& lda = report["workloads"]["lda"];
    lda["items_per_second"] = job * lda["items_per_second"].get<double>();
    lda["own_speed_over_ranks"]["median"] = ranks * lda["own_speed_over_ranks"]["median"].get<double>();
    write_file("old.json", report.dump());
  }
};

TEST_F(Bench, TheFiguresAddUp) {
  // With one topic and one word, a document is one entry and takes one iteration.
  const json report = succeed("mpi 2" + bench + "--terms 1 --length 5 --topics 1 -o saved.json");
  EXPECT_EQ(json::parse(read_file("saved.json")), report);
  EXPECT_EQ(report["ranks"], 2);
  EXPECT_GT(report["all_reduce"]["bytes_per_second"], 0);
  const json& lda = report["workloads"]["lda"];
  const double seconds = lda["seconds"];
  const auto total = [&](const json& part, const char* rate) {
    return std::lround(part[rate].get<double>() * seconds);
  };
  EXPECT_EQ(total(lda, "items_per_second"), 4 * 200);
  EXPECT_EQ(total(lda, "flops_per_second"), 4 * (200 * 4 + 2 * 5));
  EXPECT_EQ(total(lda, "bytes_per_second"), 4 * (200 * 24 + 2 * 36));
  EXPECT_EQ(lda["reduced_bytes_per_step"], 8 * (8 + 8));
  EXPECT_EQ(lda["items_per_second"], lda["items_per_second_over_rounds"]["median"]);
  EXPECT_LE(lda["items_per_second_over_rounds"]["least"], lda["items_per_second"]);

  double longest = 0;
  for (int rank = 0; rank < 2; ++rank) {
    const json& mine = lda["by_rank"][rank];
    EXPECT_EQ(total(mine, "items_per_second"), 4 * 100);
    const double ceiling = report["by_rank"][rank]["ceilings"]["f32_flops_per_second"];
    EXPECT_DOUBLE_EQ(mine["flops_share_of_ceiling"].get<double>() * ceiling,
                     mine["flops_per_second"].get<double>());
    double phases = 0;
    for (const char* phase : {"compute_seconds", "update_seconds", "all_reduce_seconds", "input_seconds"}) {
      EXPECT_GT(mine[phase], 0);
      phases += mine[phase].get<double>();
    }
    longest = std::max(longest, phases);
  }
  EXPECT_NEAR(longest, seconds, 1e-9);
}

TEST_F(Bench, ShardedTopicsCountWhatTravels) {
  const json lda =
      succeed("INFOGEO_REPLICATED_CELLS=0" + bench + "--terms 1 --length 5 --topics 1")["workloads"]["lda"];
  EXPECT_EQ(lda["scattered_bytes_per_step"], 4 * (16 + 1) + 16 * 200);  // a padded row, and each posting
  EXPECT_EQ(lda["broadcast_bytes_per_step"], 8 * 200);
}

TEST_F(Bench, AsTrainedLearnsItsPriorsOnSkewedDocumentsFromFormedTopics) {
  const json plain = succeed(bench + "--terms 300 -o plain.json")["workloads"]["lda"];
  const json trained = succeed("mpi 2" + bench + "--terms 300 --as-trained")["workloads"]["lda"];
  EXPECT_EQ(trained["problem"]["as_trained"], true);
  EXPECT_NE(trained["problem"]["tokens"], plain["problem"]["tokens"]);
  EXPECT_EQ(trained["reduced_bytes_per_step"], 8 * (300 * 16 + 24));  // with the statistics of alpha
  const auto flops = [](const json& lda) {
    return lda["flops_per_second"].get<double>() * lda["seconds"].get<double>();
  };
  EXPECT_LT(flops(trained), flops(plain) / 2);
}

TEST_F(Bench, MatricesAreCountedAgainstTheirPrecisionsCeiling) {
  const json report = succeed(
      "mpi 2 infogeo bench --workload spd --size 3 --device cpu --threads 1 --rounds 3 --steps 4 --batch "
      "200");
  const json& spd = report["workloads"]["spd"];
  const double seconds = spd["seconds"];
  EXPECT_EQ(std::lround(spd["items_per_second"].get<double>() * seconds), 4 * 200);
  EXPECT_EQ(std::lround(spd["bytes_per_second"].get<double>() * seconds), 4 * 200 * 2 * 9 * 8);
  const double ceiling = report["by_rank"][0]["ceilings"]["f64_flops_per_second"];
  EXPECT_DOUBLE_EQ(spd["by_rank"][0]["flops_share_of_ceiling"].get<double>() * ceiling,
                   spd["by_rank"][0]["flops_per_second"].get<double>());
}

TEST_F(Bench, ItTimesAUsersCorpusAndPrintsATable) {
  const Outcome outcome = run(bench + "--corpus c.h5 --resident no");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out,
              ContainsRegex("f32 GFLOP/s.*documents 1203.*documents/s.*compute +update +all-reduce +input"));
  EXPECT_THAT(run("mpi 2" + bench + "--batch 1 --steps 1").err, HasSubstr("1 of the 2 ranks had no work"));
  expect_refusal(bench + "--resident no", {"--corpus"});
  expect_refusal(bench + "--corpus c.h5 --terms 5", {"--terms"});
  expect_refusal(bench + "--batch 2000000000", {"--batch"});
}

TEST_F(Bench, ABaselineFailsARegressionAndASlowRank) {
  const json report = succeed("mpi 2" + bench);
  const std::string again = "mpi 2" + bench + "--baseline old.json";
  write_baseline(report, 1e-6, 1e-6);
  EXPECT_EQ(succeed(again)["shortfalls"], json::array());

  write_baseline(report, 1e6, 1e-6);
  const Outcome regressed = run(again + " --json");
  EXPECT_EQ(regressed.status, 1);
  EXPECT_EQ(json::parse(regressed.out)["shortfalls"], json({"lda is 100% slower"}));

  write_baseline(report, 1e-6, 1e6);
  const Outcome slow = run(again);
  EXPECT_EQ(slow.status, 1);
  EXPECT_THAT(slow.err, ContainsRegex("rank 1, cpu .*: lda is 100% slower than old.json"));
}

TEST_F(Bench, ABaselineThatCannotBeComparedIsRefused) {
  json report = succeed(bench);
  const std::string again = bench + "--baseline old.json";
  expect_refusal(again, {"old.json", "No such file"});
  write_baseline(report, 1e-6, 1e-6);
  write_file("old.json", "\xEF\xBB\xBF" + read_file("old.json") + "\r\n");
  succeed(again);
  expect_refusal("mpi 2" + again, {"ranks was 1 and is now 2"});
  expect_refusal(again + " --corpus c.h5 --resident no", {R"(shard was "host" and is now "file")"});
  expect_refusal(again + " --topics 17", {"topics was 16 and is now 17"});
  expect_refusal(again + " -o old.json --overwrite", {"both an input and the output"});

  const auto expect_bad = [&](const std::string& text, const std::string& phrase) {
    write_file("old.json", text);
    expect_refusal(again, {"old.json", phrase});
  };
  expect_bad("Ceilings, measured now\n", "line 1");
  expect_bad(report.dump().substr(0, 200), "not a benchmark");
  expect_bad(std::string(100000, '['), "nested");
  expect_bad("{\"steps\": 5}", "'format'");
  report["workloads"]["lda"]["items_per_second"] = "fast";
  expect_bad(report.dump(), "/workloads/lda/items_per_second must be a positive number");
  report["workloads"] = json::object();
  expect_bad(report.dump(), "none of these workloads");
}

}  // namespace
}  // namespace infogeo::test
