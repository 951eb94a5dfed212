#include <fmt/format.h>

#include <csignal>

#include "tests/support/networks.hpp"

namespace infogeo::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class Net : public InScratchFolder {
 protected:
  static std::string train(const std::string& flags) {
    return " infogeo net train --device cpu -o net.h5 " + flags;
  }
  static std::string on_table(const std::string& column, const std::string& flags) {
    const char* hidden = flags.find("--hidden") == std::string::npos ? "--hidden 12,6" : "";
    return train(fmt::format("--features t.csv --labels t.csv:{} {} {}", column, hidden, flags));
  }
  static std::vector<float> weights() { return load_model("net.h5").weights; }
  static auto near(const std::vector<float>& values) {
    return testing::Pointwise(testing::FloatNear(2e-4), values);
  }

  static std::string idx(const std::vector<int>& shape, const std::string& values) {
    std::string bytes{0, 0, 8, static_cast<char>(shape.size())};
    for (const int extent : shape) bytes += {0, 0, 0, static_cast<char>(extent)};
    return bytes + values;
  }
};

TEST_F(Net, EveryOptimiserLearnsUnscaledColumnsWithItsDefaults) {
  write_examples("t.csv", 1000, "kind");
  write_examples("test.csv", 500, "kind", 1);
  std::vector<std::string> all = optimizers;
  all.emplace_back("adam --batch-norm");
  for (const std::string& optimizer : all) {
    const json report = succeed(on_table(
        "kind", "--overwrite --test-features test.csv --test-labels test.csv:kind --optimizer " + optimizer));
    EXPECT_GT(report["test_accuracy"], 0.93) << optimizer;
  }
}

TEST_F(Net, PredictionsAreTheStoredLayersAndColumnsGoByName) {
  write_examples("t.csv", 300, "kind");
  succeed(on_table("kind", ""));
  write_file("new.csv", "id,c,note,b,a\nfirst,5e4,x,6e-7,1000000006\nsecond,5e4,y,-6e-7,1000000006\n");
  succeed("mpi 2 infogeo net predict net.h5 new.csv -o p.csv --device cpu");
  EXPECT_THAT(
      read_file("p.csv"),
      testing::ContainsRegex("^item,id,result,p_=other,p_same\n0,.first.,.same.,.*\n1,.second.,.'=other.,"));

  const networks::Model model = load_model("net.h5");
  const reference::Network network{
      {3, 12, 6, 2}, Activation::relu, Likelihood::softmax, {model.weights.begin(), model.weights.end()}};
  std::vector<double> x = {1000000006, 6e-7, 5e4};
  for (int j = 0; j < 3; ++j) x[j] = (x[j] - model.encoding.input.offset[j]) / model.encoding.input.scale[j];
  EXPECT_NEAR(std::log(load_values("p.csv:p_=other")[0]), std::log(network.means(x)[0]), 1e-9);
  write_file("few.csv", "a,c\n1,2\n");
  expect_refusal("infogeo net predict net.h5 few.csv -o q.csv", {"no column 'b'"});
}

TEST_F(Net, RegressionAndAutoencodersAnswerInTheUsersUnits) {
  write_examples("t.csv", 600, "price");
  const double error = succeed(on_table("price", "--likelihood gaussian --weight-decay 0"))["train_rmse"];
  EXPECT_LT(error, 10);  // the prices' deviation is 195
  succeed("infogeo net predict net.h5 t.csv -o p.npy");
  const std::vector<double> predicted = load_values("p.npy");
  const std::vector<double> prices = load_values("t.csv:price");
  double squares = 0;
  for (int k = 0; k < 600; ++k) squares += std::pow(predicted[k] - prices[k], 2) / 600;
  EXPECT_NEAR(std::sqrt(squares), error, 1e-3);

  std::vector<double> line;  // one degree of freedom in four columns
  for (int k = 0; k < 800; ++k) line.push_back(100 + (k % 4 + 1) * (k / 4 * 37 % 200) / 8.0);
  save_array("line.h5", line, {200, 2, 2});
  for (const std::string likelihood : {"gaussian", "bernoulli"}) {
    succeed(
        train("--images line.h5 --autoencoder --hidden 8,1,8 --activation tanh --overwrite --likelihood " +
              likelihood));
    succeed("infogeo net predict net.h5 line.h5 -o back.h5 --overwrite");
    EXPECT_EQ(Hdf5File::open("back.h5").dataset("/result").shape(), (Shape{200, 2, 2}));
    EXPECT_LT(worst_error(load_values("back.h5"), line), 0.05) << likelihood;
  }
}

