#include "tests/support/geometry.hpp"

#include <fmt/format.h>

#include "engine/io/array/array_reader.hpp"
#include "kernels/matrices/planted.hpp"

namespace infogeo::test {

Matrices random_spd(int n, Index count, Index seed, double condition) {
  Matrices batch;
  std::vector<double> entries(Index{n} * n);
  for (Index item = 0; item < count; ++item) {
    plant_matrix(n, condition, seed, item, entries.data());
    batch.emplace_back(n, entries.data());
  }
  return batch;
}

WideMatrix square_of(const std::vector<double>& entries) {
  return {static_cast<int>(std::lround(std::sqrt(entries.size()))), entries.data()};
}

void save_array(const std::string& path, const std::vector<double>& values, const Shape& shape) {
  std::filesystem::remove(path);
  Hdf5File::create(path, path, {"a-users-own", 1, "an array"}).write("/x", values, shape);
}

void save_matrices(const std::string& path, const Matrices& batch) {
  std::vector<double> values;
  for (const WideMatrix& matrix : batch) std::ranges::copy(matrix.rounded(), std::back_inserter(values));
  save_array(path, values, {std::ssize(batch), batch[0].n(), batch[0].n()});
}

std::vector<double> load_values(const std::string& array) {
  const ArrayReader reader(array, {});
  std::vector<double> values(reader.items());
  reader.read(0, reader.items(), values.data());
  return values;
}

Matrices load_matrices(const std::string& array) {
  const ArrayReader reader(array, {.item_rank = 2, .square = true});
  std::vector<double> entries(reader.item_size());
  Matrices batch;
  for (Index item = 0; item < reader.items(); ++item) {
    reader.read(item, 1, entries.data());
    batch.push_back(square_of(entries));
  }
  return batch;
}

double worst_error(const Matrices& found, const Matrices& expected) {
  if (found.empty() || found.size() != expected.size()) return HUGE_VAL;
  double worst = 0;
  for (std::size_t i = 0; i < found.size(); ++i)
    worst = std::max(worst, reference::relative_error(found[i], expected[i]));
  return worst;
}

double worst_error(const std::vector<double>& found, const std::vector<double>& expected) {
  const auto one_by_one = [](const std::vector<double>& values) {
    Matrices batch;
    for (const double& value : values) batch.emplace_back(1, &value);
    return batch;
  };
  return worst_error(one_by_one(found), one_by_one(expected));
}

void OnEachDevice::SetUp() {
  InScratchFolder::SetUp();
  if (is_emulated() && !std::filesystem::exists(INFOGEO_TEST_MODULES "/libinfogeo_cuda_emulated.so"))
    GTEST_SKIP() << "this build has no CUDA";
}

std::string OnEachDevice::command(const std::string& arguments, int ranks) {
  return fmt::format("{} {} infogeo {} --device {} --overwrite{}",
                     ranks == 1 ? "" : fmt::format("mpi {}", ranks), is_emulated() ? with_gpus(ranks) : "",
                     arguments, is_emulated() ? "cuda" : "cpu",
                     arguments.find(" -o ") == std::string::npos ? " -o out.h5" : "");
}

Matrices OnEachDevice::matrices_from(const std::string& arguments) {
  succeed(command(arguments));
  return load_matrices("out.h5");
}

std::vector<double> OnEachDevice::values_from(const std::string& arguments) {
  succeed(command(arguments));
  return load_values("out.h5");
}

}  // namespace infogeo::test
