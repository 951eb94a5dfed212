#pragma once

// What lets the host prepare batches ahead of the kernels that read them.

#include <array>
#include <memory>

#include "kernels/core/buffer.hpp"
#include "kernels/cuda/streams.cuh"

namespace infogeo::cuda {

/// Pinned host memory, and as much on the device.
class MirroredBytes {
 public:
  explicit MirroredBytes(Device& device) : on_device_(device) {}

  /// Forgets the contents.
  void resize(std::size_t bytes) {
    bytes_ = bytes;
    if (bytes <= capacity_) return;
    const Index room = with_headroom(static_cast<Index>(bytes));
    capacity_ = 0;
    on_host_.reset();
    void* memory = nullptr;
    check(cudaMallocHost(&memory, room), "allocate pinned memory");
    on_host_.reset(memory);
    on_device_.resize(room);
    capacity_ = room;
  }

  template <class T>
  T* on_host() const {
    return static_cast<T*>(on_host_.get());
  }
  template <class T>
  T* on_device() const {
    return reinterpret_cast<T*>(on_device_.view().data);
  }

  void upload(cudaStream_t stream) const {
    if (bytes_ == 0) return;
    check(cudaMemcpyAsync(on_device<void>(), on_host<void>(), bytes_, cudaMemcpyHostToDevice, stream),
          "upload a batch");
  }
  void download(cudaStream_t stream) const {
    check(cudaMemcpyAsync(on_host<void>(), on_device<void>(), bytes_, cudaMemcpyDeviceToHost, stream),
          "copy memory");
  }

 private:
  std::unique_ptr<void, cudaError_t (*)(void*)> on_host_{nullptr, cudaFreeHost};
  Buffer<std::byte> on_device_;  // freed first, which waits for the transfers
  std::size_t bytes_ = 0;
  std::size_t capacity_ = 0;
};

/// Three slots in turn: the host fills one while a second is in transit and kernels read a third.
template <class Slot>
class Ring {
 public:
  Ring(Device& device, cudaStream_t compute)
      : compute_(compute), slots_{Slot(device), Slot(device), Slot(device)} {}

  Slot& current() { return slots_[current_]; }

  /// Leaves the current slot to the kernels queued so far, and waits for those that read the next. That also
  /// keeps the host within three batches of the GPU.
  Slot& advance() {
    read_[current_].record(compute_);
    current_ = (current_ + 1) % slots_.size();
    read_[current_].wait();
    return current();
  }

 private:
  cudaStream_t compute_;
  std::array<Slot, 3> slots_;
  std::array<Event, 3> read_;
  std::size_t current_ = 0;
};

}  // namespace infogeo::cuda
