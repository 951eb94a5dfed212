#include "tests/reference/mixture.hpp"

#include <fmt/format.h>

#include <csignal>
#include <filesystem>
#include <numbers>

#include "engine/svi/striped_order.hpp"
#include "kernels/core/random.hpp"
#include "tests/support/geometry.hpp"
#include "tests/support/training.hpp"

namespace infogeo::test {
namespace {

using reference::Mixture;
using reference::MixturePriors;
using reference::NormalWishart;
using reference::Row;
using reference::Rows;
using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;

constexpr std::array planted_shares = {0.5, 0.3, 0.2};

int planted_cluster(Index row, Index rows) { return (10 * row >= 5 * rows) + (10 * row >= 8 * rows); }

/// Sorted by cluster. Cluster k lies `gap` k along the first axis and has (1 + k) / 2 times the deviations of
/// a random walk over the columns.
Rows planted_rows(Index count, Index columns, double gap) {
  Rows rows;
  for (Index i = 0; i < count; ++i) {
    Random random(1, RandomUse::planted_matrices, i);
    const int k = planted_cluster(i, count);
    Row& row = rows.emplace_back(columns);
    double walk = 0;
    for (double& value : row) {
      walk += standard_normal(random);
      value = (1 + k) / 2.0 * walk;
    }
    row[0] += gap * k;
  }
  return rows;
}

void save_rows(const std::string& path, const Rows& rows) {
  std::vector<double> values;
  for (const Row& row : rows) values.insert(values.end(), row.begin(), row.end());
  save_array(path, values, {std::ssize(rows), rows[0].size()});
}

std::vector<double> traced_bounds(const std::string& path) {
  std::vector<double> bounds;
  for (const auto& step : read_matrix(path, "/trace")) bounds.push_back(step[3]);
  return bounds;
}

/// The components' parameters, from what the file tells its user.
void load_components(const std::string& path, Mixture& mixture) {
  const std::vector<double> counts = load_values(path + ":/counts");
  const std::vector<double> means = load_values(path + ":/means");
  const std::vector<double> covariances = load_values(path + ":/covariances");
  const double* mean = means.data();
  const double* covariance = covariances.data();
  for (std::size_t k = 0; k < counts.size(); ++k) {
    mixture.components[k] = mixture.prior;
    mixture.components[k].alpha += counts[k];
    for (NormalWishart& block : mixture.components[k].blocks) {
      block.beta += counts[k];
      block.nu += counts[k];
      for (double& value : block.mean) value = *mean++;
      for (double& value : block.scatter.reshaped()) value = block.nu * *covariance++;
    }
  }
}

void expect_components(const std::string& path, const Mixture& expected) {
  Mixture found = expected;
  load_components(path, found);
  for (std::size_t k = 0; k < found.components.size(); ++k) {
    EXPECT_NEAR(found.components[k].alpha, expected.components[k].alpha, 1e-8);
    for (std::size_t b = 0; b < found.prior.blocks.size(); ++b) {
      const NormalWishart& ours = found.components[k].blocks[b];
      const NormalWishart& truth = expected.components[k].blocks[b];
      EXPECT_LT((ours.mean - truth.mean).norm(), 1e-9) << "component " << k;
      EXPECT_LT((ours.scatter - truth.scatter).norm(), 1e-9 * truth.scatter.norm()) << "component " << k;
    }
  }
}

void expect_same_datasets(const std::string& a, const std::string& b) {
  const std::vector<std::string> names = Hdf5File::open(a).dataset_names();
  ASSERT_EQ(names, Hdf5File::open(b).dataset_names());
  const auto bytes_of = [](const std::string& path, const std::string& name) {
    const std::vector<double> values = Hdf5File::open(path).dataset(name).read_all<double>();
    return std::string(reinterpret_cast<const char*>(values.data()), 8 * values.size());
  };
  for (const std::string& name : names)
    EXPECT_TRUE(bytes_of(a, name) == bytes_of(b, name)) << name << " of " << a << " and " << b;
}

std::string fit_mixture(const std::string& flags) {
  return " infogeo mixture train x.h5 --device cpu --threads 1 " + flags;
}

class MixtureForms : public InScratchFolder, public testing::WithParamInterface<std::string> {
 protected:
  static bool is_diagonal() { return GetParam() == "diagonal"; }
  static std::string train(const std::string& flags) {
    return fit_mixture(fmt::format("--covariance {} {}", GetParam(), flags));
  }
  static std::string train(const MixturePriors& priors, const std::string& flags) {
    return train(fmt::format(
        "--weight-prior {} --mean-prior {} --covariance-prior {} "
        "--degrees-of-freedom {} --ridge {} {}",
        priors.weight, priors.mean, priors.covariance, priors.degrees_of_freedom, priors.ridge, flags));
  }
};

INSTANTIATE_TEST_SUITE_P(Both, MixtureForms, testing::Values("full", "diagonal"),
                         [](const auto& form) { return form.param; });

TEST_P(MixtureForms, OneComponentIsTheConjugatePosteriorAndItsBoundTheEvidence) {
  const Rows rows = planted_rows(300, 3, 2);
  save_rows("x.h5", rows);
  Mixture exact(rows, 1, is_diagonal(), {});
  double log_evidence = 0;  // by the chain rule
  for (const Row& row : rows) {
    log_evidence += exact.predictive_log_density(row);
    exact.components[0].alpha += 1;
    for (NormalWishart& block : exact.components[0].blocks) block.observe(row, 1, exact.noise);
  }
  EXPECT_NEAR(succeed(train({}, "--components 1 --steps 2 -o m.h5"))["bound"], log_evidence / 300, 1e-11);
  expect_components("m.h5", exact);

  // With steps of 1/t, an epoch's batches average to the same.
  succeed(train({}, "--components 1 --batch 50 --epochs 1 --kappa 1 --tau 0 -o batches.h5"));
  expect_components("batches.h5", exact);
}

TEST_P(MixtureForms, StepsAndPredictionsMatchTheTextbook) {
  // The rows fill several tiles. With 16 columns, a full covariance's moments take two products.
  for (const auto& [count, columns, steps_per_epoch] : {std::array{600, 3, 2}, {60, 16, 1}}) {
    const Rows rows = planted_rows(count, columns, 2);
    save_rows("x.h5", rows);
    const MixturePriors priors{.ridge = 0.01};
    const int batch_size = count / steps_per_epoch;
    const std::string command = train(
        priors, fmt::format("--components 3 --batch {} --kappa 0.6 --tau 2 --seed 5 -o m.h5", batch_size));
    Mixture expected(rows, 3, is_diagonal(), priors);
    succeed(command + " --overwrite --steps 0");
    load_components("m.h5", expected);

    StripedOrder order(count, count, 5);
    std::vector<double> bounds;
    for (int step = 0; step < 3; ++step) {
      Rows batch;
      for (int i = 0; i < batch_size; ++i)
        batch.push_back(rows[order.at(step / steps_per_epoch, step % steps_per_epoch * batch_size + i).item]);
      bounds.push_back(expected.bound(batch, count));
      expected.step(batch, count, std::pow(3 + step, -0.6));
    }
    succeed(command + " --resume --steps 3");
    expect_components("m.h5", expected);
    EXPECT_THAT(traced_bounds("m.h5"), Pointwise(DoubleNear(1e-9), bounds));

    std::vector<double> shares;
    std::vector<double> labels;
    std::vector<double> log_densities;
    double mean = 0;
    for (const Row& row : rows) {
      const Eigen::ArrayXd of_row = expected.responsibilities(row);
      shares.insert(shares.end(), of_row.begin(), of_row.end());
      Index best = 0;
      of_row.maxCoeff(&best);
      labels.push_back(static_cast<double>(best));
      mean += log_densities.emplace_back(expected.predictive_log_density(row)) / count;
    }
    EXPECT_NEAR(succeed("infogeo mixture predict m.h5 x.h5 -o p.h5 --overwrite")["mean_log_density"], mean,
                1e-9);
    EXPECT_EQ(load_values("p.h5:/result"), labels);
    EXPECT_THAT(load_values("p.h5:/responsibilities"), Pointwise(DoubleNear(1e-9), shares));
    EXPECT_THAT(load_values("p.h5:/log_density"), Pointwise(DoubleNear(1e-9), log_densities));
  }
}

TEST_P(MixtureForms, TheBoundOfFullBatchesNeverFallsEvenAtAMerge) {
  save_rows("x.h5", planted_rows(4000, 2, 8));
  const std::string flags = "--components 12 --batch 4000 --epochs 60 ";
  const nlohmann::json merged = succeed(train(flags + "--kappa 0 -o merged.h5"));
  const nlohmann::json plain = succeed(train(flags + "--kappa 0 --no-merges -o plain.h5"));
  succeed(train(flags + "--kappa 0.5 --no-merges -o damped.h5"));
  EXPECT_LT(merged["components_in_use"], plain["components_in_use"]);
  for (const char* path : {"merged.h5", "plain.h5", "damped.h5"}) {
    const std::vector<double> bounds = traced_bounds(path);
    ASSERT_EQ(bounds.size(), 60);
    for (int step = 1; step < 60; ++step) EXPECT_GE(bounds[step], bounds[step - 1] - 1e-12) << path << step;
  }
}

TEST_P(MixtureForms, RanksThreadsStreamingAndResumingChangeNoBit) {
  save_rows("x.h5", planted_rows(5003, 3, 6));
  const std::string command = train("--components 9 --batch 1100 --epochs 12 ");
  const int in_use = succeed(command + "-o one.h5")["components_in_use"];
  EXPECT_TRUE(in_use < 9 ||
              is_diagonal());  // merges take part; slanted clusters need every diagonal component
  succeed("mpi 2" + command + "--resident no -o two.h5");
  succeed("mpi 3" + command + "--checkpoint-steps 7 -o three.h5");
  succeed(command + "--threads 3 -o threads.h5");
  // Before the first round of merges, and then within one.
  succeed(command + "--resume --steps 8 -o resumed.h5");
  succeed("mpi 3" + command + "--resume --steps 23 -o resumed.h5");
  EXPECT_TRUE(Hdf5File::open("resumed.h5").has("/state/merge_sums"));
  succeed(command + "--resume --resident no --threads 2 -o resumed.h5");
  for (const char* other : {"two.h5", "three.h5", "threads.h5", "resumed.h5"})
    expect_same_datasets("one.h5", other);

  const std::string finished = read_file("resumed.h5");
  succeed(command + "--resume -o resumed.h5");
  EXPECT_TRUE(read_file("resumed.h5") == finished);
  succeed(command + "--seed 1 -o seed.h5");
  EXPECT_NE(load_values("seed.h5:/means"), load_values("one.h5:/means"));
}

TEST_P(MixtureForms, UnitsAndOffsetsChangeOnlyTheDensitysUnit) {
  Rows rows = planted_rows(500, 2, 8);
  save_rows("x.h5", rows);
  const double plain = succeed(train("--components 3 --steps 30 -o plain.h5"))["bound"];
  for (Row& row : rows) row = Eigen::Vector2d(1e9 + row[0], 1e-60 * row[1]);
  save_rows("x.h5", rows);
  EXPECT_NEAR(succeed(train("--components 3 --steps 30 -o moved.h5"))["bound"], plain - std::log(1e-60),
              1e-6);
  EXPECT_THAT(load_values("moved.h5:/weights"),
              Pointwise(DoubleNear(1e-6), load_values("plain.h5:/weights")));
}

TEST_P(MixtureForms, ConstantAndRepeatedColumnsAndRowsAreFitted) {
  save_array("x.h5", {1, 1, 7, 1, 1, 7, 2, 2, 7, 2, 2, 7}, {4, 3});
  const Outcome outcome = run(train("--components 4 -o m.h5"));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("column 2 of x.h5:/x is constant"));
  EXPECT_TRUE(succeed("infogeo mixture predict m.h5 x.h5")["mean_log_density"].is_number());
  expect_refusal(train("--components 2 --ridge 0 -o n.h5"), {"column 2", "constant", "--ridge"});
  save_array("x.h5", {5}, {1, 1});
  EXPECT_EQ(succeed(train("--components 1 -o lone.h5"))["components_in_use"], 1);
}

class Mixtures : public InScratchFolder {};

class ColumnSurveys : public InScratchFolder {};

TEST_F(ColumnSurveys, ANetworksScalingHasTheSameBitsOnAnyNumberOfRanks) {
  save_rows("x.h5", planted_rows(3001, 40, 6));  // four blocks
  const std::string train =
      " infogeo net train --features x.h5 --autoencoder --hidden 2 --optimizer sgd --steps 1 --device cpu "
      "--threads 1 -o ";
  succeed(train + "one.h5");
  succeed("mpi 3" + train + "three.h5");
  for (const std::string name : {":/input/offset", ":/input/scale"})
    EXPECT_EQ(load_values("one.h5" + name), load_values("three.h5" + name));
}

class MixturesOnAGpu : public InScratchFolder {
 protected:
  void SetUp() override {
    InScratchFolder::SetUp();
    if (!std::filesystem::exists(INFOGEO_TEST_MODULES "/libinfogeo_cuda_emulated.so"))
      GTEST_SKIP() << "this build has no CUDA";
  }

