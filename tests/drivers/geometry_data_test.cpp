// 50-digit results and public data that the repository may not hold. These tests are skipped without them.

#include <fmt/format.h>

#include <map>

#include "tests/support/geometry.hpp"

namespace infogeo::test {
namespace {

class GeometryData : public OnEachDevice {
 protected:
  void SetUp() override {
    OnEachDevice::SetUp();
    if (data_file("geometry").empty()) GTEST_SKIP() << "the data are not in $INFOGEO_DATA";
    std::filesystem::create_directory_symlink(std::filesystem::absolute(data_file("geometry")), "data");
  }

  static int correct(const std::string& name, const std::string& flags) {
    return succeed(
        command(fmt::format("manifold classify data/{0}.h5:/matrices data/{0}.h5:/labels --split "
                            "data/{0}.h5:/is_test --on spd {1}",
                            name, flags)))["correct"];
  }
};

TEST_P(GeometryData, EveryFamilyMatchesFiftyDigits) {
  const std::map<std::string, std::string> commands = {
      {"log_A", "spd log {0}/A"},
      {"exp_S", "spd exp {0}/S"},
      {"sqrt_A", "spd sqrt {0}/A"},
      {"invsqrt_A", "spd invsqrt {0}/A"},
      {"midpoint", "manifold geodesic {0}/A {0}/B --on spd"},
      {"dist_ai", "manifold distance {0}/A {0}/B --on spd"},
      {"dist_le", "manifold distance {0}/A {0}/B --on spd --metric log-euclidean"},
      {"dist_bw", "manifold distance {0}/A {0}/B --on spd --metric wasserstein"}};
  std::map<std::string, double> worst;
  for (const std::string& dataset : Hdf5File::open("data/spd_reference.h5").dataset_names()) {
    const std::filesystem::path path = dataset;
    const std::string result = path.filename();
    if (!commands.contains(result)) continue;
    const std::string family = path.parent_path().parent_path().filename();
    const std::string exact = "data/spd_reference.h5:" + dataset;
    const std::string arguments =
        fmt::format(fmt::runtime(commands.at(result)), exact.substr(0, exact.rfind('/')));
    const double error = result.starts_with("dist")
                             ? worst_error(values_from(arguments), load_values(exact))
                             : worst_error(matrices_from(arguments), load_matrices(exact));
    const bool cancels =
        (family == "close_pair" || family == "near_identity") && (result == "dist_le" || result == "dist_bw");
    const double condition = family.starts_with("cond") ? std::stod(family.substr(4)) : 1;
    EXPECT_LE(error, cancels ? 1e-6 : std::max(1e-12, 1e-15 * condition)) << dataset;
    double& entry = worst[cancels ? fmt::format("{}, {}", family, result) : family];
    entry = std::max(entry, error);
  }
  EXPECT_GE(worst.size(), 12);
  for (const auto& [family, error] : worst) fmt::print("{}: {:.0e}\n", family, error);
}

TEST_P(GeometryData, ClassifiersScoreAsPyRiemannDoes) {
  if (is_emulated()) GTEST_SKIP() << "too slow for the emulator";
  EXPECT_EQ(correct("eeg_motor_imagery", ""), 214);
  EXPECT_EQ(correct("eeg_motor_imagery", "--precision f32"), 214);
  EXPECT_EQ(correct("eeg_motor_imagery", "--metric log-euclidean"), 195);
  EXPECT_EQ(correct("connectomes", ""), 29);
  EXPECT_EQ(correct("brodatz", "--method knn"), 2295);
  EXPECT_EQ(correct("brodatz", "--method knn --metric log-euclidean"), 2291);
}

TEST_P(GeometryData, TheIndefiniteDiffusionTensorsAreFound) {
  const std::vector<double> is_spd = load_values("data/diffusion_tensors.h5:/is_spd");
  const std::string log = "spd log data/diffusion_tensors.h5:/matrices";
  expect_refusal(command(log),
                 {fmt::format("/matrices[{}] is indefinite", std::ranges::find(is_spd, 0) - is_spd.begin())});
  EXPECT_EQ(succeed(command(log + " --on-error nan"))["failed"], 28);
  for (Index item = 0; const double status : load_values("out.h5:/status"))
    EXPECT_EQ(status, is_spd[item++] == 1 ? 0 : 3);
}

INSTANTIATE_TEST_SUITE_P(On, GeometryData, OnEachDevice::devices(), OnEachDevice::name);

}  // namespace
}  // namespace infogeo::test