TEST_F(Net, BernoulliOutputsAnswerSeveralQuestions) {
  save_array("x.h5", {0, 0, 0, 1, 1, 0, 1, 1}, {4, 2});
  save_array("y.h5", {0, 0, 1, 0, 1, 0, 0, 1}, {4, 2});
  EXPECT_EQ(
      succeed(train("--features x.h5 --labels y.h5 --likelihood bernoulli --hidden 16"))["train_accuracy"],
      1);
  succeed("infogeo net predict net.h5 x.h5 -o p.h5");
  EXPECT_EQ(load_values("p.h5"), load_values("y.h5"));
}

TEST_F(Net, RanksChangeOnlyRounding) {
  write_examples("t.csv", 10, "kind");
  std::vector<std::string> all = optimizers;
  all.emplace_back("sgd --batch-norm --batch 5");
  for (const std::string& optimizer : all) {
    const std::string job =
        on_table("kind", "--overwrite --batch 4 --epochs 2 --activation tanh --optimizer " + optimizer);
    succeed(job);
    const std::vector<float> one = weights();
    for (const int ranks : optimizer == "kfac" ? std::vector{2, 3} : std::vector{3}) {
      succeed(fmt::format("mpi {}", ranks) + job);
      EXPECT_THAT(weights(), near(one)) << optimizer;
    }
  }
  write_file("t.csv", "a,kind\n1.5,yes\n2.5,no\n");
  succeed(on_table("kind", "--overwrite --epochs 3"));
  const std::vector<float> one = weights();
  succeed("mpi 3" + on_table("kind", "--overwrite --epochs 3"));
  EXPECT_THAT(weights(), near(one));
}

TEST_F(Net, EmulatedGpusAgreeWithTheCpuByEveryCollective) {
  if (!std::filesystem::exists(INFOGEO_TEST_MODULES "/libnccl.so.2"))
    GTEST_SKIP() << "this build has no CUDA or no NCCL";
  write_examples("t.csv", 10, "kind");
  for (const auto& [optimizer, collective] :
       {std::pair{"kfac", "nccl"}, {"prong", "staged"}, {"sgd --batch-norm", "nccl"}, {"krylov", "mpi"}}) {
    const std::string job = on_table(
        "kind", fmt::format("--overwrite --batch 5 --epochs 1 --activation tanh --optimizer {}", optimizer));
    succeed(job);
    const std::vector<float> on_cpu = weights();
    succeed("mpi 2" + with_gpus(2) + " LD_PRELOAD=" INFOGEO_TEST_MODULES "/libcuda_aware_mpi.so" + job +
            " --device cuda --collective " + collective);
    EXPECT_THAT(weights(), near(on_cpu)) << optimizer;
  }
}

TEST_F(Net, AResumedRunHasTheBitsOfAStraightOne) {
  write_examples("t.csv", 200, "kind");
  std::vector<std::string> all = optimizers;
  all.emplace_back("adam --batch-norm");
  for (const std::string& optimizer : all) {
    const std::string job = (optimizer == "prong" ? "mpi 2" : "") +
                            on_table("kind", "--batch 4 --epochs 3 --patience 2 --optimizer " + optimizer);
    succeed(job + " --overwrite --threads 2");
    const networks::Model straight = load_model("net.h5");
    const std::vector<double> trace = load_values("net.h5:/trace");
    succeed(job + " --overwrite --steps 61");
    succeed(job + " --resume --threads 1");
    EXPECT_EQ(weights(), straight.weights) << optimizer;
    EXPECT_THAT(load_values("net.h5:/trace"), testing::Pointwise(testing::NanSensitiveDoubleEq(), trace));
  }
}

TEST_F(Net, AFinishedRunIsLeftAloneOrExtendedByANewSegment) {
  write_examples("t.csv", 40, "kind");
  const std::string job = on_table("kind", "--batch 10 --rate 0.1 --resume ");
  const json first = succeed(job + "--epochs 2");
  const std::string before = read_file("net.h5");
  EXPECT_EQ(succeed(job)["train_loss"], first["train_loss"]);
  EXPECT_EQ(read_file("net.h5"), before);
  expect_refusal(job + "--epochs 1", {"can only grow"});
  expect_refusal(on_table("kind", "--resume --hidden 5"), {"--hidden was 12,6"});
  EXPECT_EQ(succeed(job + "--epochs 3")["steps"], 12);
  EXPECT_THAT(load_values("net.h5:/segment_ends"), testing::ElementsAre(2, 3));
  const std::vector<double> trace = load_values("net.h5:/trace");
  EXPECT_LT(trace[7 * 7 + 2], 0.005);
  EXPECT_EQ(trace[8 * 7 + 2], 0.1);
  write_examples("t.csv", 40, "kind", 1);
  expect_refusal(job, {"other examples"});
}

