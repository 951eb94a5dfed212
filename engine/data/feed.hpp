#pragma once

#include <algorithm>
#include <array>

#include "engine/data/items.hpp"
#include "engine/io/background.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/core/host_buffer.hpp"
#include "kernels/matrices/rounding.hpp"
#include "kernels/matrices/rows.hpp"

namespace infogeo {

/// Items as users store them, in a device's memory.
template <class Real>
struct RawItems {
  Rows<const Real> rows;
  Index count = 0;
  /// The spacing of the numbers that they were stored in or are computed in, whichever is wider.
  Real epsilon = 0;
  /// Whether the user's regularisation applies. It does not to points that we made.
  bool regularise = false;
  Status* statuses = nullptr;  // one for each, overwritten
  Rounding rounding;
};

/// A rank's items now, and those that it will want next.
struct BatchRanges {
  Range now;
  Range next;

  /// A `batch` from `first` on, and the next a `stride` later; both cut off at `end`.
  static BatchRanges at(Index first, Index batch, Index stride, Index end) {
    const auto from = [&](Index start) { return Range{std::min(start, end), std::min(start + batch, end)}; };
    return {from(first), from(first + stride)};
  }
};

/// Room for a batch in the host's memory. It is pinned for a device's transfers, if there is a device.
template <class T>
class BatchMemory {
 public:
  explicit BatchMemory(Device* device) {
    if (device != nullptr) pinned_.emplace(*device);
  }

  /// Growing forgets the contents.
  std::span<T> resize(Index size) {
    if (pinned_) return values_ = pinned_->resize(size);
    if (size > std::ssize(plain_)) plain_.resize(size);
    return values_ = std::span(plain_).first(size);
  }
  std::span<T> values() const { return values_; }

 private:
  std::optional<HostBuffer<T>> pinned_;
  std::vector<T> plain_;
  std::span<T> values_;
};

/// Brings batches of Items to the host, reading the next while the last is in use.
template <class Real>
class HostFeed {
 public:
  /// The device is the one that the batches go on to, if any.
  explicit HostFeed(Items items, Device* device = nullptr)
      : items_(std::move(items)), sides_{BatchMemory<Real>(device), BatchMemory<Real>(device)} {}

  const Items& items() const { return items_; }

  /// The caller's to change, until the next call.
  std::span<Real> take(BatchRanges turn) {
    const Index width = items_.array().item_size();
    if (reading_.valid()) reading_.get();
    side_ = 1 - side_;
    const std::span<Real> values = sides_[side_].resize(turn.now.size() * width);
    if (turn.now != read_ahead_) items_.read(turn.now, values.data());
    read_ahead_ = items_.array().is_on_gpu() ? Range{} : turn.next;
    if (read_ahead_.size() > 0) {
      Real* room = sides_[1 - side_].resize(turn.next.size() * width).data();
      reading_ = reader_.submit([this, turn, room] { items_.read(turn.next, room); });
    }
    return values;
  }

 private:
  Items items_;
  std::array<BatchMemory<Real>, 2> sides_;
  int side_ = 0;
  Range read_ahead_;
  std::future<void> reading_;
  Background reader_;  // ends first
};

/// A HostFeed that goes on to the device. What lies there already is used in place.
template <class Real>
class Feed {
 public:
  Feed(Items items, Device& device)
      : device_(device), on_device_(device), statuses_(device), host_(std::move(items), &device) {}

  const Items& items() const { return items_; }
  /// The message for an item that was refused, which the manifold explains.
  std::string complaint(const auto& manifold, Index item, Status status) const {
    return items_.name_of(item) + " " +
           manifold.explain(items_.read_one(item), status, items_.epsilon<Real>(), items_.is_regularised()) +
           items_.note_on_rounding(status);
  }

  /// Valid until the next call.
  RawItems<Real> take(BatchRanges turn) {
    const Index width = items_.array().item_size();
    const Real* in_place = items_.in_place<Real>(device_);
    return {{in_place != nullptr ? in_place + turn.now.first * width : bring(turn), width},
            turn.now.size(),
            items_.epsilon<Real>(),
            items_.is_regularised(),
            statuses_.resize(turn.now.size()).data,
            items_.rounding()};
  }

  /// What the kernels made of the last batch. Waits for them.
  std::vector<Status> statuses() const { return statuses_.to_host(); }

 private:
  const Real* bring(BatchRanges turn) {
    const std::span<Real> values = host_.take(turn);
    if (!device_.is_host())
      device_.write(on_device_.resize(std::ssize(values)).data, values.data(), values.size_bytes());
    return device_.is_host() ? values.data() : on_device_.view().data;
  }

  Device& device_;
  Buffer<Real> on_device_;
  Buffer<Status> statuses_;
  HostFeed<Real> host_;
  const Items& items_ = host_.items();
};

}  // namespace infogeo
