// What the geometry commands make of bad and unusual input.

#include <fmt/format.h>

#include <cmath>

#include "tests/support/geometry.hpp"

namespace infogeo::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class GeometryInput : public OnEachDevice {
 protected:
  /// Items 1, 2, 4 and 5 of x.h5 are bad, each in its own way; good.h5 has the others.
  static void save_mixed_batch() {
    const Matrices good = random_spd(2, 3, 1);
    save_matrices("good.h5", good);
    save_matrices("x.h5", {good[0], square_of({1, 2, 2, 1}), square_of({1, NAN, NAN, 1}), good[1],
                           square_of({2, 1, 0, 2}), square_of({1, 1, 1, 1}), good[2]});
  }
};

TEST_P(GeometryInput, ABadItemIsNamedWithItsFault) {
  const auto expect_named = [](const std::string& function, const std::vector<double>& bad,
                               std::vector<std::string> phrases) {
    Matrices batch = random_spd(2, 40, 1);
    batch[17] = batch[31] = square_of(bad);
    save_matrices("x.h5", batch);
    phrases.insert(phrases.end(), {"x.h5:/x[17]", "--on-error nan"});
    expect_refusal(command("spd " + function + " x.h5"), phrases);
    if (function == "log") expect_refusal(command("manifold mean x.h5 --on spd"), phrases);
  };
  expect_named("log", {1, 2, 2, 1}, {"indefinite", "eigenvalue is -1 ", "--ridge"});
  expect_named("log", {2, 1, 0, 2}, {"not symmetric", "entry [0, 1] is 1"});
  expect_named("log", {1, 0, 0, NAN}, {"not finite", "entry [1, 1] is nan"});
  expect_named("log", {0, 0, 0, 0}, {"singular", "rank is 0 of 2"});
  expect_named("exp", {1, INFINITY, INFINITY, 1}, {"not finite", "inf"});
  expect_named("exp", {800, 0, 0, 1}, {"no finite result"});
  expect_named("exp", {-800, 0, 0, -900}, {"underflows"});
  expect_named("sqrt --precision f32", {1e-50, 0, 0, 1e-50}, {"underflows", "--precision f64"});
  expect_named("sqrt --precision f32", {1e300, 0, 0, 1}, {"overflows", "--precision f64"});
}

TEST_P(GeometryInput, ABadItemOnAnotherRankEndsTheJobWithOneMessage) {
  Matrices batch = random_spd(2, 30, 1);
  batch[29] = square_of({1, 2, 2, 1});
  save_matrices("x.h5", batch);
  for (const char* arguments : {"spd log x.h5", "manifold distance x.h5 x.h5 --on spd --pairwise"})
    expect_refusal(command(arguments, 3), {"x.h5:/x[29]", "indefinite"});
}

TEST_P(GeometryInput, AverageReferencedChannelsAreSingularUntilRegularised) {
  const double third = 1.0 / 3;
  save_matrices(
      "c.h5", {square_of({1 - third, -third, -third, -third, 1 - third, -third, -third, -third, 1 - third})});
  save_matrices("i.h5", {WideMatrix::identity(3)});
  for (const std::string& metric : spd_metrics)
    expect_refusal(command("manifold distance i.h5 c.h5 --on spd --metric " + metric),
                   {"c.h5:/x[0]", "singular", "numerical rank is 2 of 3", "--shrinkage"});
  EXPECT_NEAR(values_from("manifold distance i.h5 c.h5 --on spd --ridge 0.01").at(0), std::log(101), 1e-12);
  EXPECT_NEAR(values_from("manifold distance i.h5 c.h5 --on spd --shrinkage 0.3").at(0),
              std::hypot(std::log(0.2), std::log(0.9), std::log(0.9)), 1e-12);
}

TEST_P(GeometryInput, TooFewSamplesGiveASingularCovarianceUnlessShrunk) {
  save_array("s.h5", {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9}, {1, 5, 3});
  EXPECT_THAT(run(command("spd covariance s.h5 --sample-axis last -o c.h5")).err, HasSubstr("singular"));
  expect_refusal(command("spd log c.h5"), {"c.h5:/result[0]", "numerical rank is 2 of 5"});
  succeed(command("spd covariance s.h5 --sample-axis last --shrinkage oas -o c.h5"));
  succeed(command("spd log c.h5"));
}

