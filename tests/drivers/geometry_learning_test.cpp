// Classifiers and clustering, against loops over the reference's distances.

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "tests/support/geometry.hpp"

namespace infogeo::test {
namespace {

using testing::ElementsAre;

class Learning : public OnEachDevice {
 protected:
  /// 1 x 1 matrices, whose affine distances are those of these numbers.
  static void save_line(const std::string& path, std::vector<double> places) {
    for (double& place : places) place = std::exp(place);
    save_array(path, places, {std::ssize(places), 1, 1});
  }
};

TEST_P(Learning, TheNearestMeanAndTheNeighboursVoteAsDefined) {
  save_line("train.h5", {0, 1, 8, 4.5, 5, 5.5});
  save_array("y.h5", {-7, -7, -7, 20, 20, 20});
  save_line("test.h5", {3.9, 4.1, 7.5, 2.6});
  const std::string classify = "manifold classify train.h5 y.h5 test.h5 --on spd ";
  EXPECT_THAT(values_from(classify), ElementsAre(-7, 20, 20, -7));
  EXPECT_LE(worst_error(load_values("out.h5:/distance"), {0.9, 0.9, 2.5, 0.4}), 1e-13);
  EXPECT_THAT(values_from(classify + "--method knn"), ElementsAre(20, 20, -7, -7));
  EXPECT_THAT(values_from(classify + "--method knn --k 2"), ElementsAre(20, 20, -7, -7));  // ties
  EXPECT_THAT(values_from(classify + "--method knn --k 3"), ElementsAre(20, 20, 20, 20));
  save_array("truth.h5", {-7, 20, -7, 3});
  EXPECT_EQ(succeed(command(classify + "--test-labels truth.h5"))["accuracy"], 0.5);
}

TEST_P(Learning, NeighboursUnderEachMetricAreTheReferences) {
  const Matrices train = random_spd(3, 12, 1);
  const Matrices test = random_spd(3, 8, 2);
  save_matrices("train.h5", train);
  save_matrices("test.h5", test);
  save_array("y.h5", {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  for (const std::string& name : spd_metrics) {
    std::vector<double> nearest;
    for (const WideMatrix& point : test) {
      const auto distance = [&](const WideMatrix& other) {
        return reference::Metric{name}.distance(point, other);
      };
      nearest.push_back(static_cast<double>(std::ranges::min_element(train, {}, distance) - train.begin()));
    }
    for (const char* method : {"mean", "knn"})
      EXPECT_EQ(
          values_from(fmt::format("manifold classify train.h5 y.h5 test.h5 --on spd --metric {} --method {}",
                                  name, method)),
          nearest);
  }
}

TEST_P(Learning, NoGroupIsTestedOnItsOwnPoints) {
  // Each subject's points lie together, and the next subject has the other class.
  save_line("x.h5", {0, 0.1, 1, 1.1, 2, 2.1, 3, 3.1});
  write_file("y.csv",
             "subject,class,part,who\na,rest,train,s1\nb,rest,test,s1\nc,move,train,s2\nd,move,test,s2\n"
             "e,rest,train,s3\nf,rest,train,s3\ng,move,train,s4\nh,move,train,s4\n");
  const std::string classify = "manifold classify x.h5 y.csv:class --on spd --method knn ";
  const nlohmann::json grouped = succeed(command(classify + "--groups y.csv:who"));
  EXPECT_EQ(grouped["fold_accuracies"], nlohmann::json({0, 0, 0, 0}));
  EXPECT_THAT(load_values("out.h5:/fold"), ElementsAre(0, 0, 1, 1, 2, 2, 3, 3));
  succeed(command(classify + "--groups y.csv:who --folds 2"));
  EXPECT_THAT(load_values("out.h5:/fold"), ElementsAre(0, 0, 1, 1, 0, 0, 1, 1));
  EXPECT_EQ(succeed(command(classify + "--folds 8"))["correct"], 8);

  succeed(command(classify + "--folds 4"));
  const std::vector<double> folds = load_values("out.h5:/fold");
  EXPECT_EQ((std::set{folds[0], folds[1], folds[4], folds[5]}).size(), 4);

  EXPECT_EQ(succeed(command(classify + "--split y.csv:part"))["tested"], 2);
  EXPECT_THAT(load_values("out.h5:/index"), ElementsAre(1, 3));
  EXPECT_THAT(Hdf5File::open("out.h5").dataset("/result").read_strings(), ElementsAre("rest", "move"));
  expect_refusal(command(classify + "--split y.csv:who"), {"not a split"});
  expect_refusal(command(classify + "--groups y.csv:who --folds 5"), {"4 groups"});
  expect_refusal(command(classify), {"one way to test"});
}

TEST_P(Learning, ASavedModelPredictsAsItsRunDid) {
  succeed("infogeo spd generate -o x.h5 --count 24 --classes 3");
  save_matrices("test.h5", random_spd(3, 10, 2, 1000));
  for (const std::string flags : {"--metric wasserstein --shrinkage 0.2", "--method knn --k 3 --ridge 0.5"}) {
    const std::vector<double> labels =
        values_from("manifold classify x.h5 x.h5:/labels test.h5 --on spd --save-model m.h5 " + flags);
    const std::vector<double> distances = load_values("out.h5:/distance");
    EXPECT_EQ(values_from("manifold predict m.h5 test.h5"), labels);
    EXPECT_EQ(load_values("out.h5:/distance"), distances);
    EXPECT_EQ(succeed("infogeo info m.h5")["format"], "infogeo-classifier");
  }
  expect_refusal(command("manifold predict x.h5 test.h5"), {"x.h5 is not a classifier"});
}

TEST_P(Learning, KMeansFindsPlantedClustersAndTheirMeans) {
  const std::vector<double> scales = {1, 1e3, 1e7};
  Matrices points = random_spd(3, 30, 1, 4);
  std::vector<double> planted;
  for (int i = 0; i < 30; ++i) {
    points[i] = points[i] * scales[i % 3];
    planted.push_back(i % 3 == 0 ? 1 : 0);
  }
  save_matrices("x.h5", points);
  save_array("w.h5", planted);
  const Matrices first_mean = matrices_from("manifold mean x.h5 --on spd --weights w.h5");
  const nlohmann::json report = succeed(command("manifold cluster x.h5 --on spd --k 3 --restarts 2"));
  EXPECT_EQ(report["sizes"], nlohmann::json({10, 10, 10}));
  EXPECT_EQ(report["converged"], true);
  const std::vector<double> labels = load_values("out.h5");
  const Matrices centres = load_matrices("out.h5:/centres");
  double inertia = 0;
  for (int i = 0; i < 30; ++i) {
    EXPECT_EQ(labels[i], labels[i % 3]);
    inertia += std::pow(reference::affine_distance(points[i], centres[std::lround(labels[i])]), 2);
  }
  EXPECT_NEAR(report["inertia"], inertia, 1e-10);
  EXPECT_LE(worst_error({centres[std::lround(labels[0])]}, first_mean), 1e-11);
}

TEST_P(Learning, ClustersBeyondTheDistinctPointsStayEmptyWithAWarning) {
  const Matrices two = random_spd(3, 2, 1);
  save_matrices("x.h5", {two[0], two[1], two[0], two[1], two[0]});
  for (const std::string& metric : spd_metrics)
    EXPECT_THAT(run(command("manifold cluster x.h5 --on spd --k 3 --metric " + metric)).err,
                testing::HasSubstr("1 of the clusters are empty"));
}

INSTANTIATE_TEST_SUITE_P(On, Learning, OnEachDevice::devices(), OnEachDevice::name);

}  // namespace
}  // namespace infogeo::test
