// Jobs on emulated GPUs: placement, the three collectives, and where the shard lies.

#include "tests/support/training.hpp"

namespace infogeo::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

const std::string cuda_aware = " env LD_PRELOAD='" INFOGEO_TEST_MODULES "/libcuda_aware_mpi.so' ";
const std::string without_libraries = " env INFOGEO_CUDA_LIBRARIES=/nowhere ";

class MultiGpu : public Training {
 protected:
  void SetUp() override {
    Training::SetUp();
    if (!std::filesystem::exists(INFOGEO_TEST_MODULES "/libnccl.so.2"))
      GTEST_SKIP() << "NCCL's stand-in needs nccl.h";
  }

  static std::string job(const std::string& flags) {
    return train(
        "--device cuda --batch 12 --kappa 0.05 --doc-iterations 6 --doc-tolerance 0 --alpha 0.5 --steps 8 "
        "--overwrite " +
        with_output(flags));
  }

  /// The last character of each rank's UUID, and then the collective.
  static std::string placement(const std::string& launch) {
    const nlohmann::json report = succeed(launch + " infogeo doctor");
    std::string text;
    for (const nlohmann::json& rank : report["by_rank"]) text += rank["gpu_uuid"].get<std::string>().back();
    return text + " " + report["collective"].get<std::string>();
  }
};

TEST_F(MultiGpu, TheHdpAndLearnedPriorsGiveTheSameBitsOnAnyGpusAndAboutThoseOfTheCpu) {
  succeed("infogeo corpus generate -o c.h5 --overwrite --documents 24 --terms 60 --length 12 --topics 3");
  for (const std::string model :
       {"hdp train --batch 4 --kappa 0.5", "lda train --learn-alpha --learn-eta --full-batch"}) {
    const std::string command = " infogeo " + model +
                                " c.h5 --topics 6 --steps 22 --doc-iterations 3 --doc-tolerance 0 "
                                "--overwrite --allow-seen --validation c.h5 --validate-every 22";
    SCOPED_TRACE(command);
    const auto score = [](const nlohmann::json& result) -> double {
      return result["validation"][0]["heldout_log_likelihood"];
    };
    const double on_one = score(succeed(with_gpus(1) + command + " --device cuda -o one.h5"));
    EXPECT_EQ(score(succeed(with_gpus(2) + "mpi 2" + command + " --device cuda -o m.h5")), on_one);
    expect_same_model("one.h5", "m.h5");
    EXPECT_NEAR(score(succeed(command + " --device cpu -o m.h5")), on_one, 0.01);
  }
}

TEST_F(MultiGpu, EveryCollectiveAndHomeOfTheShardGivesTheSameBits) {
  EXPECT_EQ(succeed(with_gpus(1) + job("-o one.h5"))["shard_by_rank"][0], "gpu");

  const std::string three = with_gpus(3) + "mpi 3";
  const std::string three_aware = three + cuda_aware;
  const std::string three_aware_without_nccl = three_aware + without_libraries;
  for (const auto& [command, collective, home] : std::vector<std::array<std::string, 3>>{
           {three + job("--checkpoint-steps 3"), "nccl", "gpu"},
           {three + " env INFOGEO_EMULATOR_STREAMS=eager" + job("--resident host"), "nccl", "host"},
           {with_gpus(1) + job("--collective nccl"), "nccl", "gpu"},
           {three_aware + job("--collective mpi --resident no"), "mpi", "file"},
           {three_aware_without_nccl + job(""), "mpi", "gpu"},
           {three_aware_without_nccl + "INFOGEO_EMULATOR_MPI=off" + job(""), "staged", "gpu"},
           {three + " env NCCL_DEBUG=INFO" + job(""), "nccl", "gpu"},
           {three + job("--collective staged"), "staged", "gpu"},
           {with_gpus(2) + "INFOGEO_SHARED_MEMORY=0 mpi 3" + job(""), "staged", "gpu"}}) {
    SCOPED_TRACE(command);
    const nlohmann::json result = succeed(command);
    EXPECT_EQ(result["collective"], collective);
    EXPECT_EQ(result["shard_by_rank"].back(), home);
    expect_same_model("one.h5", "m.h5");
  }
  succeed(three + job("--steps 5"));
  succeed(with_gpus(2) + "mpi 2" + job("--resume --collective staged"));
  expect_same_model("one.h5", "m.h5");
}

