#pragma once

// For what a manifold computes on the host, whatever its device.

#include <functional>

#include "engine/maths/linear_algebra.hpp"
#include "engine/runtime/runtime.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/matrices/rows.hpp"

namespace infogeo::geometry {

/// The first `width` values of a device's items.
template <class Real>
class HostRows {
 public:
  HostRows(Device& device, Rows<const Real> rows, Index count, Index width) : rows_(rows), width_(width) {
    if (device.is_host() || count == 0) return;
    copy_.resize((count - 1) * rows.stride + width);
    device.read(copy_.data(), rows.data, copy_.size() * sizeof(Real));
    rows_.data = copy_.data();
  }
  HostRows(const HostRows&) = delete;
  HostRows& operator=(const HostRows&) = delete;

  Vector operator[](Index item) const {
    return Eigen::VectorX<Real>::Map(rows_[item], width_).template cast<double>();
  }

 private:
  Rows<const Real> rows_;
  Index width_;
  std::vector<Real> copy_;
};

/// Fills the device's `out`, whose items lie end to end, from the host's threads.
template <class Real>
void compute_on_host(Runtime& runtime, Index count, Rows<Real> out,
                     const std::function<Vector(Index)>& compute, bool on_main_thread = false) {
  std::vector<Real> values(count * out.stride);
  parallel_for(on_main_thread ? 1 : runtime.threads(), count,
               std::clamp<Index>(count / (8 * runtime.threads()), 1, 64),
               [&](Index first, Index last, int /*thread*/) {
                 for (Index item = first; item < last; ++item)
                   Eigen::VectorX<Real>::Map(&values[item * out.stride], out.stride) =
                       compute(item).template cast<Real>();
               });
  runtime.device().write(out.data, values.data(), values.size() * sizeof(Real));
}

}  // namespace infogeo::geometry
