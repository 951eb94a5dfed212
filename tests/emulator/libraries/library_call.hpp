#pragma once

// What the stand-ins for NVIDIA's libraries share.

#include "tests/emulator/device/memory.hpp"
#include "tests/emulator/runtime/call.hpp"
#include "tests/emulator/runtime/streams.hpp"

namespace infogeo::emulator {

/// As `runtime_call`, with a library's own statuses. The runtime's last error is not a library's to set.
template <class Status>
Status library_call(const char* name, Status refused, const std::function<void()>& body) {
  if (runtime_call(name, body) == cudaSuccess) return Status{};
  cudaGetLastError();
  return refused;
}

inline void require_argument(bool condition, const char* reason) {
  require(condition, cudaErrorInvalidValue, reason);
}

template <class T>
void require_on_device(const T* values, std::size_t count, int device) {
  if (count == 0) return;
  const Allocation* allocation = in_device_address_space(values) ? find_allocation(values) : nullptr;
  require_argument(allocation != nullptr && allocation->device == device,
                   "an array is not in this device's memory");
  const Bytes buffer = allocation->buffer.bytes();
  require_argument(static_cast<const void*>(values + count) <= buffer.data() + buffer.size(),
                   "an array runs past the end of its buffer");
}

/// A cuBLAS or cuSOLVER handle.
struct LibraryHandle {
  int device = current_device();
  cudaStream_t stream = nullptr;

  void submit(std::function<void()> work) const {
    require_argument(current_device() == device, "the handle belongs to another device");
    find_stream(stream).submit(std::move(work));
  }
};

}  // namespace infogeo::emulator