TEST_P(GeometryInput, NoStatusDependsOnScaleButOneMayOnPrecision) {
  save_matrices("tiny.h5", {square_of({2e-26, 1e-26, 1e-26, 2e-26})});
  const double half = std::log(3) / 2;
  const WideMatrix exact = square_of({std::log(1e-26) + half, half, half, std::log(1e-26) + half});
  EXPECT_LE(worst_error(matrices_from("spd log tiny.h5"), {exact}), 1e-15);
  EXPECT_LE(worst_error(matrices_from("spd log tiny.h5 --precision f32"), {exact}), 1e-6);
  save_matrices("near.h5", {square_of({1, 1 - 1e-8, 1 - 1e-8, 1})});
  EXPECT_LE(worst_error(values_from("spd log near.h5"), {-8.8637668, 9.5569140, 9.5569140, -8.8637668}),
            1e-8);
  expect_refusal(command("spd log near.h5 --precision f32"), {"singular in f32"});
}

TEST_P(GeometryInput, OnRequestTheGoodItemsAreDoneAndEachGetsAStatus) {
  save_mixed_batch();
  for (const char* form :
       {"spd sqrt {0}", "manifold geodesic {0} {0} --on spd", "manifold tangent {0} --on spd",
        "manifold distance {0} good.h5 --on spd --pairwise",
        "manifold log {0} {0} --on spd --metric wasserstein"}) {
    SCOPED_TRACE(form);
    const std::vector<double> good = values_from(fmt::format(fmt::runtime(form), "good.h5"));
    EXPECT_EQ(
        succeed(command(fmt::format(fmt::runtime(form), "x.h5") + " --on-error nan -o out.npy", 2))["failed"],
        4);
    EXPECT_THAT(load_values("out.status.npy"), ElementsAre(0, 3, 1, 0, 2, 3, 0));
    std::vector<double> found = load_values("out.npy");
    EXPECT_EQ(std::erase_if(found, [](double x) { return std::isnan(x); }), good.size() / 3 * 4);
    EXPECT_EQ(found, good);
    std::filesystem::remove("out.base.npy");
  }
}

TEST_P(GeometryInput, ABadPointIsNobodysNeighbourOrClassmate) {
  save_mixed_batch();
  succeed(command("manifold distance good.h5 x.h5 --on spd --nearest 1 --on-error nan"));
  EXPECT_THAT(load_values("out.h5:/indices"), ElementsAre(0, 3, 6));
  EXPECT_THAT(load_values("out.h5:/second_status"), ElementsAre(0, 3, 1, 0, 2, 3, 0));
  expect_refusal(command("manifold distance good.h5 x.h5 --on spd --nearest 4 --on-error nan"),
                 {"3 usable points"});
  for (const std::string& metric : spd_metrics) {
    const std::string flags = " --on spd --pairwise --on-error nan --metric " + metric;
    std::vector<double> found = values_from("manifold distance good.h5 x.h5" + flags);
    EXPECT_EQ(std::erase_if(found, [](double x) { return std::isnan(x); }), 3 * 4);
    EXPECT_EQ(found, values_from("manifold distance good.h5 good.h5" + flags));
  }
  save_array("y.h5", {10, 11, 12, 13, 14, 15, 16});
  for (const std::string method : {"mean", "knn"})
    EXPECT_THAT(values_from("manifold classify x.h5 y.h5 x.h5 --on spd --on-error nan --method " + method),
                ElementsAre(10, -1, -1, 13, -1, -1, 16));
  EXPECT_THAT(values_from("manifold cluster x.h5 --on spd --k 1 --on-error nan"),
              ElementsAre(0, -1, -1, 0, -1, -1, 0));
}

TEST_P(GeometryInput, AWassersteinGeodesicThatLeavesTheManifoldIsRefused) {
  save_matrices("i.h5", {WideMatrix::identity(2)});
  save_matrices("v.h5", {square_of({-3, 0, 0, 0})});
  expect_refusal(command("manifold exp i.h5 v.h5 --on spd --metric wasserstein"),
                 {"v.h5:/x[0]", "outside the manifold"});
  save_matrices("b.h5", {square_of({0.25, 0, 0, 1})});
  const std::string geodesic = "manifold geodesic i.h5 b.h5 --on spd --metric wasserstein --at ";
  EXPECT_THAT(values_from(geodesic + "1.5"),
              testing::Pointwise(testing::DoubleNear(1e-15), {0.0625, 0.0, 0.0, 1.0}));
  expect_refusal(command(geodesic + "3"), {"outside the manifold"});
}

