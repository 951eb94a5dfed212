// Page-locked host memory: ordinary memory that copies read and write when they run, not when queued.

#include "tests/emulator/runtime/pinned_memory.hpp"

#include <cstdlib>
#include <map>

#include "tests/emulator/control.hpp"
#include "tests/emulator/device/memory.hpp"
#include "tests/emulator/runtime/call.hpp"
#include "tests/emulator/runtime/capture.hpp"
#include "tests/emulator/runtime/streams.hpp"

namespace infogeo::emulator {
namespace {

enum class Origin { allocated, registered };

struct PinnedRange {
  Bytes bytes;
  Origin origin;
};

std::map<const void*, PinnedRange>& ranges() {
  static auto& live = *new std::map<const void*, PinnedRange>;
  return live;
}

void pin(void* first, std::size_t size, Origin origin) {
  ranges()[first] = {{static_cast<std::byte*>(first), size}, origin};
  ++counters().pinned_allocations;
}

bool unpin(const void* first, Origin origin) {
  const auto found = ranges().find(first);
  if (found == ranges().end() || found->second.origin != origin) return false;
  synchronise_all_devices();
  ranges().erase(found);
  return true;
}

bool overlaps_pinned(const std::byte* first, std::size_t size) {
  return !pinned_range_holding(first).empty() ||
         ranges().lower_bound(first) != ranges().lower_bound(first + size);
}

}  // namespace

Bytes pinned_range_holding(const void* address) {
  const auto after = ranges().upper_bound(address);
  if (after == ranges().begin()) return {};
  const Bytes bytes = std::prev(after)->second.bytes;
  return address < bytes.data() + bytes.size() ? bytes : Bytes();
}

}  // namespace infogeo::emulator

using namespace infogeo::emulator;

cudaError_t cudaMallocHost(void** pointer, std::size_t size) {
  return cudaHostAlloc(pointer, size, cudaHostAllocDefault);
}

cudaError_t cudaHostAlloc(void** pointer, std::size_t size, unsigned flags) {
  return runtime_call(__func__, [&] {
    require_output(pointer);
    require_known_flags(flags, cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined);
    require_no_capture();
    current_device();
    *pointer = nullptr;
    if (size == 0) return;
    require(size <= device_address_space().size() && posix_memalign(pointer, 256, size) == 0,
            cudaErrorMemoryAllocation);
    poison({static_cast<std::byte*>(*pointer), size});
    pin(*pointer, size, Origin::allocated);
  });
}

cudaError_t cudaFreeHost(void* pointer) {
  return runtime_call(__func__, [&] {
    if (pointer == nullptr) return;
    require(unpin(pointer, Origin::allocated), cudaErrorInvalidValue,
            "the pointer is not from cudaMallocHost");
    std::free(pointer);
  });
}

cudaError_t cudaHostRegister(void* pointer, std::size_t size, unsigned flags) {
  return runtime_call(__func__, [&] {
    current_device();
    require_known_flags(flags, cudaHostRegisterPortable | cudaHostRegisterMapped | cudaHostRegisterReadOnly);
    require(pointer != nullptr && size > 0 && !in_device_address_space(pointer), cudaErrorInvalidValue,
            "the range is empty or not in host memory");
    require(!overlaps_pinned(static_cast<std::byte*>(pointer), size), cudaErrorHostMemoryAlreadyRegistered);
    pin(pointer, size, Origin::registered);
  });
}

cudaError_t cudaHostUnregister(void* pointer) {
  return runtime_call(__func__,
                      [&] { require(unpin(pointer, Origin::registered), cudaErrorHostMemoryNotRegistered); });
}
