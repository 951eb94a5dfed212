#include "tests/emulator/runtime/call.hpp"

#include <cstdio>
#include <mutex>
#include <optional>
#include <utility>

#include "tests/emulator/control.hpp"

namespace infogeo::emulator {
namespace {

std::mutex emulator_mutex;
// Aligned for the reason given at `shared_memory_anchor` in the shim.
alignas(64) thread_local cudaError_t last_error = cudaSuccess;
thread_local std::optional<int> chosen_device;

}  // namespace

cudaError_t runtime_call(const char* name, const std::function<void()>& body) {
  const std::scoped_lock lock(emulator_mutex);
  try {
    require(settings().devices > 0, cudaErrorNoDevice);
    body();
    return cudaSuccess;
  } catch (const Refusal& refusal) {
    if (!refusal.reason.empty())
      std::fprintf(stderr, "emulator: %s refused: %s\n", name, refusal.reason.c_str());
    return last_error = refusal.status;
  }
}

int current_device() {
  require(chosen_device.has_value(), cudaErrorDeviceUninitialized,
          "this thread has not called cudaSetDevice");
  return *chosen_device;
}

void require_device_exists(int device) {
  require(device >= 0 && device < settings().devices, cudaErrorInvalidDevice);
}

}  // namespace infogeo::emulator

using namespace infogeo::emulator;

cudaError_t cudaSetDevice(int device) {
  return runtime_call(__func__, [&] {
    require_device_exists(device);
    chosen_device = device;
  });
}

cudaError_t cudaGetDevice(int* device) {
  return runtime_call(__func__, [&] {
    require_output(device);
    *device = chosen_device.value_or(0);
  });
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return "no error";
    case cudaErrorInvalidValue:
      return "invalid argument";
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorInvalidConfiguration:
      return "invalid configuration argument";
    case cudaErrorInvalidMemcpyDirection:
      return "invalid copy direction for memcpy";
    case cudaErrorNoDevice:
      return "no CUDA-capable device is detected";
    case cudaErrorInvalidDevice:
      return "invalid device ordinal";
    case cudaErrorDeviceUninitialized:
      return "invalid device context";
    case cudaErrorInvalidResourceHandle:
      return "invalid resource handle";
    case cudaErrorHostMemoryAlreadyRegistered:
      return "part or all of the requested memory range is already mapped";
    case cudaErrorHostMemoryNotRegistered:
      return "pointer does not correspond to a registered memory region";
    case cudaErrorNotSupported:
      return "operation not supported";
    case cudaErrorUnsupportedPtxVersion:
      return "the provided PTX was compiled with an unsupported toolchain.";
    default:
      return "unrecognized error code";
  }
}
