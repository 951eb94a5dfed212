#pragma once

#include <span>
#include <vector>

#include "kernels/core/device.hpp"

namespace infogeo {

/// Scratch in the host's memory, pinned for a device's transfers.
template <class T>
class HostBuffer {
 public:
  explicit HostBuffer(Device& device) : device_(device) {}
  HostBuffer(const HostBuffer&) = delete;
  HostBuffer& operator=(const HostBuffer&) = delete;
  ~HostBuffer() { unpin(); }

  /// Growing forgets the contents.
  std::span<T> resize(Index size) {
    if (size > std::ssize(memory_)) {
      unpin();
      memory_.assign(size, T{});
      device_.pin(memory_.data(), size * sizeof(T));
    }
    size_ = size;
    return values();
  }
  std::span<T> values() { return std::span(memory_).first(size_); }

 private:
  void unpin() noexcept {
    if (!memory_.empty()) device_.unpin(memory_.data());
  }

  Device& device_;
  std::vector<T> memory_;
  Index size_ = 0;
};

}  // namespace infogeo
