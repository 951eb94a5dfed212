// What a launch must satisfy before it is queued.

#include "tests/emulator/runtime/launch.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "tests/emulator/control.hpp"
#include "tests/emulator/device/kernel_info.hpp"
#include "tests/emulator/device/limits.hpp"
#include "tests/emulator/device/memory.hpp"
#include "tests/emulator/runtime/call.hpp"
#include "tests/emulator/runtime/capture.hpp"
#include "tests/emulator/runtime/pinned_memory.hpp"
#include "tests/emulator/runtime/streams.hpp"

namespace infogeo::emulator {
namespace {

// The opt-in is per device. It replaces the default, so it can lower the limit too.
std::size_t& dynamic_shared_limit(const void* kernel) {
  static auto& by_device_and_kernel = *new std::map<std::pair<int, const void*>, std::size_t>;
  const std::size_t by_default =
      limits::shared_bytes - std::min(limits::shared_bytes, describe_kernel(kernel).static_shared_bytes);
  return by_device_and_kernel.try_emplace({current_device(), kernel}, by_default).first->second;
}

bool fits(dim3 shape, const int (&most)[3]) {
  const auto within = [](unsigned extent, unsigned limit) { return extent >= 1 && extent <= limit; };
  return within(shape.x, most[0]) && within(shape.y, most[1]) && within(shape.z, most[2]);
}

void check_launch(const Launch& launch, const Stream& stream) {
  const KernelInfo& kernel = describe_kernel(launch.kernel);
  const auto expect = [&](bool condition, cudaError_t status, const char* reason) {
    if (!condition) throw Refusal{status, reason + ("\n  in " + kernel.name)};
  };
  const int device = current_device();
  expect(stream.device() == device, cudaErrorInvalidResourceHandle, "the stream belongs to another device");

  const unsigned threads = launch.threads.x * launch.threads.y * launch.threads.z;
  expect(fits(launch.blocks, limits::grid_extents), cudaErrorInvalidConfiguration,
         "the grid is empty or too large");
  expect(fits(launch.threads, limits::block_extents) && threads <= limits::block_threads,
         cudaErrorInvalidConfiguration, "the block is empty or too large");
  expect(std::cmp_less_equal(threads, kernel.max_threads), cudaErrorInvalidValue,
         "more threads than __launch_bounds__ allows");
  expect(launch.shared_bytes <= dynamic_shared_limit(launch.kernel), cudaErrorInvalidValue,
         "more shared memory than 48 KiB, or than cudaFuncSetAttribute allowed");

  for (const void* pointer : launch.pointers) {
    expect(pointer == nullptr || in_device_address_space(pointer) || !pinned_range_holding(pointer).empty(),
           cudaErrorInvalidValue, "an argument holds a pointer to pageable host memory");
    const Allocation* allocation = find_allocation(pointer);
    expect(allocation == nullptr || allocation->device == device, cudaErrorInvalidValue,
           "an argument holds a pointer to another device's memory");
  }
}

}  // namespace

void submit_launch(Launch launch, cudaStream_t stream) {
  runtime_call("launch", [&] {
    require(!settings().has_old_driver, cudaErrorUnsupportedPtxVersion);
    Stream& queue = find_stream(stream);
    check_launch(launch, queue);
    if (!is_captured(queue)) ++counters().launches;
    queue.submit([queued = std::move(launch)] { run_grid(queued); });
  });
}

}  // namespace infogeo::emulator

using namespace infogeo::emulator;

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return runtime_call(__func__, [&] {
    require(kernel != nullptr, cudaErrorInvalidValue, "the kernel is null");
    if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) {
      require(value >= -1 && value <= 100, cudaErrorInvalidValue, "the carve-out is not a percentage");
      return;
    }
    require(attribute == cudaFuncAttributeMaxDynamicSharedMemorySize, cudaErrorNotSupported,
            "the emulator does not know this attribute");
    require(
        value >= 0 && value + describe_kernel(kernel).static_shared_bytes <= limits::shared_bytes_opted_in,
        cudaErrorInvalidValue, "static and dynamic shared memory together exceed 227 KiB");
    dynamic_shared_limit(kernel) = value;
  });
}