TEST_P(GeometryInput, ArraysThatDoNotFitTogetherAreRefused) {
  save_matrices("three.h5", random_spd(2, 3, 1));
  save_matrices("four.h5", random_spd(2, 4, 1));
  save_matrices("larger.h5", random_spd(3, 3, 1));
  save_array("oblong.h5", std::vector<double>(24, 1), {4, 2, 3});
  save_array("w.h5", {1, -1, 1});
  expect_refusal(command("spd log oblong.h5"), {"oblong.h5", "(4, 2, 3)"});
  expect_refusal(command("manifold distance three.h5 four.h5 --on spd"), {"3 items", "has 4"});
  expect_refusal(command("manifold log three.h5 larger.h5 --on spd"), {"(2, 2)", "(3, 3)"});
  expect_refusal(command("manifold mean three.h5 --on spd --weights w.h5"), {"w.h5:/x[1]", "negative"});
  expect_refusal(command("manifold mean four.h5 --on spd --weights w.h5"), {"3 weights", "4 points"});
  expect_refusal(command("manifold tangent three.h5 --on spd --base four.h5"), {"--base takes one"});
  expect_refusal(command("manifold cluster three.h5 --on spd --k 4"), {"too few"});
  expect_refusal(command("spd log three.h5 -o three.h5"), {"both an input and the output"});
}

TEST_P(GeometryInput, AResultOfSeveralChunksReadsBackUnlessABitIsFlipped) {
  for (const std::string name : {"x.h5", "x.npy"}) succeed("infogeo spd generate --count 40001 -o " + name);
  const std::vector<double> values = load_values("x.npy");
  EXPECT_TRUE(load_values("x.h5") == values);
  std::string bytes = read_file("x.h5");
  bytes.at(bytes.find(std::string_view(reinterpret_cast<const char*>(&values[900]), 8))) ^= 1;
  write_file("x.h5", bytes);
  expect_refusal(command("spd log x.h5"), {"x.h5:/result", "checksum"});
}

TEST_P(GeometryInput, TablesKeepTheirIdsAndBatchesTheirAxes) {
  write_file("t.csv", "id,xx,xy,yx,yy\r\nleft,4,0,0,9\r\nright,16,0,0,1\r\n");
  succeed(command("spd sqrt t.csv -o roots.csv"));
  EXPECT_THAT(read_file("roots.csv"),
              testing::AllOf(HasSubstr(R"(0,"left",2,0,0,3)"), HasSubstr(R"(1,"right",4,0,0,1)")));
  save_array("last.h5", {4, 16, 1, 0, 0, 0, 0, 0, 0, 9, 1, 1}, {2, 2, 3});
  EXPECT_THAT(values_from("spd sqrt last.h5 --batch-axis last"),
              ElementsAre(2, 0, 0, 3, 4, 0, 0, 1, 1, 0, 0, 1));
  std::filesystem::rename("out.h5", "roots.h5");
  EXPECT_EQ(values_from("manifold distance last.h5 roots.h5 --on spd --batch-axis last").size(), 3);
  write_file("y.csv", "id,label\nright,a\nleft,b\n");
  succeed(command("manifold classify t.csv y.csv t.csv --on spd -o found.csv"));
  EXPECT_THAT(read_file("found.csv"),
              testing::AllOf(HasSubstr(R"("left","b")"), HasSubstr(R"("right","a")")));
  save_array("volume.h5", {1, 4, 9, 16, 25, 36}, {2, 3, 1, 1});
  EXPECT_EQ(succeed(command("spd sqrt volume.h5"))["shape"], nlohmann::json({2, 3, 1, 1}));
}

INSTANTIATE_TEST_SUITE_P(On, GeometryInput, OnEachDevice::devices(), OnEachDevice::name);

}  // namespace
}  // namespace infogeo::test