  static nlohmann::json fit(int ranks, const std::string& flags) {
    return succeed(fmt::format("{} {} infogeo mixture train x.h5 --device cuda --threads 2 {}",
                               ranks == 1 ? "" : fmt::format("mpi {}", ranks), with_gpus(ranks), flags));
  }

  /// Fits cpu.h5 and gpu.h5, and returns the components in use.
  static int expect_the_fit_of_a_cpu(const std::string& flags) {
    const nlohmann::json on_cpu = succeed(fit_mixture(flags + " --overwrite -o cpu.h5"));
    EXPECT_EQ(on_cpu["device"], "cpu");
    EXPECT_EQ(fit(1, flags + " --overwrite -o gpu.h5")["device"], "cuda");
    for (const std::string& name : Hdf5File::open("cpu.h5").dataset_names())
      EXPECT_THAT(load_values("gpu.h5:" + name), Pointwise(DoubleNear(1e-6), load_values("cpu.h5:" + name)))
          << name;
    return on_cpu["components_in_use"];
  }
};

TEST_F(MixturesOnAGpu, TheFitIsThatOfACpuAndRanksAndResumingChangeNoBit) {
  Rows rows = planted_rows(1203, 3, 6);
  for (Row& row : rows) row[2] = std::round(row[2]);  // a grid, whose noise enters the moments
  rows[700][1] = 1e4;                                 // an outlier
  save_rows("x.h5", rows);
  const std::string flags = "--components 9 --batch 610 --epochs 14";
  EXPECT_LT(expect_the_fit_of_a_cpu(flags), 9);  // merges take part
  fit(2, flags + " --resident no -o two.h5");
  fit(3, flags + " --resume --steps 23 -o resumed.h5");
  fit(1, flags + " --resume -o resumed.h5");
  for (const char* other : {"two.h5", "resumed.h5"}) expect_same_datasets("gpu.h5", other);
  expect_the_fit_of_a_cpu("--components 4 --covariance diagonal --steps 8");
}

TEST_F(MixturesOnAGpu, ManyMomentsAndManyTilesAreTakenInParts) {
  save_rows("x.h5", planted_rows(300, 45, 2));  // 1,081 moments
  expect_the_fit_of_a_cpu("--components 3 --steps 2");
  std::filesystem::remove("x.h5");
  save_rows("x.h5", planted_rows(66000, 1, 4));  // more than 256 tiles
  expect_the_fit_of_a_cpu("--components 2 --batch 66000 --steps 1");
}

TEST_F(Mixtures, APlantedMixtureIsRecoveredFromASortedFile) {
  constexpr Index rows = 40000;
  save_rows("x.h5", planted_rows(rows, 2, 10));
  succeed(fit_mixture("-o m.h5"));
  const nlohmann::json found = succeed("infogeo mixture show m.h5")["components"];
  ASSERT_EQ(found.size(), 3);
  const Matrices covariances = load_matrices("m.h5:/covariances");
  for (int k = 0; k < 3; ++k) {
    const double deviation = (1 + k) / 2.0;
    EXPECT_NEAR(found[k]["weight"], planted_shares[k], 0.005);
    EXPECT_NEAR(found[k]["mean"][0], 10 * k, 0.05 * deviation);
    EXPECT_NEAR(found[k]["mean"][1], 0, 0.05 * deviation);
    EXPECT_NEAR(found[k]["standard_deviation"][0], deviation, 0.05 * deviation);
    const WideMatrix planted = square_of({1, 1, 1, 2}) * (deviation * deviation);
    EXPECT_LT(reference::relative_error(covariances[found[k]["component"].get<int>()], planted), 0.05);
  }

  succeed("infogeo mixture predict m.h5 x.h5 --threads 1 -o p.h5");
  const std::vector<double> labels = load_values("p.h5:/result");
  Index wrong = 0;
  for (Index i = 0; i < rows; ++i)
    wrong += labels[i] != found[planted_cluster(i, rows)]["component"].get<int>();
  EXPECT_LT(wrong, 10);
}

TEST_F(Mixtures, PredictionsAreTheSameOnAnyNumberOfRanks) {
  save_rows("x.h5", planted_rows(25000, 2, 3));  // three pieces, with this many components
  succeed(fit_mixture("--components 100 --steps 1 -o m.h5"));
  const std::string predict = " infogeo mixture predict m.h5 x.h5 --device cpu ";
  EXPECT_EQ(succeed(predict + "--threads 2 -o one.h5")["mean_log_density"],
            succeed("mpi 2" + predict + "--threads 1 -o two.h5")["mean_log_density"]);
  expect_same_datasets("one.h5", "two.h5");
}

TEST_F(Mixtures, ASignalLeavesACheckpointThatResumesToTheSameBits) {
  save_rows("x.h5", planted_rows(3000, 2, 6));
  const std::string command = fit_mixture("--batch 1000 --epochs 10000000 ");
  Process training("exec" + command + "--checkpoint-steps 21 -o m.h5");
  wait_for_file("m.h5");
  training.signal(SIGUSR1);
  EXPECT_EQ(training.wait().status, 75);
  const nlohmann::json info = succeed("infogeo info m.h5");
  EXPECT_EQ(info["stop_reason"], "signal");
  EXPECT_THAT(run("infogeo mixture show m.h5").err, HasSubstr("warning: m.h5 is a checkpoint"));
  const std::string rest = fmt::format("--steps {} ", info["steps_done"].get<int>() + 5);
  succeed(command + rest + "--resume -o m.h5");
  succeed(command + rest + "-o straight.h5");
  expect_same_datasets("m.h5", "straight.h5");
}

TEST_F(Mixtures, ATablesColumnsGoByName) {
  write_file("a.csv", "id,mass,kind,length\nu,1.5,x,10\nv,1.7,x,11\nw,8.5,y,30\nz,8.1,y,32\n");
  write_file("b.csv", "id,length,mass\nu,10,1.5\nv,11,1.7\nw,30,8.5\nz,32,8.1\n");
  write_file("c.csv", "width,mass\n1.5,2.5\n");
  succeed("infogeo mixture train a.csv --columns mass,length --components 2 -o m.h5");
  EXPECT_THAT(run("infogeo mixture show m.h5").out, testing::ContainsRegex("mass +length"));
  succeed("infogeo mixture predict m.h5 a.csv -o of_a.csv");
  succeed("infogeo mixture predict m.h5 b.csv -o of_b.csv");
  EXPECT_THAT(read_file("of_a.csv"), testing::StartsWith("item,id,result,log_density,responsibilities_0,"));
  EXPECT_EQ(read_file("of_a.csv"), read_file("of_b.csv"));
  expect_refusal("infogeo mixture predict m.h5 c.csv", {"c.csv", "length"});
  expect_refusal("infogeo mixture train a.csv --components 2 -o n.h5", {"a.csv", "'x'"});
  expect_refusal("infogeo mixture train a.csv --columns mas --components 2 -o n.h5", {"mas", "mass"});
}

TEST_F(Mixtures, BadInputIsRefusedWithItsPlaceAndACure) {
  Rows rows = planted_rows(50, 3, 4);
  save_rows("x.h5", rows);
  expect_refusal(fit_mixture("--components 51 -o m.h5"), {"50 rows", "Lower --components"});
  expect_refusal(fit_mixture("--degrees-of-freedom 2 -o m.h5"), {"3 columns", "above 2"});
  expect_refusal(fit_mixture("--columns a -o m.h5"), {"need a table"});
  expect_refusal("infogeo mixture show x.h5", {"x.h5 is not a mixture model"});
  succeed(fit_mixture("--steps 1 -o good.h5"));

  rows[17][1] = NAN;
  save_rows("x.h5", rows);
  expect_refusal(fit_mixture("-o m.h5"), {"x.h5:/x[17] has nan in column 1", "remove the row"});
  expect_refusal("infogeo mixture predict good.h5 x.h5 -o p.h5", {"x.h5:/x[17] has nan in column 1"});
  rows[17][1] = 1e200;
  save_rows("x.h5", rows);
  expect_refusal("mpi 2" + fit_mixture("-o m.h5"), {"x.h5:/x[17]", "Change its unit"});
  rows[17][1] = 1e120;
  save_rows("x.h5", rows);
  expect_refusal("infogeo mixture predict good.h5 x.h5", {"x.h5:/x[17]", "is far from"});

  save_rows("x.h5", planted_rows(10, 4000, 1));
  expect_refusal(fit_mixture("-o m.h5"), {"4000 columns", "--covariance diagonal"});
  expect_refusal("infogeo mixture predict good.h5 x.h5", {"4000 values", "trained on 3"});
}

TEST_F(Mixtures, AResumeThatWouldChangeTheRunIsRefused) {
  Rows rows = planted_rows(50, 3, 4);
  save_rows("x.h5", rows);
  succeed(fit_mixture("--epochs 5 -o m.h5"));
  const std::string before = read_file("m.h5");
  const std::string resume = fit_mixture("--resume -o m.h5 ");
  expect_refusal(fit_mixture("-o m.h5"), {"already exists", "--resume"});
  expect_refusal(resume + "--components 4", {"--components"});
  expect_refusal(resume + "--seed 4", {"--seed"});
  expect_refusal(resume + "--no-merges", {"--no-merges"});
  expect_refusal(resume + "--epochs 4", {"A budget can only grow"});
  std::swap(rows[3], rows[4]);
  save_rows("x.h5", rows);
  expect_refusal(resume, {"other content"});
  EXPECT_TRUE(read_file("m.h5") == before);

  std::swap(rows[3], rows[4]);
  save_rows("x.h5", rows);
  EXPECT_EQ(succeed(resume + "--epochs 7")["steps"], 7);
  write_file("m.h5", before.substr(0, before.size() / 2));
  expect_refusal(resume, {"m.h5"});
}

}  // namespace
}  // namespace infogeo::test
