#pragma once

#include <cmath>

#include "engine/geometry/detail/points.hpp"
#include "engine/geometry/detail/result_stream.hpp"

namespace infogeo::geometry {

/// The way of a batch's /result from a kernel to a ResultStream, and of its verdicts to an error or to
/// /status.
template <class Real>
class ItemResults {
 public:
  using Complain = std::function<std::string(Index item, Verdict)>;

  ItemResults(ResultStream& stream, Index width, const ArraySettings& settings, Runtime& runtime)
      : stream_(stream),
        width_(width),
        skips_(settings.skips_bad_items()),
        runtime_(runtime),
        on_device_(runtime.device()) {}

  /// Starts a batch, and gives the device's memory for its results.
  Rows<Real> start(Range items) {
    items_ = items;
    values_ = stream_.stage<Real>("result", items.size() * width_);
    verdicts_.assign(items.size(), Verdict::fine);
    first_bad_ = items.size();
    return {runtime_.device().is_host() ? values_.data() : on_device_.resize(std::ssize(values_)).data,
            width_};
  }

  /// The verdicts on an input: one for each item, or one for all. The first that is not fine stands.
  void judge(std::span<const Verdict> verdicts, const Complain& complain) {
    const bool shared = std::ssize(verdicts) != items_.size();
    for (Index i = 0; i < items_.size(); ++i) {
      const Verdict verdict = verdicts[shared ? 0 : i];
      if (verdict == Verdict::fine || verdicts_[i] != Verdict::fine) continue;
      verdicts_[i] = verdict;
      if (skips_ || i > first_bad_) continue;
      first_bad_ = i;
      complaint_ = complain(items_.first + i, verdict);
    }
  }

  std::span<Real> on_host() const { return values_; }
  /// Brings the results there.
  void fetch() {
    if (!runtime_.device().is_host())
      runtime_.device().read(values_.data(), on_device_.view().data, values_.size_bytes());
  }

  /// After `fetch`. An item that is not finite there is out of range, unless `blame` has another verdict.
  void judge_values(const Complain& complain, const std::function<Verdict(Index item)>& blame = {}) {
    std::vector<Verdict> verdicts(items_.size());
    for (Index i = 0; i < items_.size(); ++i) {
      const bool finite =
          std::ranges::all_of(values_.subspan(i * width_, width_), [](Real x) { return std::isfinite(x); });
      if (!finite) verdicts[i] = blame ? blame(items_.first + i) : Verdict::out_of_range;
    }
    judge(verdicts, complain);
  }

  /// After `fetch`. Throws at a bad item, or makes it NaN.
  void finish() {
    if (first_bad_ < items_.size()) refuse_item(complaint_);
    if (!skips_) return;
    std::ranges::copy(verdicts_, stream_.stage<Verdict>("status", items_.size()).begin());
    for (Index i = 0; i < items_.size(); ++i) {
      if (verdicts_[i] == Verdict::fine) continue;
      std::ranges::fill(values_.subspan(i * width_, width_), NAN);
      ++failed_;
    }
  }

  bool is_fine(Index item) const { return verdicts_[item - items_.first] == Verdict::fine; }

  /// Collective.
  ArrayResult report(Index items, const ResultLayout& layout) const {
    return {items, runtime_.ranks().sum(failed_), result_shape(layout), element_of<Real>()};
  }

 private:
  ResultStream& stream_;
  Index width_;
  bool skips_;
  Runtime& runtime_;
  Buffer<Real> on_device_;
  Range items_;
  std::span<Real> values_;
  std::vector<Verdict> verdicts_;
  Index first_bad_ = 0;
  std::string complaint_;
  Index failed_ = 0;
};

}  // namespace infogeo::geometry
