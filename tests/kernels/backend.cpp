#include "tests/kernels/backend.hpp"

#include <cstdlib>

#include "kernels/core/error.hpp"
#include "kernels/cpu_device.hpp"
#include "kernels/cuda_module.hpp"

namespace infogeo::test {

std::vector<std::string> Backend::all() {
  std::vector<std::string> names = cpu::simd_levels();
  names.emplace_back("cuda");
  return names;
}

std::unique_ptr<Device> Backend::open(int threads) {
  return GetParam() == "cuda" ? open_first_gpu() : cpu::open_device(threads, GetParam());
}

void Backend::SetUp() {
  try {
    device_ = open(1);
  } catch (const Error& error) {
    // Whoever names a module expects it to run.
    if (GetParam() != "cuda" || std::getenv("INFOGEO_CUDA_MODULE") != nullptr) throw;
    GTEST_SKIP() << "no GPU: " << error.what();
  }
}

}  // namespace infogeo::test