TEST_F(MultiGpu, ShardedTopicsGiveTheSameBitsByEveryCollective) {
  const std::string flags = "--steps 7 --learn-alpha ";
  succeed(with_gpus(1) + job(flags + "-o one.h5"));
  const std::string by_word = " env INFOGEO_REPLICATED_CELLS=0 INFOGEO_WEIGHT_CELLS=1600 ";
  const std::string two = with_gpus(2) + "mpi 2" + by_word;
  const std::string two_aware = two + cuda_aware;
  const std::string one = with_gpus(1) + by_word;
  const std::string three = with_gpus(3) + "mpi 3" + by_word;
  const std::vector commands = {one + job(flags), three + job(flags + "--collective nccl"),
                                two_aware + job(flags + "--collective mpi --resident no"),
                                two + job(flags + "--collective staged")};
  for (const std::string& command : commands) {
    SCOPED_TRACE(command);
    EXPECT_EQ(succeed(command)["topics_sharded"], true);
    expect_same_model("one.h5", "m.h5");
  }
  const Outcome outcome = run(two + "INFOGEO_EMULATOR_NCCL=garbled" + job(""));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("a test message from rank 1 by NCCL arrived changed"));
}

TEST_F(MultiGpu, FittingABatchsHeadWhileWeightsTravelChangesNoBit) {
  // One rank of two has a head, and the other is a document short of one.
  succeed("infogeo corpus generate -o c.h5 --overwrite --documents 2047 --terms 3000 --length 2 --topics 3");
  const std::string job =
      " infogeo lda train c.h5 --device cuda --topics 3 --batch 2047 --steps 2 --doc-iterations 1 --start "
      "random --overwrite -o ";
  succeed(with_gpus(1) + job + "one.h5");
  const std::string two = with_gpus(2) + "mpi 2 env INFOGEO_REPLICATED_CELLS=0 ";
  const std::vector commands = {two + job + "m.h5 --collective nccl",
                                two + job + "m.h5 --collective staged --resident host",
                                two + cuda_aware + job + "m.h5 --collective mpi"};
  for (const std::string& command : commands) {
    SCOPED_TRACE(command);
    succeed(command);
    expect_same_model("one.h5", "m.h5");
  }
}

TEST_F(MultiGpu, AShardedHdpGivesTheBitsOfOneGpu) {
  succeed("infogeo corpus generate -o c.h5 --overwrite --documents 6 --terms 30 --length 12 --topics 2");
  const std::string job =
      " infogeo hdp train c.h5 --device cuda --topics 5 --batch 3 --steps 22 --doc-iterations 2 --start "
      "random --overwrite -o ";
  succeed(with_gpus(1) + job + "one.h5");
  EXPECT_EQ(succeed(with_gpus(2) + "mpi 2 env INFOGEO_REPLICATED_CELLS=0" + job + "m.h5")["topics_sharded"],
            true);
  expect_same_model("one.h5", "m.h5");
}

TEST_F(MultiGpu, TheShardedSamplerGivesTheBitsOfOneGpu) {
  succeed("infogeo corpus generate -o c.h5 --overwrite --documents 16 --terms 50 --length 12 --topics 3");
  const std::string job = " infogeo lda train c.h5 --device cuda --topics 5 --sweeps 12 --overwrite -o ";
  succeed(with_gpus(1) + job + "one.h5");
  const std::string three = with_gpus(3) + "mpi 3 env INFOGEO_REPLICATED_CELLS=0 INFOGEO_WEIGHT_CELLS=400";
  for (const char* collective : {"nccl", "staged"}) {
    EXPECT_EQ(succeed(three + job + "m.h5 --collective " + collective)["topics_sharded"], true);
    expect_same_model("one.h5", "m.h5");
  }
}