TEST_F(Net, WeightDecayIsSpreadOverTheRun) {
  write_examples("t.csv", 40, "kind");
  for (const std::string flags : {"prong --damping 0.1 --epochs 2", "sgd --epochs 5 --schedule constant"}) {
    const std::string job = on_table("kind", "--overwrite --rate 1e-12 --optimizer " + flags);
    succeed(job);
    std::vector<float> expected = weights();
    for (float& weight : expected) weight *= std::exp(-1.5F);
    succeed(job + " --weight-decay 1.5");
    EXPECT_THAT(weights(), near(expected)) << flags;
  }
}

TEST_F(Net, ASignalLeavesAUsableCheckpoint) {
  write_examples("t.csv", 40, "kind");
  Process job("exec" + on_table("kind", "--epochs 1000000 --checkpoint-steps 50"));
  wait_for_file("net.h5");
  job.signal(SIGUSR1);
  EXPECT_EQ(job.wait().status, 75);
  const Outcome outcome = run("infogeo net predict net.h5 t.csv -o p.csv");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("not complete"));
}

TEST_F(Net, EarlyStoppingKeepsTheBestEpoch) {
  write_examples("t.csv", 60, "kind");
  const json report = succeed(on_table("kind", "--hidden 64 --epochs 500 --validation 0.5 --patience 3"));
  EXPECT_EQ(report["stop_reason"], "early-stopping");
  const std::vector<double> trace = load_values("net.h5:/trace");
  const int best = succeed("infogeo info net.h5")["best_epoch"];
  ASSERT_EQ(std::ssize(trace), 7 * (best + 3));
  for (int epoch = 0; epoch < best + 3; ++epoch) EXPECT_GE(trace[7 * epoch + 5], trace[7 * (best - 1) + 5]);
  EXPECT_EQ(report["validation_loss"], trace[7 * (best - 1) + 5]);
}

TEST_F(Net, DivergenceNeverReplacesACheckpoint) {
  write_examples("t.csv", 40, "price");
  const Outcome outcome =
      run(on_table("price", "--likelihood gaussian --optimizer sgd --rate 1000 --checkpoint-steps 1"));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("diverged"));
  EXPECT_EQ(weights().size(), 12 * 4 + 6 * 13 + 7);  // reading refuses what is not finite
}

TEST_F(Net, FewImagesWithConstantAndRepeatedPixelsAreLearntFromIdxFiles) {
  std::string pixels;
  for (int image = 0; image < 8; ++image) {
    for (int pixel = 0; pixel < 36; ++pixel) pixels += static_cast<char>(pixel % 9 == image ? 255 : 0);
  }
  write_file("images", idx({8, 6, 6}, pixels));
  write_file("labels", idx({8}, {3, 1, 4, 1, 5, 9, 2, 6}));
  ASSERT_EQ(run("gzip -k images").status, 0);
  for (const std::string optimizer : {"kfac", "prong", "hessian-free"}) {
    succeed(train("--images images.gz --labels labels --hidden 20 --overwrite --optimizer " + optimizer));
    succeed("infogeo net predict net.h5 images -o p.h5 --overwrite");
    EXPECT_THAT(load_values("p.h5"), testing::ElementsAre(3, 1, 4, 1, 5, 9, 2, 6)) << optimizer;
  }
  EXPECT_THAT(load_values("net.h5:/input/scale"), testing::Each(load_values("net.h5:/input/scale")[8]));
}

