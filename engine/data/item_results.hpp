#pragma once

#include <cmath>

#include "engine/data/result_stream.hpp"
#include "kernels/matrices.hpp"

namespace infogeo {

/// The way of a batch's /result from a kernel to a ResultStream, and of its statuses to an error or to
/// /status.
template <class Real>
class ItemResults {
 public:
  using Complain = std::function<std::string(Index item, Status)>;

  /// Without `uses_host`, a result that is wanted on the GPU never leaves it, and `on_host` is empty.
  ItemResults(ResultStream& stream, Index width, const ArraySettings& settings, Runtime& runtime,
              bool uses_host = false)
      : stream_(stream),
        width_(width),
        skips_(settings.skips_bad_items()),
        runtime_(runtime),
        in_place_(uses_host && !runtime.device().is_host() ? nullptr
                                                           : static_cast<Real*>(stream.result_in_place())),
        on_device_(runtime.device()),
        found_on_device_(runtime.device()) {}

  /// Starts a batch, and gives the device's memory for its results.
  Rows<Real> start(Range items) {
    items_ = items;
    statuses_.assign(items.size(), Status::fine);
    first_bad_ = items.size();
    if (in_place_ != nullptr) {
      if (!stays_on_gpu()) values_ = {place_of(0), static_cast<std::size_t>(items.size() * width_)};
      return {place_of(0), width_};
    }
    values_ = stream_.stage<Real>("result", items.size() * width_);
    return {runtime_.device().is_host() ? values_.data() : on_device_.resize(std::ssize(values_)).data,
            width_};
  }

  /// The statuses of an input: one for each item, or one for all. The first that is not fine stands.
  void judge(std::span<const Status> statuses, const Complain& complain) {
    const bool shared = std::ssize(statuses) != items_.size();
    for (Index i = 0; i < items_.size(); ++i) {
      const Status status = statuses[shared ? 0 : i];
      if (status == Status::fine || statuses_[i] != Status::fine) continue;
      statuses_[i] = status;
      if (skips_ || i > first_bad_) continue;
      first_bad_ = i;
      complaint_ = complain(items_.first + i, status);
    }
  }

  std::span<Real> on_host() const { return values_; }
  /// Brings the results there.
  void fetch() {
    if (!runtime_.device().is_host() && !stays_on_gpu())
      runtime_.device().read(values_.data(), on_device_.view().data, values_.size_bytes());
  }

  /// After `fetch`. An item that is not finite there is out of range, unless `blame` has another status.
  void judge_values(const Complain& complain, const std::function<Status(Index item)>& blame = {}) {
    std::vector<Status> statuses = find<FindNotFinite<Real>>();
    for (Index i = 0; blame && i < items_.size(); ++i) {
      if (statuses[i] != Status::fine) statuses[i] = blame(items_.first + i);
    }
    judge(statuses, complain);
  }

  /// Judges a batch of distances. One that does not exist is negative or NaN.
  void judge_distances(bool may_be_infinite, const Complain& complain) {
    may_be_infinite ? judge(find<FindNegative<Real>>(), complain) : judge_values(complain);
  }

  /// After `fetch`. What a check of row_operations.hpp makes of each result.
  template <class Check>
  std::vector<Status> find() {
    if (stays_on_gpu()) {
      const Check check{{place_of(0), width_}, width_, found_on_device_.resize(items_.size()).data};
      runtime_.device().template matrices<Real>().for_each_cell(items_.size(), check);
      return found_on_device_.to_host();
    }
    std::vector<Status> found(items_.size());
    const Check check{{values_.data(), width_}, width_, found.data()};
    for (Index i = 0; i < items_.size(); ++i) check(i, 0);
    return found;
  }

  /// After `fetch`. Throws at a bad item, or makes it NaN.
  void finish() {
    if (first_bad_ < items_.size()) refuse_item(complaint_);
    if (!skips_) return;
    std::ranges::copy(statuses_, stream_.stage<Status>("status", items_.size()).begin());
    for (Index i = 0; i < items_.size(); ++i) {
      if (statuses_[i] == Status::fine) continue;
      if (stays_on_gpu()) {
        runtime_.device().write(place_of(i), std::vector<Real>(width_, NAN).data(), width_ * sizeof(Real));
      } else {
        std::ranges::fill(values_.subspan(i * width_, width_), NAN);
      }
      ++failed_;
    }
  }

  bool is_fine(Index item) const { return statuses_[item - items_.first] == Status::fine; }

  /// Collective.
  ArrayResult report(Index items, const ResultLayout& layout) const {
    return {items, runtime_.ranks().sum(failed_), result_shape(layout), element_of<Real>()};
  }

 private:
  bool stays_on_gpu() const { return in_place_ != nullptr && !runtime_.device().is_host(); }
  Real* place_of(Index row) const { return in_place_ + (items_.first + row) * width_; }

  ResultStream& stream_;
  Index width_;
  bool skips_;
  Runtime& runtime_;
  Real* in_place_;  // the whole result in the device's memory, or null
  Buffer<Real> on_device_;
  Buffer<Status> found_on_device_;
  Range items_;
  std::span<Real> values_;
  std::vector<Status> statuses_;
  Index first_bad_ = 0;
  std::string complaint_;
  Index failed_ = 0;
};

}  // namespace infogeo
