// libFuzzer's way into a target. run.sh builds it.

#include <cstdint>
#include <cstdlib>
#include <fstream>

#include "tests/fuzz/targets.hpp"

namespace {

std::string target;

}  // namespace

/// The first argument is the folder of inputs, which starts with the target's examples.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** arguments) {
  target = std::getenv("INFOGEO_FUZZ_TARGET");
  for (int k = 0; const std::string& example : infogeo::fuzz::examples().at(target))
    std::ofstream(std::string((*arguments)[1]) + "/example-" + std::to_string(k++)) << example;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  infogeo::fuzz::run_target(target, {reinterpret_cast<const char*>(bytes), size});
  return 0;
}