TEST_F(Net, BadInputIsNamed) {
  write_file("images", idx({3, 2}, "abcdef"));
  write_file("labels", idx({3}, {0, 1, 0}));
  write_file("two", idx({2}, {0, 1}));
  write_file("cut", idx({3, 2}, "abcd"));
  write_file("long", idx({3, 2}, "abcdefg"));
  write_file("other", idx({3}, {0, 7, 0}));
  write_file("t.csv", "a,b,kind\n1.5,2,x\n3,nan,y\n");
  ASSERT_EQ(run("gzip -k cut && gzip -c images | head -c -9 >torn.gz").status, 0);
  const std::string good = "--images images --labels labels ";
  expect_refusal(train("--images images --labels two"), {"two has 2 labels", "3 items"});
  expect_refusal(train("--images cut --labels labels"), {"cut", "needs 6 bytes, and there are 4"});
  expect_refusal(train("--images cut.gz --labels labels"), {"cut.gz", "needs 6 bytes, and there are 4"});
  expect_refusal(train("--images long --labels labels"), {"there are more"});
  expect_refusal(train("--images torn.gz --labels labels"), {"torn.gz"});
  expect_refusal(on_table("kind", ""), {"t.csv[1] has nan in column 1 ('b')"});
  expect_refusal(train(good + "--test-images images --test-labels other"), {"other[1] is '7'"});
  expect_refusal(train(good + "--test-images labels --test-labels labels"), {"2 features"});
  expect_refusal(train("--images images --labels other --likelihood bernoulli"),
                 {"other[1] has 7", "from 0 to 1"});
  expect_refusal(train("--images images"), {"--labels"});
  expect_refusal(train(good + "--hidden 3,,4"), {"--hidden"});
  expect_refusal(train(good + "--batch-norm"), {"does not go with --optimizer kfac"});
  expect_refusal(train(good + "--test-images images"), {"go together"});
}

TEST_F(Net, TablesThatMayMisleadAreRefused) {
  std::string table = "region,400,410,kind\n";
  std::string words = "kind\n";
  std::string shuffled = ",kind\n";
  for (int k = 0; k < 30; ++k) {
    table += fmt::format("{},{}.5,1.5,{}\n", k % 3 == 0 ? "north" : "south", k, k % 2);
    words += k % 2 == 0 ? "red wine\n" : "white wine\n";
    shuffled += fmt::format("{},{}\n", 29 - k, std::array{"a", "A.", "nan"}[k % 3]);
  }
  write_file("t.csv", table);
  write_file("copy.csv", table);
  write_file("words.csv", words);
  write_file("short.csv", words.substr(0, words.rfind("white")));
  write_file("shuffled.csv", shuffled);
  save_array("x.h5", std::vector<double>(30, 1), {30, 1});
  const auto said = [](const std::string& flags) {
    return run(train("--overwrite --steps 1 --hidden 2 " + flags)).err;
  };
  EXPECT_THAT(said("--features t.csv --labels t.csv:kind"), HasSubstr("'region' holds text that repeats"));
  EXPECT_THAT(said("--features t.csv --labels t.csv:kind --without region"),
              HasSubstr("2 features: 400, 410; 2 classes: 0 (15), 1 (15)"));
  EXPECT_THAT(said("--features x.h5 --labels words.csv:kind"), HasSubstr("red wine (15)"));
  EXPECT_THAT(said("--features x.h5 --labels shuffled.csv:kind"), HasSubstr("kind[2] is missing"));
  expect_refusal(train("--overwrite --features x.h5 --labels short.csv"), {"'kind' stands only in this row"});
  write_file("t.csv", "a,kind\n1.5,0\n2.5,1\n");
  write_file("copy.csv", "a,kind\n1.5,0\n2.5,1\n");
  write_file("turned.csv", "kind,a\n0,1.5\n1,2.5\n");
  EXPECT_THAT(said("--features t.csv --labels copy.csv:kind"), HasSubstr("1 features: a;"));
  EXPECT_THAT(said("--features t.csv --labels t.csv --likelihood gaussian --test-features t.csv "
                   "--test-labels turned.csv"),
              HasSubstr("another order"));
}

TEST_F(Net, MnistIsLearntWithTheDefaults) {
  const std::string folder = data_file("mnist");
  if (folder.empty()) GTEST_SKIP() << "no MNIST in $INFOGEO_DATA";
  const json report = succeed(train(fmt::format(
      "--images {0}/train-images-idx3-ubyte.gz --labels {0}/train-labels-idx1-ubyte.gz "
      "--test-images {0}/t10k-images-idx3-ubyte.gz --test-labels {0}/t10k-labels-idx1-ubyte.gz --threads 1",
      folder)));
  EXPECT_GE(report["test_accuracy"], 0.982);
}

}  // namespace
}  // namespace infogeo::test
