#pragma once

#include "engine/io/hdf5.hpp"
#include "tests/reference/spd.hpp"
#include "tests/support/training.hpp"

namespace infogeo::test {

using reference::WideMatrix;
using Matrices = std::vector<WideMatrix>;

inline const std::vector<std::string> spd_metrics = {"affine", "fisher-rao", "log-euclidean", "wasserstein"};

/// Their eigenvalues are log-uniform about 1.
Matrices random_spd(int n, Index count, Index seed, double condition = 30);
/// Row by row.
WideMatrix square_of(const std::vector<double>& entries);

/// As the only dataset of an HDF5 file.
void save_array(const std::string& path, const std::vector<double>& values, const Shape& shape = {});
void save_matrices(const std::string& path, const Matrices& batch);
std::vector<double> load_values(const std::string& array);
Matrices load_matrices(const std::string& array);

/// The largest relative error of an item. Infinite if there are none, or the counts differ.
double worst_error(const Matrices& found, const Matrices& expected);
double worst_error(const std::vector<double>& found, const std::vector<double>& expected);

/// Runs geometry commands on the CPU, or on an emulated GPU.
class OnEachDevice : public InScratchFolder, public testing::WithParamInterface<std::string> {
 public:
  static auto devices() { return testing::Values("cpu", "emulated"); }
  static std::string name(const testing::TestParamInfo<std::string>& device) { return device.param; }

 protected:
  void SetUp() override;

  static bool is_emulated() { return GetParam() == "emulated"; }
  /// A command line that writes out.h5, unless `arguments` name another file.
  static std::string command(const std::string& arguments, int ranks = 1);
  static Matrices matrices_from(const std::string& arguments);
  static std::vector<double> values_from(const std::string& arguments);
};

}  // namespace infogeo::test
