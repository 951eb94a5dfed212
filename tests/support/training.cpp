#include "tests/support/training.hpp"

namespace infogeo::test {

void Training::SetUp() {
  InScratchFolder::SetUp();
  succeed("infogeo corpus generate -o c.h5 --documents 1203 --terms 900 --length 40 --topics 8");
}

std::string Training::train(const std::string& flags) {
  return " infogeo lda train c.h5 --device cpu --threads 1 --topics 12 --batch 100 --kappa 0.3 --epochs 6 " +
         flags;
}

void Training::expect_same_model(const std::string& a, const std::string& b) {
  for (const char* dataset : {"/lambda", "/alpha", "/trace", "/state/mass", "/state/totals", "/state/decay"})
    EXPECT_TRUE(read_matrix(a, dataset) == read_matrix(b, dataset)) << dataset << " of " << a << " and " << b;
}

void Training::expect_resumable(const std::string& stop_reason) {
  const nlohmann::json info = succeed("infogeo info m.h5");
  EXPECT_EQ(info["complete"], false);
  EXPECT_EQ(info["stop_reason"], stop_reason);
  EXPECT_THAT(run("infogeo topics show m.h5").err, testing::HasSubstr("warning: m.h5 is a checkpoint"));
  const std::string steps = " --steps " + std::to_string(info["steps_done"].get<int>() + 5);
  EXPECT_EQ(succeed(endless("--resume" + steps))["complete"], true);
  succeed(endless("-o straight.h5 --overwrite" + steps));
  expect_same_model("m.h5", "straight.h5");
  EXPECT_THAT(files_here(), testing::ElementsAre("c.h5", "m.h5", "straight.h5"));
  std::filesystem::remove("m.h5");
  std::filesystem::remove("straight.h5");
}

std::string with_fault(const std::string& fault, int after_calls) {
  return " env LD_PRELOAD='" INFOGEO_TEST_MODULES "/libtest_faults.so' INFOGEO_FAULT=" + fault +
         " INFOGEO_FAULT_AFTER=" + std::to_string(after_calls) + " ";
}

std::string with_gpus(int count) {
  return " env -u CUDA_VISIBLE_DEVICES INFOGEO_CUDA_MODULE='" INFOGEO_TEST_MODULES
         "/libinfogeo_cuda_emulated.so' INFOGEO_EMULATOR_DEVICES=" +
         std::to_string(count) + " ";
}

}  // namespace infogeo::test
