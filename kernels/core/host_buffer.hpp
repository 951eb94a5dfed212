#pragma once

#include <cstdlib>
#include <memory>
#include <span>

#include "kernels/core/device.hpp"

namespace infogeo {

/// Uninitialised scratch in the host's memory, pinned for a device's transfers.
template <class T>
class HostBuffer {
 public:
  explicit HostBuffer(Device& device) : memory_(nullptr, Release{&device}) {}

  /// Growing forgets the contents.
  std::span<T> resize(Index size) {
    if (size > capacity_) {
      constexpr Index page = 1 << 16;  // pinning takes whole pages, of up to this size
      const Index bytes = round_up(size * Index{sizeof(T)}, page);
      capacity_ = 0;
      memory_.reset();
      memory_.reset(static_cast<T*>(std::aligned_alloc(page, bytes)));
      if (!memory_) throw std::bad_alloc();
      memory_.get_deleter().device->pin(memory_.get(), bytes);
      capacity_ = size;
    }
    size_ = size;
    return values();
  }
  std::span<T> values() const { return {memory_.get(), static_cast<std::size_t>(size_)}; }

 private:
  struct Release {
    Device* device;

    void operator()(T* memory) const {
      device->unpin(memory);
      std::free(memory);
    }
  };

  std::unique_ptr<T, Release> memory_;
  Index size_ = 0;
  Index capacity_ = 0;
};

}  // namespace infogeo
