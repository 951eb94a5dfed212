// Jobs under each kind of launcher. tests/install/conda_test.sh has MPICH's real one.

#include "tests/support/training.hpp"

namespace infogeo::test {
namespace {

class Launch : public Training {};

TEST_F(Launch, AnotherMpisLauncherIsRefusedOnce) {
  for (const std::string launch :
       {"PMI_RANK=0 PMI_SIZE=3",
        "PMI_RANK=0 PMI_SIZE=3 PMI_PORT=localhost:1 PMIX_RANK=0 PMIX_NAMESPACE=singleton",
        "PMI_ID=0 PMI_PORT=localhost:1",
        "PMI_RANK=0 PMI_SIZE=3 PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.1.0 SLURM_STEP_NUM_TASKS=1"})
    expect_refusal(launch + train("-o m.h5"), {"does not match", "Open MPI", "srun --mpi=pmix"});
  const Outcome other = run("PMI_RANK=2 PMI_SIZE=3" + train("-o m.h5"));
  EXPECT_EQ(other.status, 2);
  EXPECT_EQ(other.err, "");
  EXPECT_THAT(files_here(), testing::ElementsAre("c.h5"));

  const Outcome doctor = run("PMI_RANK=0 PMI_SIZE=3 infogeo doctor");
  EXPECT_EQ(doctor.status, 2);
  EXPECT_THAT(doctor.out, testing::HasSubstr("error: the launcher"));
}

TEST_F(Launch, WhatAnOuterLauncherLeftDoesNotHideAStepsTasks) {
  const std::string step = "SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 ";
  expect_refusal(step + "PMI_RANK=0 PMI_SIZE=1 PMI_FD=11" + train("-o m.h5"), {"4 tasks but no PMIx"});
  // Only the first task of a job prints its version.
  for (const std::string outer :
       {"PMI_RANK=0 PMI_SIZE=1 PMI_FD=11", "OMPI_COMM_WORLD_SIZE=1 OMPI_COMM_WORLD_RANK=0"})
    EXPECT_EQ(run(step + outer + " PMIX_RANK=1 PMIX_NAMESPACE=slurm.pmix.7.0 infogeo --version").out, "")
        << outer;
}

TEST_F(Launch, RanksWithDifferentCommandLinesAreRefused) {
  const std::string first = "mpi 1" + train("-o m.h5") + " : -n 1";
  expect_refusal(first + train("-o m.h5 --seed 1"), {"rank 1 has '--seed 1', and rank 0 has '--seed 0'"});
  expect_refusal(first + train("-o m.h5 --topics 64"), {"'--topics 64'"});
  expect_refusal(first + train("-o m.h5 --steps 2"), {"'no --steps'"});
  expect_refusal(first + train("-o other.h5"), {"other.h5"});
  expect_refusal(first + " infogeo info c.h5", {"rank 1 has 'info'"});
  EXPECT_EQ(run(first + train("-o m.h5 --threads 2")).status, 0);
}

TEST_F(Launch, AnOutputThatJsonWouldShareIsRefused) {
  expect_refusal(train("-o /dev/stdout --overwrite --json"), {"-o names standard output"});
}

TEST_F(Launch, OneTaskNeedsNoMpi) {
  for (const std::string launch :
       {"PMI_RANK=0 PMI_SIZE=1", "PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.1.0 SLURM_STEP_NUM_TASKS=1"})
    EXPECT_EQ(succeed(launch + train("-o m.h5 --overwrite --steps 1"))["ranks"], 1);
}

TEST_F(Launch, ATaskRunsOneCommandAfterAnother) {
  const Outcome outcome = run("mpi 2 sh -ec 'infogeo --version;" + train("-o first.h5 --steps 3 --json;") +
                              train("-o second.h5 --steps 3 --json") + "; infogeo --version'");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out,
              testing::MatchesRegex("infogeo [0-9.]+\n([^\n]*\"ranks\":2[^\n]*\n){2}infogeo [0-9.]+\n"));
  expect_same_model("first.h5", "second.h5");
}

TEST_F(Launch, ATimeLimitThatSlurmExtendsIsNotHeeded) {
  const auto ending_in = [](int seconds, const std::string& squeue) {
    write_file("squeue", "#!/bin/sh\n" + squeue + "\n");
    return run("chmod +x squeue; PATH=$PWD:$PATH SLURM_JOB_ID=7 SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=2 "
               "SLURM_JOB_END_TIME=$(($(date +%s) + " +
               std::to_string(seconds) + "))" + train("-o m.h5 --overwrite"))
        .status;
  };
  EXPECT_EQ(ending_in(-600, "echo 1:00:00"), 0);
  EXPECT_EQ(ending_in(-600, "exit 1"), 0);
  EXPECT_EQ(ending_in(4, "echo 2-00:00:00"), 0);
  EXPECT_EQ(ending_in(4, "echo UNLIMITED"), 0);
  EXPECT_EQ(ending_in(4, "echo 0:04"), 75);
  EXPECT_EQ(ending_in(4, "[ $3 = 7_2 ] || echo 1:00:00; echo 0:04"), 75);
  EXPECT_EQ(ending_in(4, "exit 1"), 75);
}

}  // namespace
}  // namespace infogeo::test