TEST_F(MultiGpu, TheModelAgreesWithTheCpus) {
  EXPECT_EQ(succeed(with_gpus(2) + "mpi 2" + job("--device auto"))["device_name"], "cuda:0 (emulated)");
  succeed(job("-o cpu.h5 --device cpu"));
  for (const char* dataset : {"/lambda", "/trace"}) {
    const reference::Matrix expected = read_matrix("cpu.h5", dataset);
    const reference::Matrix found = read_matrix("m.h5", dataset);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      for (std::size_t j = 0; j < expected[i].size(); ++j)
        ASSERT_NEAR(found[i][j], expected[i][j], 1e-3 * std::abs(expected[i][j])) << dataset;
    }
  }
  succeed("infogeo corpus generate -o test.h5 --documents 6 --terms 900 --length 20 --topics 8");
  const std::string eval = "infogeo topics eval cpu.h5 test.h5 --device ";
  EXPECT_NEAR(succeed(with_gpus(1) + eval + "cuda")["heldout_log_likelihood"].get<double>(),
              succeed(eval + "cpu")["heldout_log_likelihood"].get<double>(), 1e-4);
}

TEST_F(MultiGpu, RanksSpreadOverTheGpusAndNcclIsNotAskedToShare) {
  const auto seeing = [](const std::string& list) {
    return " sh -c 'CUDA_VISIBLE_DEVICES=" + list + " exec \"$@\"' sh";
  };
  EXPECT_EQ(placement(with_gpus(4) + "mpi 3"), "012 nccl");
  EXPECT_EQ(placement(with_gpus(4) + "SLURM_LOCALID=0 mpi 3"), "012 nccl");
  EXPECT_EQ(placement(with_gpus(4) + "mpi 3" + seeing("$((3 - PMIX_RANK))")), "321 nccl");
  EXPECT_EQ(placement(with_gpus(2) + "mpi 3"), "010 staged");
  EXPECT_EQ(placement(with_gpus(4) + "mpi 2" + seeing("3")), "33 staged");

  const Outcome shared = run(with_gpus(2) + "mpi 3 infogeo doctor");
  EXPECT_THAT(shared.out, ContainsRegex("warning: ranks 0,2 share a GPU .*\n  Start one rank for each GPU"));
  EXPECT_THAT(shared.err, Not(HasSubstr("refused")));
}

TEST_F(MultiGpu, ACollectiveThatIsAskedForIsNeverReplaced) {
  const std::string two = with_gpus(2) + "mpi 2";
  expect_refusal(with_gpus(1) + "mpi 2" + job("--collective nccl"), {"ranks 0 and 1 share a GPU"});
  expect_refusal(two + job("--collective mpi"), {"CUDA-aware"});
  expect_refusal(train("-o m.h5 --collective nccl"), {"needs GPUs"});
  const Outcome missing = run(two + without_libraries + job("--collective nccl"));
  EXPECT_EQ(missing.status, 1);
  EXPECT_THAT(missing.err, HasSubstr("NCCL (libnccl.so.2) is not in /nowhere"));
}

TEST_F(MultiGpu, WithoutNcclOnSomeRankAutoSaysSoAndGoesOn) {
  const std::string two = " TMPDIR=$PWD" + with_gpus(2) + "mpi 1" + job("") + " : -n 1";
  for (const auto& [command, reason] :
       {std::pair{two + without_libraries + job(""), "on rank 1 of 2 .*NCCL .* is not in /nowhere"},
        {two + " env INFOGEO_EMULATOR_NCCL=absent" + job(""), "on rank 1 of 2 .*NCCL failed to start"},
        {two + " env INFOGEO_EMULATOR_NCCL=down" + job(""), "on rank 1 of 2 .*NCCL failed to queue"},
        // A rank may hear of the other's failure before it meets its own.
        {"INFOGEO_EMULATOR_NCCL=down" + two + job(""),
         "(on rank . of 2 .*)?NCCL failed to queue an all-reduce: unhandled system error"}}) {
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, ContainsRegex(std::string("collective: staged; no NCCL: ") + reason));
  }
}

