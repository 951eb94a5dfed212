// The calls that describe devices.

#include <algorithm>

#include "tests/emulator/control.hpp"
#include "tests/emulator/device/limits.hpp"
#include "tests/emulator/runtime/call.hpp"

using namespace infogeo::emulator;

namespace {

cudaDeviceProp properties_of(int device) {
  require_device_exists(device);
  cudaDeviceProp properties = {};
  std::ranges::copy("emulated", properties.name);
  std::ranges::copy("emulated", properties.uuid.bytes);
  properties.pciBusID = settings().cards.empty() ? device : settings().cards[device];
  properties.uuid.bytes[15] = static_cast<char>(properties.pciBusID);
  properties.major = 9;
  properties.minor = 0;
  properties.multiProcessorCount = 2;
  properties.totalGlobalMem = settings().device_bytes;
  properties.l2CacheSize = 1 << 20;
  properties.warpSize = limits::warp_lanes;
  properties.maxThreadsPerBlock = limits::block_threads;
  properties.maxThreadsPerMultiProcessor = 2048;
  properties.maxBlocksPerMultiProcessor = 32;
  properties.regsPerBlock = properties.regsPerMultiprocessor = 64 << 10;
  std::ranges::copy(limits::block_extents, properties.maxThreadsDim);
  std::ranges::copy(limits::grid_extents, properties.maxGridSize);
  properties.sharedMemPerBlock = limits::shared_bytes;
  properties.sharedMemPerBlockOptin = limits::shared_bytes_opted_in;
  properties.reservedSharedMemPerBlock = 1 << 10;
  properties.sharedMemPerMultiprocessor =
      limits::shared_bytes_opted_in + properties.reservedSharedMemPerBlock;
  properties.unifiedAddressing = 1;
  return properties;
}

std::size_t attribute_of(const cudaDeviceProp& properties, cudaDeviceAttr attribute) {
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor:
      return properties.major;
    case cudaDevAttrComputeCapabilityMinor:
      return properties.minor;
    case cudaDevAttrMultiProcessorCount:
      return properties.multiProcessorCount;
    case cudaDevAttrL2CacheSize:
      return properties.l2CacheSize;
    case cudaDevAttrWarpSize:
      return properties.warpSize;
    case cudaDevAttrMaxThreadsPerBlock:
      return properties.maxThreadsPerBlock;
    case cudaDevAttrMaxThreadsPerMultiProcessor:
      return properties.maxThreadsPerMultiProcessor;
    case cudaDevAttrMaxBlocksPerMultiprocessor:
      return properties.maxBlocksPerMultiProcessor;
    case cudaDevAttrMaxGridDimX:
      return properties.maxGridSize[0];
    case cudaDevAttrMaxGridDimY:
      return properties.maxGridSize[1];
    case cudaDevAttrMaxGridDimZ:
      return properties.maxGridSize[2];
    case cudaDevAttrMaxSharedMemoryPerBlock:
      return properties.sharedMemPerBlock;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      return properties.sharedMemPerBlockOptin;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
      return properties.sharedMemPerMultiprocessor;
    case cudaDevAttrReservedSharedMemoryPerBlock:
      return properties.reservedSharedMemPerBlock;
    default:
      throw Refusal{cudaErrorNotSupported, "the emulator does not know this attribute"};
  }
}

}  // namespace

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  // Without a device the count is left unwritten, as it is without a driver.
  return runtime_call(__func__, [&] {
    require_output(count);
    *count = settings().devices;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return runtime_call(__func__, [&] {
    require_output(properties);
    *properties = properties_of(device);
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return runtime_call(__func__, [&] {
    require_output(value);
    *value = static_cast<int>(attribute_of(properties_of(device), attribute));
  });
}
