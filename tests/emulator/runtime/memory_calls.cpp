// The calls that allocate, fill and copy device memory.

#include <cstring>
#include <vector>

#include "tests/emulator/control.hpp"
#include "tests/emulator/device/memory.hpp"
#include "tests/emulator/runtime/call.hpp"
#include "tests/emulator/runtime/capture.hpp"
#include "tests/emulator/runtime/pinned_memory.hpp"
#include "tests/emulator/runtime/streams.hpp"

using namespace infogeo::emulator;

namespace {

enum class Place { pageable, pinned, device };

bool holds(Bytes range, const void* address, std::size_t size) {
  const auto* first = static_cast<const std::byte*>(address);
  const std::byte* end = range.data() + range.size();
  return first >= range.data() && first <= end && size <= static_cast<std::size_t>(end - first);
}

Place locate(const void* address, std::size_t size) {
  require(address != nullptr, cudaErrorInvalidValue, "a pointer is null");
  if (in_device_address_space(address)) {
    const Allocation* allocation = find_allocation(address);
    require(allocation != nullptr && holds(allocation->buffer.bytes(), address, size), cudaErrorInvalidValue,
            "the range is not inside one live device buffer");
    return Place::device;
  }
  const Bytes pinned = pinned_range_holding(address);
  if (pinned.empty()) return Place::pageable;
  require(holds(pinned, address, size), cudaErrorInvalidValue,
          "the range runs past the end of pinned memory");
  return Place::pinned;
}

void require_direction(cudaMemcpyKind kind, bool from_device, bool to_device) {
  if (kind == cudaMemcpyDefault) return;
  require(kind <= cudaMemcpyDeviceToDevice, cudaErrorInvalidMemcpyDirection, "unknown direction");
  require(from_device == (kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice) &&
              to_device == (kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice),
          cudaErrorInvalidValue, "the direction does not match the pointers");
}

void wait_for(Stream& stream) {
  stream.synchronise();
  ++counters().synchronisations;
}

enum class Call { asynchronous, synchronous };

// Follows "API synchronization behavior" in the CUDA runtime's reference.
void copy(void* target, const void* source, std::size_t size, cudaMemcpyKind kind, cudaStream_t handle,
          Call call) {
  current_device();
  Stream& stream = find_stream(handle);
  require(!is_captured(stream), cudaErrorNotSupported, "the emulator captures no copies");
  if (size == 0) return;
  const Place from = locate(source, size);
  const Place to = locate(target, size);
  require_direction(kind, from == Place::device, to == Place::device);
  const auto* first = static_cast<const std::byte*>(source);
  const auto* first_target = static_cast<const std::byte*>(target);
  require(first + size <= first_target || first_target + size <= first, cudaErrorInvalidValue,
          "the ranges overlap");

  if (from != Place::device && to == Place::device) counters().bytes_to_device += size;
  if (from == Place::device && to != Place::device) counters().bytes_from_device += size;

  if (from == Place::pageable && to == Place::device) {
    // Even cudaMemcpy returns once the bytes are staged, before they reach the device.
    if (call == Call::synchronous) wait_for(stream);
    stream.submit([target, staged = std::vector(first, first + size)] {
      std::memcpy(target, staged.data(), staged.size());
    });
    return;
  }
  stream.submit([=] { std::memcpy(target, source, size); });
  const bool within_device = from == Place::device && to == Place::device;
  const bool within_host = from != Place::device && to != Place::device;
  if (within_host || to == Place::pageable || (call == Call::synchronous && !within_device)) wait_for(stream);
}

}  // namespace

cudaError_t cudaMemGetInfo(std::size_t* free_bytes, std::size_t* total_bytes) {
  return runtime_call(__func__, [&] {
    const int device = current_device();
    if (free_bytes != nullptr) *free_bytes = free_bytes_on_device(device);
    if (total_bytes != nullptr) *total_bytes = settings().device_bytes;
  });
}

cudaError_t cudaMalloc(void** pointer, std::size_t size) {
  return runtime_call(__func__, [&] {
    require_output(pointer);
    require_no_capture();
    const int device = current_device();
    *pointer = nullptr;
    if (size == 0) return;
    *pointer = allocate_on_device(device, size);
    require(*pointer != nullptr, cudaErrorMemoryAllocation);
    ++counters().device_allocations;
  });
}

cudaError_t cudaFree(void* pointer) {
  return runtime_call(__func__, [&] {
    if (pointer == nullptr) return;
    const Allocation* allocation = find_allocation(pointer);
    require(allocation != nullptr && allocation->buffer.bytes().data() == pointer, cudaErrorInvalidValue,
            "the pointer is not the start of a live device buffer");
    synchronise_device(allocation->device);
    free_on_device(*allocation);
  });
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, std::size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return runtime_call(__func__, [&] { copy(target, source, size, kind, stream, Call::asynchronous); });
}

cudaError_t cudaMemcpy(void* target, const void* source, std::size_t size, cudaMemcpyKind kind) {
  return runtime_call(__func__, [&] { copy(target, source, size, kind, nullptr, Call::synchronous); });
}

cudaError_t cudaMemsetAsync(void* target, int value, std::size_t size, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    current_device();
    Stream& queue = find_stream(stream);
    if (size == 0) return;
    require(locate(target, size) != Place::pageable, cudaErrorInvalidValue,
            "the target is pageable host memory");
    queue.submit([=] { std::memset(target, value, size); });
  });
}