TEST_F(MultiGpu, AWrongSumOnOneRankIsCaughtAtTheStart) {
  const Outcome outcome =
      run(with_gpus(2) + "mpi 1" + job("") + " : -n 1 env INFOGEO_EMULATOR_NCCL=wrong" + job(""));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, ContainsRegex("on rank 1 of 2 .*a test sum by NCCL differs"));
  EXPECT_THAT(files_here(), testing::ElementsAre("c.h5"));
}

TEST_F(MultiGpu, ALinkThatFailsEndsTheJobRatherThanHangsIt) {
  const std::string saving = job("--checkpoint-steps 1");
  // The stand-in's letters go to the scratch folder, since nobody is left to clear them.
  const Outcome outcome = run("TMPDIR=$PWD" + with_gpus(2) + "mpi 1" + saving +
                              " : -n 1 env INFOGEO_EMULATOR_NCCL=lost" + saving);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, ContainsRegex("on rank 1 of 2 .*NCCL failed to finish an all-reduce"));
  succeed(with_gpus(1) + job("--resume"));
}

TEST_F(MultiGpu, ARankThatFailsAloneSpeaksBeforeItLeavesNccl) {
  const Outcome outcome =
      run("TMPDIR=$PWD" + with_gpus(2) + "mpi 1 sh -c 'exec" + job("") + " >/dev/full' : -n 1" + job(""));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, ContainsRegex("on rank 0 of 2 .*cannot write to standard output"));
}

TEST_F(MultiGpu, ARankWithoutAGpuIsNamed) {
  expect_refusal(with_gpus(2) + "mpi 1" + job("") + " : -n 1 env CUDA_VISIBLE_DEVICES=" + job(""),
                 {"on rank 1 of 2", "none is visible"});
}

TEST_F(MultiGpu, NvtxRangesMarkThePhases) {
  const Outcome outcome = run(
      with_gpus(1) + "NVTX_INJECTION64_PATH='" INFOGEO_TEST_MODULES "/libnvtx_log.so'" + job("--steps 2 -q"));
  const std::string step = "<input><all-reduce><compute><input><update>";
  EXPECT_EQ(outcome.err, step + step + "<checkpoint>");
}

TEST_F(MultiGpu, TheEmulatorIsNeverTimed) { expect_refusal(with_gpus(1) + "infogeo bench", {"never timed"}); }

TEST_F(MultiGpu, TheDoctorFailsAGpuThatCannotRunOurKernels) {
  EXPECT_EQ(run(with_gpus(1) + "infogeo doctor").status, 0);
  const Outcome outcome = run(with_gpus(1) + "INFOGEO_EMULATOR_DRIVER=old infogeo doctor");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, ContainsRegex("error: .*PTX.*\n.*CMAKE_CUDA_ARCHITECTURES"));
}

TEST_F(MultiGpu, AnUnknownTuningIsRefused) {
  EXPECT_THAT(run(with_gpus(1) + "INFOGEO_TUNING=row_blocks=7" + job("")).err,
              HasSubstr("not among its candidates"));
}

TEST_F(MultiGpu, TheDoctorFindsLibrariesOrSaysWhyNot) {
  ASSERT_EQ(
      run("mkdir -p toolkit/lib64 module; cp '" INFOGEO_TEST_MODULES "/libinfogeo_cuda_emulated.so' module; "
          "cp '" INFOGEO_TEST_MODULES "'/libcublas.so.* toolkit/lib64; echo text >toolkit/lib64/libnccl.so.2")
          .status,
      0);
  const std::string doctor = " INFOGEO_CUDA_MODULE=$PWD/module/libinfogeo_cuda_emulated.so infogeo doctor";
  const std::string report = run("INFOGEO_CUDA_LIBRARIES=/nowhere:$PWD/toolkit/lib64" + doctor).out;
  EXPECT_THAT(report, ContainsRegex("cuBLAS +[0-9.]+ .*toolkit/lib64/libcublas"));
  EXPECT_THAT(report,
              ContainsRegex("cuSOLVER .libcusolver.so.[0-9]+. is not in .*\n  Load your site's module"));
  EXPECT_THAT(report, ContainsRegex("NCCL cannot be loaded: .*toolkit/lib64/libnccl.so.2: file too short"));
}

}  // namespace
}  // namespace infogeo::test
