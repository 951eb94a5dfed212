#include "kernels/cuda/tuning.hpp"

#include <cstdlib>

#include "kernels/cuda/check.hpp"

namespace infogeo::cuda {
namespace {

int current_capability() {
  int ordinal = 0;
  int major = 0;
  int minor = 0;
  check(cudaGetDevice(&ordinal), "find its device");
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal), "describe the GPU");
  check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, ordinal), "describe the GPU");
  return 10 * major + minor;
}

}  // namespace

Tuning::Tuning() : capability_(current_capability()) {
  if (const char* list = std::getenv("INFOGEO_TUNING")) overrides_ = std::string(",") + list + ",";
}

int Tuning::operator[](const Knob& knob) const {
  if (!overrides_.empty()) {
    const std::string key = "," + std::string(knob.name) + "=";
    for (const int value : knob.candidates) {
      if (overrides_.find(key + std::to_string(value) + ",") != std::string::npos) return value;
    }
    if (overrides_.find(key) != std::string::npos)
      throw Error("INFOGEO_TUNING gives " + std::string(knob.name) +
                  " a value that is not among its candidates");
  }
  for (const Winner& winner : winners) {
    if (winner.capability == capability_ && winner.knob->name == knob.name) return winner.value;
  }
  return knob.candidates[0];
}

}  // namespace infogeo::cuda
