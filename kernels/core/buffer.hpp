#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/core/device.hpp"
#include "kernels/core/view.hpp"

namespace infogeo {

/// Room for a size that varies from batch to batch, so that growth soon stops.
constexpr Index with_headroom(Index size) { return size + size / 2 + 64; }

/// An owned array in a device's memory.
template <class T>
class Buffer {
 public:
  explicit Buffer(Device& device, Index size = 0) : device_(device) { reallocate(size); }
  Buffer(Device& device, std::span<const T> values) : Buffer(device, std::ssize(values)) {
    device.write(data_, values.data(), values.size_bytes());
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { device_.release(data_); }

  View<T> view() const { return {data_, {size_}}; }
  View<T, 2> matrix(Index columns) const { return {data_, {size_ / columns, columns}}; }

  /// Scratch use: changes the size and forgets the contents.
  View<T> resize(Index size) {
    if (size > capacity_) reallocate(with_headroom(size));
    size_ = size;
    return view();
  }
  /// The same with no room to grow, for what is large.
  View<T> resize_exactly(Index size) {
    if (size > capacity_) reallocate(size);
    return resize(size);
  }
  View<T, 2> resize(Index rows, Index columns) { return {resize(rows * columns).data, {rows, columns}}; }

  std::vector<T> to_host() const {
    std::vector<T> values(size_);
    device_.read(values.data(), data_, view().bytes());
    return values;
  }

 private:
  void reallocate(Index size) {
    device_.release(data_);
    data_ = nullptr;
    size_ = capacity_ = 0;
    if (size > 0) data_ = static_cast<T*>(device_.allocate(size * sizeof(T)));
    size_ = capacity_ = size;
  }

  Device& device_;
  T* data_ = nullptr;
  Index size_ = 0;
  Index capacity_ = 0;
};

/// What a device gives as its `workspace`.
class Workspace {
 public:
  explicit Workspace(Device& device) : device_(device) {}

  /// Each block is at least twice the last, so those that are kept beside it take less than it does.
  void* take(Index bytes) {
    const Index size = blocks_.empty() ? 0 : blocks_.back()->view().size();
    if (blocks_.empty() || bytes > size)
      blocks_.push_back(std::make_unique<Buffer<std::byte>>(device_, bytes > 2 * size ? bytes : 2 * size));
    return blocks_.back()->view().data;
  }

 private:
  Device& device_;
  std::vector<std::unique_ptr<Buffer<std::byte>>> blocks_;
};

/// An `UploadChannel` for one array of each batch.
template <class T>
class Upload {
 public:
  explicit Upload(Device& device) : channel_(device.open_upload_channel()) {}

  std::span<T> stage(Index size) {
    size_ = size;
    return {static_cast<T*>(channel_->stage(size * sizeof(T))), static_cast<std::size_t>(size)};
  }
  View<const T> send(const std::vector<T>& values) {
    std::copy(values.begin(), values.end(), stage(std::ssize(values)).begin());
    return send();
  }
  View<const T> send() { return {static_cast<const T*>(channel_->send()), {size_}}; }

 private:
  std::unique_ptr<UploadChannel> channel_;
  Index size_ = 0;
};

}  // namespace infogeo
