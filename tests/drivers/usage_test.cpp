#include <png.h>
#include <sched.h>

#include <random>

#include "tests/support/geometry.hpp"

namespace infogeo::test {
namespace {

using testing::HasSubstr;

/// The inputs that the examples of 'features', 'functions', 'adapt' and the tangent classifier name.
void write_pattern_examples() {
  std::mt19937 random;
  const auto noise = [&](Index count) {
    std::vector<double> values(count);
    for (double& value : values) value = static_cast<double>(random() % 256);
    return values;
  };
  for (const auto& [name, shape] : {std::pair("functions.h5", Shape{4, 30}),
                                    {"source.h5", {600, 6}},
                                    {"target.h5", {20, 6}},
                                    {"series.h5", {4, 30, 3}},
                                    {"images.h5", {40, 64}},
                                    {"classes.h5", {40}},
                                    {"more.h5", {4, 64}},
                                    {"curves.h5", {4, 9, 2}}})
    save_array(name, noise(std::reduce(shape.begin(), shape.end(), Index{1}, std::multiplies())), shape);
  for (const std::filesystem::path path :
       {"photos/a/1.png", "photos/a/2.png", "photos/b/1.png", "photos/b/2.png"}) {
    std::filesystem::create_directories(path.parent_path());
    png_image image{.version = PNG_IMAGE_VERSION, .width = 30, .height = 30, .format = PNG_FORMAT_GRAY};
    const std::vector<double> values = noise(900);
    const std::vector<png_byte> pixels(values.begin(), values.end());
    ASSERT_NE(png_image_write_to_file(&image, path.c_str(), 0, pixels.data(), 0, nullptr), 0);
  }
}

class Usage : public InScratchFolder {
 protected:
  void SetUp() override {
    InScratchFolder::SetUp();
    succeed("infogeo corpus generate -o c.h5 --documents 40 --terms 50 --length 10 --topics 3");
  }
};

TEST_F(Usage, TheExampleOfEveryHelpRuns) {
  save_array("signals.h5", {3, 1, 4, 1, 5, 9, 2, 6}, {1, 2, 4});
  succeed("infogeo nes minimize --dim 1 --run 'echo {x0}' --steps 1 -o state.h5");
  write_file("table.csv", "length,kind\n1.5,short\n7.5,long\n");
  for (const char* name : {"activations.h5", "gradients.h5"}) save_array(name, {3, 1, 4, 1}, {2, 2});
  for (const auto& [name, text] : {std::pair("p.csv", "0.5,0.3,0.2\n"),
                                   {"q.csv", "0.1,0.1,0.8\n"},
                                   {"velocities.csv", "0.1,-0.1,0\n"},
                                   {"partials.csv", "1,2,4\n"},
                                   {"statistics.csv", "0,0\n0,1\n1,0\n1,1\n"},
                                   {"values.csv", "3\n1\n2\n0\n"},
                                   {"samples.csv", "0.4\n1.9\n1.1\n"},
                                   {"x.csv", "0.5,1,2,3,4,5,6,7\n"},
                                   {"states.csv", "0,0,0.1,0\n"},
                                   {"channels.csv", "1,2\n3,1\n0,0\n5,9\n2,2\n"},
                                   {"labelled.svmlight", "1 1:2 2:1\n2 2:1 3:4\n"}})
    write_file(name, text);
  write_pattern_examples();
  succeed("infogeo corpus generate -o held.h5 --documents 50 --terms 2000 --seed 1");
  succeed("infogeo corpus import labelled.svmlight -o labelled.h5");
  write_file("posts.svmlight", "1 1:2 2:1\n1 1:3\n2 2:1 3:4\n2 1:1 3:2\n");
  succeed("infogeo corpus import posts.svmlight -o posts.h5");
  succeed("infogeo lda train posts.h5 -o posts-model.h5 --topics 2");
  // In an order in which each finds the results of those before it.
  const std::vector<std::string> commands = {"corpus generate",
                                             "lda train",
                                             "hdp train",
                                             "topics show",
                                             "topics infer",
                                             "topics eval",
                                             "topics sweep",
                                             "topics compare",
                                             "topics report",
                                             "topics effects",
                                             "mixture train",
                                             "mixture predict",
                                             "mixture show",
                                             "spd generate",
                                             "spd covariance",
                                             "spd log",
                                             "spd exp",
                                             "spd sqrt",
                                             "spd invsqrt",
                                             "spd pow",
                                             "spd transport-map",
                                             "manifold mean",
                                             "manifold distance",
                                             "manifold geodesic",
                                             "manifold log",
                                             "manifold exp",
                                             "manifold transport",
                                             "manifold tangent",
                                             "manifold classify",
                                             "manifold predict",
                                             "manifold cluster",
                                             "manifold index",
                                             "manifold search",
                                             "manifold vote",
                                             "manifold pga",
                                             "manifold regress",
                                             "functions align",
                                             "adapt classify",
                                             "adapt transform",
                                             "features regions",
                                             "features pixels",
                                             "features blur",
                                             "features sets",
                                             "features dynamics",
                                             "features outlines",
                                             "features landmarks",
                                             "features project",
                                             "gaussian pack",
                                             "gaussian inner",
                                             "gaussian gradient",
                                             "gaussian derivative",
                                             "gaussian chart",
                                             "gaussian transport",
                                             "gaussian score",
                                             "simplex polarization",
                                             "simplex score",
                                             "simplex gradient",
                                             "simplex geodesic",
                                             "simplex transport",
                                             "simplex flow",
                                             "simplex polytope",
                                             "family fit",
                                             "family convert",
                                             "family fisher",
                                             "family connection",
                                             "family jeffreys",
                                             "family bound",
                                             "family gradient",
                                             "family geodesic",
                                             "family divergence",
                                             "metric fit",
                                             "metric distance",
                                             "metric classify",
                                             "embedding volume",
                                             "embedding information",
                                             "embedding gap",
                                             "nes minimize",
                                             "nes export",
                                             "net train",
                                             "net predict",
                                             "net fisher",
                                             "net assemble",
                                             "net pretrain",
                                             "net atlas",
                                             "net neighbours",
                                             "policy train",
                                             "policy eval",
                                             "policy act",
                                             "ica train",
                                             "ica separate",
                                             "info",
                                             "doctor",
                                             "bench",
                                             "corpus filter",
                                             "corpus split",
                                             "corpus export",
                                             "completion",
                                             "corpus import"};
  EXPECT_EQ(run("infogeo --help | grep -c '^  [a-z]'").out, std::to_string(commands.size()) + "\n");
  for (const std::string& command : commands) {
    EXPECT_THAT(run("infogeo --help").out, HasSubstr(command));
    const Outcome help = run("infogeo " + command + " --help");
    EXPECT_EQ(help.status, 0);
    EXPECT_THAT(help.out, HasSubstr("(default: "));
    const std::string example = help.out.substr(help.out.find("Example:\n") + 9);
    if (command == "corpus import" && !std::filesystem::exists("/usr/share/dictd/foldoc.index")) {
      GTEST_SKIP() << "the last example needs dict-foldoc";
    }
    EXPECT_EQ(run(example).status, 0) << example;
  }
}

TEST_F(Usage, MistakesAreNamedWithTheNearestRightThing) {
  expect_refusal("infogeo", {"a command is needed", "lda train"});
  expect_refusal("infogeo lda trian c.h5", {"unknown command 'lda trian'", "'lda train'"});
  expect_refusal("infogeo lda train c.h5 -o m.h5 --topcis 3", {"--topcis", "Did you mean --topics?"});
  expect_refusal("infogeo lda train c.h5 -o m.h5 --batch-size=3", {"Did you mean --batch?"});
  expect_refusal("infogeo lda train c.h5", {"-o,--output is required"});
  expect_refusal("infogeo lda train c.h5 extra -o m.h5", {"extra"});
  expect_refusal("infogeo lda train c.h5 -o m.h5 --topics 0", {"--topics", "from 1 to 65536"});
  expect_refusal("infogeo lda train c.h5 -o m.h5 --alpha -1", {"--alpha", "'-1'"});
  expect_refusal("infogeo lda train c.h5 -o m.h5 --time-limit 10", {"--time-limit", "90s"});
  expect_refusal("infogeo lda train missing.h5 -o m.h5", {"missing.h5", "No such file"});
  expect_refusal("infogeo lda train c.h5 -o c.h5 --overwrite", {"both an input and the output"});
  expect_refusal("infogeo topics show c.h5", {"c.h5 is not a topic model"});
  write_file("text.txt", "words\n");
  expect_refusal("infogeo lda train text.txt -o m.h5", {"text.txt is not an HDF5 file", "corpus import"});
}

TEST_F(Usage, FlagsWinOverTheConfigFile) {
  write_file("job.toml",
             "\xEF\xBB\xBF# a job\r\ntopics = 4\r\neta = 0.5\r\nword-weights = \"expected-log\"\r\n"
             "quiet = true\r\noutput = 'm.h5'\r\ntime_limit = 01:00:00\r\n");
  const Outcome outcome = run("infogeo lda train c.h5 --config job.toml --topics 5 --steps 2");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  const nlohmann::json info = succeed("infogeo info m.h5");
  EXPECT_EQ(info["topics"], 5);
  EXPECT_EQ(info["eta"], 0.5);
  EXPECT_EQ(info["word_weights"], "expected-log");
  EXPECT_EQ(info["tokens"], 400);
  EXPECT_EQ(info["datasets"]["/lambda"], nlohmann::json({5, 50}));
}

TEST_F(Usage, ABadConfigFileIsNamedWithItsLine) {
  const auto expect_bad = [](const std::string& toml, const std::vector<std::string>& phrases) {
    write_file("job.toml", toml);
    expect_refusal("infogeo lda train c.h5 -o m.h5 --config job.toml", phrases);
  };
  expect_bad("eta = 1\nepocs = 3\n", {"job.toml:2", "'epocs'", "'epochs'"});
  expect_bad("\ntopics = 2.5\n", {"job.toml:2", "whole number"});
  expect_bad("time-limit = 60\n", {"job.toml:1", "90s"});
  expect_bad("[lda]\ntopics = 3\n", {"job.toml:1", "top level"});
  expect_bad("topics = 3\ntopics 4\n", {"job.toml:2"});
}

TEST_F(Usage, AMissingGpuIsNeverAQuietFallback) {
  const std::string train = "CUDA_VISIBLE_DEVICES= infogeo lda train c.h5 -o m.h5 --steps 1";
  expect_refusal(train + " --device cuda", {"--device cuda has no GPU"});
  const Outcome allocated = run("SLURM_JOB_GPUS=0 " + train);
  EXPECT_EQ(allocated.status, 1);
  EXPECT_THAT(allocated.err, HasSubstr("Slurm allocated a GPU that cannot be used"));
  EXPECT_THAT(run(train).err, HasSubstr("using cpu"));
}

TEST_F(Usage, ASlurmStepWithoutPmixIsRefused) {
  expect_refusal("SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 infogeo lda train c.h5 -o m.h5", {"srun --mpi=pmix"});
  EXPECT_EQ(succeed("SLURM_NTASKS=4 SLURM_PROCID=0 infogeo lda train c.h5 -o m.h5 --steps 1")["ranks"], 1);
}

TEST_F(Usage, ThreadsFollowTheCpusThatTheRankWasGiven) {
  const std::string clean = "env -u OMP_NUM_THREADS -u SLURM_CPUS_PER_TASK ";
  const std::string train = " infogeo lda train c.h5 -o m.h5 --overwrite --steps 1";
  const int all = succeed(clean + train)["threads"];
  EXPECT_EQ(succeed(clean + "OMP_PROC_BIND=true" + train)["threads"], all);
  EXPECT_EQ(succeed(clean + "taskset -c " + std::to_string(sched_getcpu()) + train)["threads"], 1);
  EXPECT_EQ(succeed(clean + "mpi 2" + train)["threads"], std::max(all / 2, 1));
}

}  // namespace
}  // namespace infogeo::test
