#include <fmt/format.h>
#include <fmt/ranges.h>

#include <csignal>

#include "engine/runtime/ranks.hpp"
#include "kernels/core/affinity.hpp"
#include "tests/support/training.hpp"

namespace infogeo::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Doctor : public Training {
 protected:
  const std::string clean = "env -u OMP_NUM_THREADS -u SLURM_CPUS_PER_TASK CUDA_VISIBLE_DEVICES= ";
  const std::vector<int> cpus = allowed_cpus();
};

TEST_F(Doctor, ASoundJobIsDescribed) {
  const nlohmann::json report = succeed(clean + "INFOGEO_CUDA_MODULE=/nowhere infogeo doctor");
  for (const char* part : {"infogeo", "MPI", "HDF5", "glibc"})
    EXPECT_THAT(report["versions"][part].get<std::string>(), ContainsRegex("[0-9]\\.[0-9]"));
  EXPECT_EQ("cpu (" + report["simd"].get<std::string>() + ")",
            succeed(train("-o m.h5 --steps 1"))["device_name"].get<std::string>());
  EXPECT_EQ(report["by_rank"][0]["host"], host_name());
  EXPECT_EQ(report["by_rank"][0]["cpus"], cpus);
  EXPECT_EQ(report["collective"], "none");
  EXPECT_THAT(report["findings"][0]["cure"].get<std::string>(), HasSubstr("Correct INFOGEO_CUDA_MODULE"));
  EXPECT_EQ(report["findings"][0]["severity"], "warning");
  EXPECT_THAT(run(clean + "infogeo doctor --device cpu --strict").out, HasSubstr("Nothing is wrong"));
}

TEST_F(Doctor, RanksOnOneCoreAreAWarning) {
  const std::string command =
      clean + fmt::format("taskset -c {} mpi 2 infogeo doctor --device cpu", cpus.back());
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out,
              ContainsRegex("warning: 2 threads of ranks 0-1 share 1 core .*\n  .*--cpus-per-task"));
  EXPECT_THAT(outcome.out, ContainsRegex("collective +staged"));
  EXPECT_EQ(run(command + " --strict").status, 1);
}

TEST_F(Doctor, WhatWouldStopAJobIsReportedWithItsStatus) {
  for (const auto& [command, status, phrase] : std::vector<std::tuple<std::string, int, std::string>>{
           {"SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 infogeo doctor", 2,
            "error: .*no PMIx.*\n  Launch with 'srun --mpi=pmix'"},
           {"mpi 2 infogeo doctor --device cuda", 2, "error: --device cuda has no GPU"},
           {"SLURM_JOB_GPUS=0 infogeo doctor", 1, "error: Slurm allocated a GPU that cannot be used"},
           {"infogeo doctor --collective nccl", 2, "error: --collective nccl needs GPUs"}}) {
    const Outcome outcome = run(clean + command);
    EXPECT_EQ(outcome.status, status) << command;
    EXPECT_THAT(outcome.out, ContainsRegex("HDF5.*rank +host.*" + phrase));
  }
}

TEST_F(Doctor, ARankBoundToTwoOfSixteenCpusRunsTwoThreads) {
  if (cpus.size() < 2) GTEST_SKIP() << "needs two CPUs";
  for (const std::string binding : {"", "OMP_PROC_BIND=true", "OMP_PROC_BIND=spread OMP_PLACES=threads"}) {
    const std::string launch =
        clean + binding + fmt::format(" taskset -c {},{}", cpus[0], cpus[1]) + with_fault("sixteen-cpus");
    ASSERT_EQ(run(launch + "getconf _NPROCESSORS_ONLN").out, "16\n");
    EXPECT_EQ(succeed(launch + "infogeo doctor")["by_rank"][0]["threads"], 2);

    // No library may start a pool of its own: beside the two there is only the checkpoints' writer.
    Process job("exec " + launch +
                "infogeo lda train c.h5 -o m.h5 --device cpu --epochs 100000 --checkpoint-steps 2");
    wait_for_file("m.h5");
    EXPECT_THAT(read_file(fmt::format("/proc/{}/status", job.id())), HasSubstr("Threads:\t3\n"));
    job.signal(SIGUSR1);
    job.wait();
    std::filesystem::remove("m.h5");
  }
}

}  // namespace
}  // namespace infogeo::test
