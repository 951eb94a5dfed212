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

/// Brings batches of Items to the device, reading the next while the last is in use. What lies there already
/// is used in place.
template <class Real>
class Feed {
 public:
  Feed(Items items, Device& device)
      : items_(std::move(items)),
        device_(device),
        on_device_(device),
        statuses_(device),
        on_host_{HostBuffer<Real>(device), HostBuffer<Real>(device)} {}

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
    const Index width = items_.array().item_size();
    if (reading_.valid()) reading_.get();
    side_ = 1 - side_;
    const std::span<Real> values = on_host_[side_].resize(turn.now.size() * width);
    if (turn.now != read_ahead_) items_.read(turn.now, values.data());
    read_ahead_ = items_.array().is_on_gpu() ? Range{} : turn.next;
    if (read_ahead_.size() > 0) {
      Real* room = on_host_[1 - side_].resize(turn.next.size() * width).data();
      reading_ = reader_.submit([this, turn, room] { items_.read(turn.next, room); });
    }
    if (!device_.is_host())
      device_.write(on_device_.resize(std::ssize(values)).data, values.data(), values.size_bytes());
    return device_.is_host() ? values.data() : on_device_.view().data;
  }

  Items items_;
  Device& device_;

  Buffer<Real> on_device_;
  Buffer<Status> statuses_;
  std::array<HostBuffer<Real>, 2> on_host_;
  int side_ = 0;
  Range read_ahead_;
  std::future<void> reading_;
  Background reader_;  // ends first
};

}  // namespace infogeo
